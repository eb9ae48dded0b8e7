#include "twiddle/traces.hpp"

#include <algorithm>
#include <cmath>

namespace twiddle {
double decibels(double power) {
    return power > 0 ? std::max(10 * std::log10(power), decibel_floor) : decibel_floor;
}

std::vector<double> decibels(const std::vector<double>& power) {
    std::vector<double> levels(power.size());
    std::ranges::transform(power, levels.begin(), [](double value) { return decibels(value); });
    return levels;
}

}  // namespace twiddle
