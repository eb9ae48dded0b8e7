// What `--device auto` needs of a spectrum: how long the CPU would take, and work to do while a
// card starts.
#pragma once

#include <span>
#include <stop_token>

#include "spectrum/report.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::cli {

/// An estimate for one core. A pipe counts as no work: the CPU keeps up with it, and starts at
/// once.
double cpu_seconds_of(const SpectrumReport& report, std::span<const Recording> recordings);

/// Brings the start of a recording into the page cache, until it is asked to stop.
void read_ahead(const Recording& recording, const std::stop_token& stop);

}  // namespace twiddle::cli
