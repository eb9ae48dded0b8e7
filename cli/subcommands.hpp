// Each adds one subcommand, and has a file of that name.
#pragma once

#include <memory>

#include "command.hpp"

namespace twiddle::cli {

void add_spectrum(Command& program);
void add_fft(Command& program);
void add_ofdm(Command& program);
void add_wifi(Command& program);
void add_render(Command& program);
void add_generate(Command& program);
void add_halo(Command& generate);
void add_devices(Command& program);
void add_check(Command& program);

/// Ties a job, which has `declare(command)` and `run()`, to a command.
template <class Job, class... Arguments>
void attach(Command command, const Arguments&... arguments) {
    const auto job = std::make_shared<Job>(arguments...);
    job->declare(command);
    command.on_run([job] { return job->run(); });
}

}  // namespace twiddle::cli
