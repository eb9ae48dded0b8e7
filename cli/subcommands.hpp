// Each adds one subcommand, and has a file of that name.
#pragma once

#include <memory>

#include "command.hpp"
#include "team.hpp"

namespace twiddle::cli {

void add_spectrum(Command& program);
void add_extract(Command& program);
void add_channelize(Command& program);
void add_correlate(Command& program);
void add_fft(Command& program);
void add_ofdm(Command& program);
void add_wifi(Command& program);
void add_render(Command& program);
void add_power(Command& program);
void add_generate(Command& program);
void add_halo(Command& generate);
void add_devices(Command& program);
void add_check(Command& program);
void add_manual(Command& program);

inline void add_subcommands(Command& program) {
    for (const auto add :
         {add_spectrum, add_extract, add_channelize, add_correlate, add_fft, add_ofdm, add_wifi,
          add_render, add_power, add_generate, add_devices, add_check, add_manual}) {
        add(program);
    }
}

/// The base of a job that a team shares. Any other job runs on the root rank alone.
struct SharedJob {};

/// Ties a job, which has `declare(command)` and `run()`, to a command.
template <class Job, class... Arguments>
void attach(Command command, const Arguments&... arguments) {
    const auto job = std::make_shared<Job>(arguments...);
    job->declare(command);
    command.on_run(
        [job] { return std::is_base_of_v<SharedJob, Job> || team().is_root() ? job->run() : 0; });
}

}  // namespace twiddle::cli
