// The result of a spectrum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/window.hpp"

namespace twiddle {

enum class Scale : std::uint8_t {
    power,    ///< a complex tone of amplitude 1 on a bin reads 1
    density,  ///< power per hertz
};

struct Band {
    double low = 0;
    double high = 0;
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
    std::optional<double> sample_rate{};  ///< of the input
    /// So many of the input's samples lie between two that are transformed. It is more than 1 for a
    /// span, whose traces also have fewer bins than `fft_size`. The hop counts the input's samples.
    std::size_t decimation = 1;

    /// The input's samples that one frame takes.
    [[nodiscard]] std::uint64_t frame_samples() const { return taps * fft_size * decimation; }
};

/// Consecutive frames of one spectrum, `hop` samples apart, with the bins of its traces.
struct FrameBlock {
    std::uint64_t first_sample = 0;  ///< of the first frame
    std::size_t frames = 0;
    std::size_t bins = 0;
    std::size_t pitch = 0;  ///< from one frame's first bin to the next one's
    const float* power = nullptr;
    double gain = 1;  ///< A power times this is a linear level on the scale of the traces.

    [[nodiscard]] std::span<const float> frame(std::size_t index) const {
        return {power + index * pitch, bins};
    }
};

/// Adds the frames of `other` to `traces`. Throws ArgumentError unless both have the same bins,
/// window, taps, scale and set of traces.
void merge(Traces& traces, const Traces& other);

inline constexpr double decibel_floor = -300;

/// 10 log10(power), and never under `decibel_floor`.
double decibels(double power);
std::vector<double> decibels(const std::vector<double>& power);

}  // namespace twiddle
