// A mask's levels.
#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "twiddle/error.hpp"
#include "twiddle/trigger.hpp"

namespace twiddle {
namespace {

using detail::concat;

bool is_finite(const std::vector<double>& numbers) {
    return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

}  // namespace

void Mask::validate() const {
    if (frequency.size() != level.size() || frequency.size() < 2 || frequency.size() > max_points) {
        throw ArgumentError(concat("a mask has from 2 to ", max_points,
                                   " points, each with a frequency and a level"));
    }
    if (!is_finite(frequency) || !is_finite(level)) {
        throw ArgumentError("a mask must not hold a NaN or an infinity");
    }
    if (std::ranges::any_of(level, [](double each) { return std::abs(each) > 1000; })) {
        throw ArgumentError(
            "a mask's levels must be within 1000 dB of zero; give its frequencies first");
    }
    if (!std::ranges::is_sorted(frequency) || frequency.front() == frequency.back()) {
        throw ArgumentError("a mask's frequencies must rise");
    }
}

std::vector<double> Mask::levels_at(const Traces& traces) const {
    validate();
    // A saved trace's frequencies may have been rounded, but must still meet their own bins.
    const double near = traces.bin_spacing / 50;
    std::vector<double> levels;
    for (const double hertz : traces.frequency) {
        const auto first = std::ranges::lower_bound(frequency, hertz - near) - frequency.begin();
        const auto end = std::ranges::upper_bound(frequency, hertz + near) - frequency.begin();
        if (first != end) {
            levels.push_back(*std::max_element(level.begin() + first, level.begin() + end));
        } else if (first == 0 || first == std::ssize(frequency)) {
            levels.push_back(HUGE_VAL);
        } else {
            const auto above = static_cast<std::size_t>(first);
            levels.push_back(std::lerp(
                level[above - 1], level[above],
                (hertz - frequency[above - 1]) / (frequency[above] - frequency[above - 1])));
        }
    }
    return levels;
}

}  // namespace twiddle
