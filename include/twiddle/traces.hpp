// The result of a spectrum, and what can be read from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace twiddle {

/// Levels are linear, relative to full scale, and always finite; with no frames they are zero.
/// Bins run from the lowest frequency to the highest.
struct Traces {
    std::vector<double> frequency;  ///< hertz, or cycles per sample when the rate is unknown
    std::vector<double> max;
    std::vector<double> mean;  ///< empty under TraceSet::max
    std::vector<double> min;   ///< empty under TraceSet::max

    std::uint64_t frames = 0;          ///< frames in the traces
    std::uint64_t skipped_frames = 0;  ///< frames left out because they held a NaN or an infinity
    std::uint64_t unused_samples = 0;  ///< samples after the end of the last frame

    double bin_spacing = 0;           ///< in the unit of `frequency`
    double resolution_bandwidth = 0;  ///< the window's noise bandwidth, in the same unit
};

inline constexpr double decibel_floor = -300;

/// 10 log10(power), and never under `decibel_floor`.
double decibels(double power);
std::vector<double> decibels(const std::vector<double>& power);

struct Peak {
    std::size_t bin = 0;
    double frequency = 0;
    double level = 0;  ///< decibels
};

/// Up to `count` peaks of the max trace, strongest first. Beside the highest bin, a peak must
/// stand `prominence` decibels over the valley that parts it from any higher one.
std::vector<Peak> find_peaks(const Traces& traces, std::size_t count = 10, double prominence = 6);

}  // namespace twiddle
