// The result of a spectrum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twiddle/window.hpp"

namespace twiddle {

enum class Scale : std::uint8_t {
    power,    ///< a complex tone of amplitude 1 on a bin reads 1
    density,  ///< power per hertz
};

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

    // The settings that made the traces.
    std::size_t fft_size = 0;
    std::size_t hop = 0;
    Window window{};
    Scale scale = Scale::power;
    std::size_t taps = 1;
};

/// Adds the frames of `other` to `traces`. Throws ArgumentError unless both have the same bins,
/// window, taps, scale and set of traces.
void merge(Traces& traces, const Traces& other);

inline constexpr double decibel_floor = -300;

/// 10 log10(power), and never under `decibel_floor`.
double decibels(double power);
std::vector<double> decibels(const std::vector<double>& power);

}  // namespace twiddle
