#include "twiddle/traces.hpp"

#include <algorithm>
#include <cmath>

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

}  // namespace

double decibels(double power) {
    return power > 0 ? std::max(10 * std::log10(power), decibel_floor) : decibel_floor;
}

std::vector<double> decibels(const std::vector<double>& power) {
    std::vector<double> levels(power.size());
    std::ranges::transform(power, levels.begin(), [](double value) { return decibels(value); });
    return levels;
}

std::vector<Peak> find_peaks(const Traces& traces, std::size_t count, double prominence) {
    const std::vector<double>& power = traces.max;
    const std::vector<double> left = valleys_before(power, true);
    const std::vector<double> right = valleys_before({power.rbegin(), power.rend()}, false);
    const double ratio = std::pow(10, prominence / 10);

    std::vector<Peak> peaks;
    for (std::size_t bin = 0; bin < power.size(); ++bin) {
        if (power[bin] > ratio * std::max(left[bin], right[power.size() - 1 - bin])) {
            peaks.push_back({bin, traces.frequency.at(bin), decibels(power[bin])});
        }
    }
    std::ranges::stable_sort(peaks, std::ranges::greater{}, &Peak::level);
    // What lies this far under the strongest peak is the rounding error of the transform.
    constexpr double dynamic_range = 130;
    const double lowest = peaks.empty() ? 0 : peaks.front().level - dynamic_range;
    std::erase_if(peaks, [&](const Peak& peak) { return peak.level < lowest; });
    peaks.resize(std::min(count, peaks.size()));
    return peaks;
}

}  // namespace twiddle
