#pragma once

/// @file
/// The traces that a spectrum returns, and the conversion of their levels to decibels.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/window.hpp"

namespace twiddle {

/// What the levels of a spectrum measure.
enum class Scale : std::uint8_t {
    power,    ///< Power: a complex tone of amplitude 1 at the centre of a bin reads 1.
    density,  ///< Power per hertz or, with no sample rate, per cycle per sample.
};

/// A range of frequencies, from `low` to `high`.
struct Band {
    double low = 0;
    double high = 0;
};

/// The max-hold, mean and min power in each bin of a spectrum, with the settings that produced
/// them. Levels are linear, relative to full scale, and always finite; with no frames they are
/// zero. Bins run from the lowest frequency to the highest. For real samples the spectrum is
/// one-sided, with `fft_size / 2 + 1` bins, and a cosine of amplitude 1 has a power of 1/2.
struct Traces {
    /// The centre of each bin in hertz, or in cycles per sample if the sample rate is unknown.
    std::vector<double> frequency;
    std::vector<double> max;   ///< The highest power in any frame.
    std::vector<double> mean;  ///< The mean power. Empty with `TraceSet::max`.
    std::vector<double> min;   ///< The lowest power in any frame. Empty with `TraceSet::max`.

    std::uint64_t frames = 0;          ///< The number of frames in the traces.
    std::uint64_t skipped_frames = 0;  ///< The frames left out for a NaN or an infinity.
    std::uint64_t unused_samples = 0;  ///< The samples after the end of the last frame.

    double bin_spacing = 0;           ///< In the unit of `frequency`.
    double resolution_bandwidth = 0;  ///< The window's noise bandwidth, in the unit of `frequency`.

    std::size_t fft_size = 0;
    std::size_t hop = 0;  ///< The number of input samples from one frame to the next.
    Window window{};
    Scale scale = Scale::power;
    std::size_t taps = 1;                 ///< As `SpectrumOptions::taps`.
    std::optional<double> sample_rate{};  ///< The input's sample rate, in hertz.
    /// The number of input samples for each sample that is transformed. It is more than 1 when a
    /// tuner takes out an `AnalysisOptions::span`, and the traces then have fewer bins than
    /// `fft_size`.
    std::size_t decimation = 1;

    /// Returns the number of input samples that one frame covers.
    [[nodiscard]] std::uint64_t frame_samples() const { return taps * fft_size * decimation; }
};

/// The powers of consecutive frames of one spectrum. The frames are `Traces::hop` samples apart,
/// and have the same bins as the traces.
struct FrameBlock {
    std::uint64_t first_sample = 0;  ///< The start of the first frame.
    std::size_t frames = 0;
    std::size_t bins = 0;
    std::size_t pitch = 0;  ///< The number of floats from the start of one frame to the next.
    const float* power = nullptr;  ///< The first bin of the first frame. The block does not own it.
    /// The factor that turns a power into a linear level on the scale of the traces.
    double gain = 1;

    /// Returns the powers of one frame, before `gain` is applied.
    [[nodiscard]] std::span<const float> frame(std::size_t index) const {
        return {power + index * pitch, bins};
    }
};

/// Adds the frames of `other` to `traces`. Throws `ArgumentError` unless both have the same bins,
/// window, taps, scale and set of traces.
void merge(Traces& traces, const Traces& other);

/// The lowest level that `decibels` returns.
inline constexpr double decibel_floor = -300;

/// Returns `10 log10(power)`, or `decibel_floor` if that is higher.
double decibels(double power);
/// Converts each power to decibels.
std::vector<double> decibels(const std::vector<double>& power);

}  // namespace twiddle
