#include "spectrum/curves.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace twiddle::cli {
namespace {

/// The bins of any tunings that lie in one column.
struct Column {
    double bins = 0;
    double frequencies = 0;   // their sum
    double powers = 0;        // their sum
    plot::Point line{0, -1};  // the highest bin that must be shown, as linear power
};

/// The ratio to their median that bins of noise pass less than once in 10^9. One frame's power is
/// exponential, and so is the least of many.
double noise_reach(const Traces& traces, Trace trace) {
    const double share =
        static_cast<double>(traces.hop) / static_cast<double>(traces.frame_samples());
    const double frames =
        trace == &Traces::mean ? std::max(static_cast<double>(traces.frames) * share, 1.0) : 1;
    return 1 + 7 / std::sqrt(frames) + 23 / frames;
}

void add_bins(Column& column, const Traces& traces, Trace trace, std::size_t first,
              std::size_t end) {
    std::vector<double> powers{(traces.*trace).data() + first, (traces.*trace).data() + end};
    const auto count = static_cast<double>(powers.size());
    column.bins += count;
    column.frequencies += count * (traces.frequency[first] + traces.frequency[end - 1]) / 2;
    column.powers += std::reduce(powers.begin(), powers.end());
    const auto top = std::ranges::max_element(powers);
    const plot::Point highest{
        traces.frequency[first + static_cast<std::size_t>(top - powers.begin())], *top};
    const auto median = powers.begin() + std::ssize(powers) / 2 - (powers.size() == 2 ? 1 : 0);
    std::ranges::nth_element(powers, median);
    if (highest.y > column.line.y &&
        (trace == &Traces::max || highest.y > *median * noise_reach(traces, trace))) {
        column.line = highest;
    }
}

}  // namespace

std::vector<Curve> curves_of(const Panel& panel, Trace trace, const plot::Axis& frequency,
                             std::size_t columns) {
    const auto last = static_cast<double>(columns - 1);
    const double width = (frequency.high - frequency.low) / last;
    const auto column_of = [&](double hertz) {
        return static_cast<std::size_t>(
            std::clamp((hertz - frequency.low) / width + 0.5, 0.0, last));
    };
    std::vector<Column> pooled(columns);
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        const std::vector<double>& bins = spectrum->traces.frequency;
        for (auto first = bins.begin(); first != bins.end();) {
            const std::size_t column = column_of(*first);
            const auto end = std::ranges::upper_bound(first, bins.end(), column, {}, column_of);
            add_bins(pooled[column], spectrum->traces, trace,
                     static_cast<std::size_t>(first - bins.begin()),
                     static_cast<std::size_t>(end - bins.begin()));
            first = end;
        }
    }
    const double widest_step = 2 * (width + panel.spectra.front()->traces.bin_spacing);
    std::vector<Curve> curves;
    for (const Column& column : pooled) {
        if (column.bins == 0) {
            continue;
        }
        const plot::Point point = column.line.y >= 0 ? column.line
                                                     : plot::Point{column.frequencies / column.bins,
                                                                   column.powers / column.bins};
        if (curves.empty() || point.x - curves.back().back().x > widest_step) {
            curves.emplace_back();
        }
        curves.back().push_back({point.x, decibels(point.y)});
    }
    // A tuning that is narrower than a pixel is still seen.
    for (Curve& curve : curves) {
        if (curve.size() == 1) {
            curve = {{curve[0].x - width, curve[0].y}, {curve[0].x + width, curve[0].y}};
        }
    }
    return curves;
}

}  // namespace twiddle::cli
