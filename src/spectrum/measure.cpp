#include "twiddle/measure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "spectrum/detection/passband.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

double to_density(const Traces& traces, double level) {
    return traces.scale == Scale::density ? level : level / traces.resolution_bandwidth;
}

/// The part of a bin that is in a band. It is empty, or reversed, if none is.
Band overlap(const Traces& traces, std::size_t bin, const Band& band) {
    return {std::max(traces.frequency[bin] - traces.bin_spacing / 2, band.low),
            std::min(traces.frequency[bin] + traces.bin_spacing / 2, band.high)};
}

std::vector<double> powers_in(const Traces& traces, const Band& band) {
    if (traces.mean.empty()) {
        throw ArgumentError("power is measured on the mean trace, which max-hold alone lacks");
    }
    std::vector<double> powers(traces.mean.size());
    for (std::size_t bin = 0; bin < powers.size(); ++bin) {
        const Band part = overlap(traces, bin, band);
        powers[bin] = to_density(traces, traces.mean[bin]) * std::max(part.high - part.low, 0.0);
    }
    return powers;
}

}  // namespace

double noise_floor(const Traces& traces) {
    const std::vector<double>& levels = traces.mean.empty() ? traces.max : traces.mean;
    if (levels.empty() || traces.frames == 0) {
        return 0;
    }
    const auto frames = static_cast<double>(traces.frames);
    // Frames that overlap by more than half add little, and the max of many varies like a mean of
    // few.
    const auto length = static_cast<double>(traces.fft_size * traces.decimation);
    const double fresh = traces.hop == 0 ? 1 : 2 * static_cast<double>(traces.hop) / length;
    const double looks = 1 + (frames - 1) * std::min(fresh, 1.0);
    if (traces.mean.empty()) {
        return detail::Passband(levels, std::pow(1 + std::log(looks) / 2, 2)).median();
    }
    return detail::Passband(levels, looks).median() / detail::median_shortfall(looks);
}

double noise_density(const Traces& traces) {
    return to_density(traces, noise_floor(traces));
}

double band_power(const Traces& traces, const Band& band) {
    const std::vector<double> powers = powers_in(traces, band);
    return std::reduce(powers.begin(), powers.end());
}

Band whole_band(const Traces& traces) {
    return {traces.frequency.at(0) - traces.bin_spacing / 2,
            traces.frequency.back() + traces.bin_spacing / 2};
}

Band occupied_band(const Traces& traces, const Band& band, double share) {
    if (std::isnan(share) || share <= 0 || share >= 1) {
        throw ArgumentError(
            detail::concat("the share of the power must be between 0 and 1, not ", share));
    }
    std::vector<double> sums = powers_in(traces, band);
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    const auto frequency_at = [&](double part) {
        const double wanted = part * sums.back();
        const auto bin =
            static_cast<std::size_t>(std::ranges::lower_bound(sums, wanted) - sums.begin());
        const double before = bin == 0 ? 0 : sums[bin - 1];
        const Band own = overlap(traces, bin, band);
        return std::lerp(own.low, own.high, (wanted - before) / (sums[bin] - before));
    };
    return sums.back() > 0 ? Band{frequency_at((1 - share) / 2), frequency_at((1 + share) / 2)}
                           : Band{band.low, band.low};
}

std::vector<double> occupancy(const Persistence& persistence, double threshold) {
    const double place = (threshold - persistence.low) / persistence.step;
    const double first = std::round(place);
    if (std::isnan(place) || std::abs(place - first) > 1e-6 || first < 1 ||
        first >= static_cast<double>(persistence.levels)) {
        throw ArgumentError(detail::concat(
            "the threshold ", threshold,
            " is not between two levels of the persistence, which has ", persistence.levels, " of ",
            persistence.step, " dB from ", persistence.low));
    }
    std::vector<double> shares(persistence.bins);
    for (std::size_t bin = 0; bin < shares.size(); ++bin) {
        std::uint64_t all = 0;
        std::uint64_t over = 0;
        for (std::size_t level = 0; level < persistence.levels; ++level) {
            const std::uint64_t count = persistence.counts.at(level * persistence.bins + bin);
            all += count;
            over += static_cast<double>(level) >= first ? count : 0;
        }
        shares[bin] = all == 0 ? 0 : static_cast<double>(over) / static_cast<double>(all);
    }
    return shares;
}

}  // namespace twiddle
