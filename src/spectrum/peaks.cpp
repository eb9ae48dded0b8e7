#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <set>

#include "math/sinc.hpp"
#include "twiddle/error.hpp"
#include "twiddle/measure.hpp"

namespace twiddle {
namespace {

/// For each bin, the lowest level between it and the nearest higher bin before it, or zero if
/// there is no higher one. Of equal bins, the earlier counts as higher if `earlier_wins`.
std::vector<double> valleys_before(const std::vector<double>& levels, bool earlier_wins) {
    struct Summit {
        double level;
        double valley;  // the lowest level since the summit under it on the stack
    };
    std::vector<Summit> stack;
    std::vector<double> valleys;
    valleys.reserve(levels.size());
    for (const double level : levels) {
        double valley = level;
        while (!stack.empty() &&
               (stack.back().level < level || (stack.back().level == level && !earlier_wins))) {
            valley = std::min(valley, stack.back().valley);
            stack.pop_back();
        }
        valleys.push_back(stack.empty() ? 0 : valley);
        stack.push_back({level, valley});
    }
    return valleys;
}

/// A tone's place between bins, from how unevenly the window spreads it over the two neighbours.
class ToneFit {
public:
    explicit ToneFit(const Traces& traces)
        : size_(std::clamp<std::size_t>(traces.fft_size, 2, 128)),
          window_(detail::frame_weights(traces.window, size_, traces.taps)) {
        for (int step = 0; step <= steps; ++step) {
            const double offset = 0.5 * step / steps;
            gains_.push_back(response(offset) / response(0));
            tilts_.push_back((response(1 - offset) - response(1 + offset)) / response(offset));
        }
    }

    /// Returns the offset in bins, and the tone's power.
    [[nodiscard]] std::pair<double, double> operator()(double before, double power,
                                                       double after) const {
        const double tilt = (std::sqrt(after) - std::sqrt(before)) / std::sqrt(power);
        const auto nearest = std::ranges::min_element(
            tilts_, {}, [&](double each) { return std::abs(each - std::abs(tilt)); });
        const auto step = static_cast<std::size_t>(nearest - tilts_.begin());
        return {std::copysign(0.5 * static_cast<double>(step) / steps, tilt),
                power / (gains_[step] * gains_[step])};
    }

private:
    static constexpr int steps = 250;

    [[nodiscard]] double response(double bins) const {
        const std::complex<double> turn =
            std::polar(1.0, 2 * std::numbers::pi * bins / static_cast<double>(size_));
        std::complex<double> sum;
        for (const double weight : window_) {
            sum = sum * turn + weight;
        }
        return std::abs(sum);
    }

    std::size_t size_;
    std::vector<double> window_;  // its main lobe hardly depends on its length
    std::vector<double> gains_;
    std::vector<double> tilts_;
};

}  // namespace

std::vector<Peak> find_peaks(const Traces& traces, const PeakOptions& options) {
    const std::vector<double>& power = traces.*options.trace;
    if (power.empty() && !traces.max.empty()) {
        throw ArgumentError("max-hold alone has no mean or min trace to take the peaks from");
    }
    const std::vector<double> left = valleys_before(power, true);
    const std::vector<double> right = valleys_before({power.rbegin(), power.rend()}, false);
    const double ratio = std::pow(10, options.prominence / 10);
    std::vector<std::size_t> bins;
    for (std::size_t bin = 0; bin < power.size(); ++bin) {
        if (power[bin] > ratio * std::max(left[bin], right[power.size() - 1 - bin])) {
            bins.push_back(bin);
        }
    }
    std::ranges::stable_sort(bins, std::ranges::greater{},
                             [&](std::size_t bin) { return power[bin]; });

    // What lies this far under the strongest peak is the rounding error of the transform.
    constexpr double dynamic_range = 1e-13;
    const ToneFit fit{traces};
    const double floor = decibels(noise_floor(traces));
    // The end bins of a real signal are not doubled, so their neighbours cannot be fitted either.
    const std::size_t margin = power.size() == traces.fft_size ? 1 : 2;
    std::vector<Peak> peaks;
    std::set<double> taken;
    for (const std::size_t bin : bins) {
        if (peaks.size() == options.count || power[bin] < dynamic_range * power[bins.front()]) {
            break;
        }
        const bool is_inside = bin >= margin && bin + margin < power.size();
        const auto [offset, level] = is_inside ? fit(power[bin - 1], power[bin], power[bin + 1])
                                               : std::pair{0.0, power[bin]};
        const double frequency = traces.frequency.at(bin) + offset * traces.bin_spacing;
        const auto above = taken.upper_bound(frequency - options.spacing);
        if (above == taken.end() || *above >= frequency + options.spacing) {
            taken.insert(frequency);
            peaks.push_back({bin, frequency, decibels(level), decibels(level) - floor});
        }
    }
    std::ranges::stable_sort(peaks, std::ranges::greater{}, &Peak::level);
    return peaks;
}

}  // namespace twiddle
