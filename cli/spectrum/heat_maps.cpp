#include "spectrum/heat_maps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "plot/raster.hpp"

namespace twiddle::cli {
namespace {

using plot::Raster;

std::vector<Raster::Span> columns_at(const Raster& raster, const std::vector<double>& frequency,
                                     double width) {
    std::vector<Raster::Span> spans;
    for (const double middle : frequency) {
        spans.push_back(raster.columns_of(middle - width / 2, middle + width / 2));
    }
    return spans;
}

/// Each box stands a little off its burst, so that it hides none of it.
void draw_bursts(plot::Canvas& canvas, const plot::Axes& axes, const Panel& panel) {
    constexpr std::size_t most_boxes = 5000;
    constexpr double clearance = 1.5;
    std::vector<DetectedBurst> bursts;
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        std::ranges::copy(spectrum->products.detection.bursts, std::back_inserter(bursts));
    }
    if (bursts.size() > most_boxes) {
        warn(fmt::format("the picture boxes the strongest {} of {} bursts", most_boxes,
                         bursts.size()));
        std::ranges::nth_element(bursts, bursts.begin() + most_boxes, std::greater{},
                                 &DetectedBurst::power);
        bursts.resize(most_boxes);
    }
    const RecordingInfo& info = panel.input->info;
    for (const DetectedBurst& burst : bursts) {
        const plot::Point from = axes.place({burst.band.low, seconds_at(info, burst.first_sample)});
        const plot::Point to =
            axes.place({burst.band.high, seconds_at(info, burst.first_sample + burst.samples)});
        canvas.outline({from.x - clearance, from.y - clearance, to.x - from.x + 2 * clearance,
                        to.y - from.y + 2 * clearance},
                       {plot::white, 0.8});
    }
}

}  // namespace

void draw_waterfall(plot::Canvas& canvas, const plot::Box& box, const plot::Axis& frequency,
                    const SpectrumReport& report, const Panel& panel) {
    constexpr int ticks = 8;
    const RecordingInfo& info = panel.input->info;
    const double start = seconds_at(info, 0);
    const double end =
        seconds_at(info, panel.spectra.front()->products.waterfall.first_sample.back());
    const plot::Axes axes{
        canvas, box, frequency,
        end >= 1 && info.sample_rate
            ? plot::linear_axis(end, start, "Time (s)", ticks)
            : plot::si_axis(end, start, "Time", info.sample_rate ? "s" : "samples", ticks)};
    Raster raster{axes};
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        const Waterfall& waterfall = spectrum->products.waterfall;
        const std::vector<double>& levels = report.levels_of(waterfall);
        const auto columns = columns_at(
            raster, waterfall.frequency,
            spectrum->traces.bin_spacing * static_cast<double>(waterfall.bins_per_column));
        for (std::size_t row = 0; row < waterfall.rows(); ++row) {
            const auto rows = raster.rows_of(seconds_at(info, waterfall.first_sample[row]),
                                             seconds_at(info, waterfall.first_sample[row + 1]));
            for (std::size_t column = 0; column < columns.size() && waterfall.frames[row] != 0;
                 ++column) {
                const double level = levels[row * columns.size() + column];
                report.trace == &Traces::mean
                    ? raster.add(rows, columns[column], level,
                                 static_cast<double>(waterfall.frames[row]))
                    : raster.raise(rows, columns[column], decibels(level));
            }
        }
    }
    raster.average(decibels);
    constexpr double least_range = 20;
    constexpr double widest_range = 120;
    constexpr plot::Color no_frames = 0x909090;
    const double high = raster.quantile(1);
    const double low = std::clamp(raster.quantile(0.1), high - widest_range, high - least_range);
    const std::string label = fmt::format(
        "{} level ({})", report.trace == &Traces::mean ? "Mean" : "Max", level_unit(report, info));
    raster.draw(canvas, plot::linear_axis(low, high, label, ticks), no_frames);
    if (report.shows_bursts) {
        canvas.within(box, [&] { draw_bursts(canvas, axes, panel); });
    }
}

void draw_persistence(plot::Canvas& canvas, const plot::Box& box, const plot::Axis& frequency,
                      const SpectrumReport& report, const Panel& panel) {
    // From well under the noise to just over the highest level.
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        const Persistence& persistence = spectrum->products.persistence;
        const double top =
            persistence.low + persistence.step * static_cast<double>(persistence.levels);
        low = std::min(low, std::clamp(decibels(std::ranges::min(spectrum->traces.mean)) - 35,
                                       persistence.low, top - persistence.step));
        high = std::max(high, std::clamp(decibels(std::ranges::max(spectrum->traces.max)) + 5,
                                         low + persistence.step, top));
    }
    const plot::Axes axes{
        canvas, box, frequency,
        plot::linear_axis(low, high,
                          fmt::format("Level ({})", level_unit(report, panel.input->info)), 10)};
    Raster raster{axes};
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        const Persistence& persistence = spectrum->products.persistence;
        const auto columns =
            columns_at(raster, spectrum->traces.frequency, spectrum->traces.bin_spacing);
        for (std::size_t level = 0; level < persistence.levels; ++level) {
            const double bottom = persistence.low + persistence.step * static_cast<double>(level);
            const auto rows = raster.rows_of(bottom, bottom + persistence.step);
            for (std::size_t bin = 0; bin < persistence.bins; ++bin) {
                if (const std::uint64_t count = persistence.counts[level * persistence.bins + bin];
                    count != 0) {
                    raster.raise(rows, columns[bin],
                                 std::log10(static_cast<double>(count) /
                                            static_cast<double>(spectrum->traces.frames)));
                }
            }
        }
    }
    // One frame must still stand out from none.
    raster.draw(canvas, plot::log_axis(1.3 * raster.quantile(0) - 0.5, 0, "Share of frames"),
                plot::heat(0));
}

}  // namespace twiddle::cli
