#pragma once

#include <string>

#include "twiddle/correlator.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::cli {

/// A "png" or an "svg" with a panel for each of the few templates that match best. It shows delay
/// against Doppler in false colour or, if there is one shift, a curve. The result has a map.
std::string draw_correlation(const Correlation& result, const CorrelatorOptions& options,
                             const RecordingInfo& info, const std::string& kind);

}  // namespace twiddle::cli
