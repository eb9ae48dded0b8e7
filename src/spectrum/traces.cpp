#include "twiddle/traces.hpp"

#include <algorithm>
#include <cmath>

#include "twiddle/error.hpp"

namespace twiddle {

void merge(Traces& traces, const Traces& other) {
    if (traces.frequency != other.frequency || traces.window != other.window ||
        traces.taps != other.taps || traces.scale != other.scale ||
        traces.mean.size() != other.mean.size()) {
        throw ArgumentError(
            "traces cannot be merged unless they have the same bins, window, taps, scale and "
            "traces");
    }
    if (other.frames != 0) {
        const double weight =
            static_cast<double>(other.frames) / static_cast<double>(traces.frames + other.frames);
        std::ranges::transform(traces.max, other.max, traces.max.begin(), std::ranges::max);
        for (std::size_t bin = 0; bin < traces.mean.size(); ++bin) {
            traces.mean[bin] = std::lerp(traces.mean[bin], other.mean[bin], weight);
            traces.min[bin] =
                traces.frames == 0 ? other.min[bin] : std::min(traces.min[bin], other.min[bin]);
        }
    }
    traces.frames += other.frames;
    traces.skipped_frames += other.skipped_frames;
    traces.unused_samples += other.unused_samples;
}

double decibels(double power) {
    return power > 0 ? std::max(10 * std::log10(power), decibel_floor) : decibel_floor;
}

std::vector<double> decibels(const std::vector<double>& power) {
    std::vector<double> levels(power.size());
    std::ranges::transform(power, levels.begin(), [](double value) { return decibels(value); });
    return levels;
}

}  // namespace twiddle
