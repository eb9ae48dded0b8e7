#include "spectrum/setup.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cpu_backend.hpp"
#include "core/text.hpp"
#include "math/sinc.hpp"
#include "spectrum/levels.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

using detail::concat;

std::size_t SpectrumOptions::hop() const {
    return fft_size - static_cast<std::size_t>(overlap * static_cast<double>(fft_size));
}

void SpectrumOptions::validate() const {
    constexpr double largest_hertz = 1e18;
    constexpr double smallest_rate = 1e-18;
    if (fft_size < min_fft_size || fft_size > max_fft_size) {
        throw ArgumentError(concat("the FFT size must be from ", min_fft_size, " to ", max_fft_size,
                                   ", not ", fft_size));
    }
    if (channels == 0 || channels > max_fft_size / fft_size) {
        throw ArgumentError(concat("with an FFT size of ", fft_size, " there may be from 1 to ",
                                   max_fft_size / fft_size, " `channels`, not ", channels));
    }
    if (const std::size_t most = std::min(max_taps, max_fft_size / fft_size / channels);
        taps == 0 || taps > most) {
        throw ArgumentError(concat("with an FFT size of ", fft_size, " there may be from 1 to ",
                                   most, " `taps`, not ", taps));
    }
    if (std::isnan(overlap) || overlap < 0 || overlap >= 1 || hop() == 0) {
        throw ArgumentError(concat("the overlap must be at least 0 and under 1, not ", overlap));
    }
    const double rate = sample_rate.value_or(1);
    if (std::isnan(rate) || rate < smallest_rate || rate > largest_hertz) {
        throw ArgumentError(concat("the sample rate must be from ", smallest_rate, " to ",
                                   largest_hertz, " Hz, not ", rate));
    }
    if (std::isnan(center) || std::abs(center) > largest_hertz) {
        throw ArgumentError(concat("the centre frequency must be within ", largest_hertz,
                                   " Hz of zero, not ", center));
    }
    if (std::isnan(calibration) || std::abs(calibration) > 200) {
        throw ArgumentError(
            concat("the calibration must be within 200 dB of zero, not ", calibration));
    }
    corrections.validate(format);
}

namespace detail {
namespace {

SpectrumOptions validated(const SpectrumOptions& options) {
    options.validate();
    return options;
}

ProductOptions validated(const ProductOptions& options) {
    const WaterfallOptions waterfall = options.waterfall.value_or(WaterfallOptions{});
    if (waterfall.rows == 0 || waterfall.max_columns == 0) {
        throw ArgumentError("a waterfall must have at least one row and one column");
    }
    const PersistenceOptions persistence = options.persistence.value_or(PersistenceOptions{});
    if (persistence.levels < 2 || persistence.levels > PersistenceOptions::max_levels) {
        throw ArgumentError(concat("a persistence has from 2 to ", PersistenceOptions::max_levels,
                                   " levels, not ", persistence.levels));
    }
    const double farthest =
        std::abs(persistence.low.value_or(0)) + std::abs(persistence.edge) + persistence.step;
    if (std::isnan(farthest) || farthest > 2000 || persistence.step < 0.01) {
        throw ArgumentError(
            "a persistence's levels must be at least 0.01 dB apart, and within 1000 dB of zero");
    }
    return options;
}

}  // namespace

SpectrumSetup::SpectrumSetup(const SpectrumOptions& wanted, const ProductOptions& wanted_products,
                             bool wants_frames)
    : options(validated(wanted)),
      products(validated(wanted_products)),
      gives_frames(wants_frames || products.bursts),
      size(options.fft_size),
      hop(options.hop()),
      bins(options.format.is_complex ? size : size / 2 + 1),
      sample_bytes(options.format.sample_bytes()),
      framing{options.frame_samples(), hop},
      window(frame_weights(options.window, size, options.taps)) {
    const double sum = std::accumulate(window.begin(), window.end(), 0.0);
    for (double& value : window) {
        value /= sum;
        noise_bandwidth += value * value * static_cast<double>(size);
    }
}

double SpectrumSetup::unit() const {
    const double bandwidth =
        noise_bandwidth * options.sample_rate.value_or(1) / static_cast<double>(size);
    return std::pow(10, options.calibration / 10) /
           (options.scale == Scale::density ? bandwidth : 1);
}

Traces SpectrumSetup::traces(const Totals& totals, std::uint64_t unused_samples) const {
    return traces(totals.view(), totals.frames, unused_samples);
}

Traces SpectrumSetup::traces(const PackedTotals& totals, std::uint64_t frames,
                             std::uint64_t unused_samples) const {
    Traces result;
    result.skipped_frames = *totals.skipped_frames;
    result.frames = frames - result.skipped_frames;
    result.unused_samples = unused_samples;
    result.fft_size = size;
    result.hop = hop;
    result.window = options.window;
    result.scale = options.scale;
    result.taps = options.taps;
    result.sample_rate = options.sample_rate;
    const double rate = options.sample_rate.value_or(1);
    result.bin_spacing = rate / static_cast<double>(size);
    result.resolution_bandwidth = noise_bandwidth * result.bin_spacing;

    const std::size_t zero = zero_index();
    const double center = options.sample_rate ? options.center : 0;
    const double to_level = gain();
    const auto terms = static_cast<double>(result.frames);
    const std::size_t other_bins = options.traces == TraceSet::all ? bins : 0;
    reserve_in_huge_pages(result.frequency, bins);
    reserve_in_huge_pages(result.max, bins);
    reserve_in_huge_pages(result.min, other_bins);
    reserve_in_huge_pages(result.mean, other_bins);
    for (std::size_t index = 0; index < bins; ++index) {
        const std::size_t bin = index + (index < zero ? size : 0) - zero;
        const BinLevels levels{to_level, terms, totals.max[bin], totals.sum[bin], totals.min[bin]};
        const double offset = static_cast<double>(index) - static_cast<double>(zero);
        result.frequency.push_back(center + offset * rate / static_cast<double>(size));
        result.max.push_back(levels.max);
        if (options.traces == TraceSet::all) {
            result.mean.push_back(levels.mean);
            result.min.push_back(levels.min);
        }
    }
    return result;
}

}  // namespace detail
}  // namespace twiddle
