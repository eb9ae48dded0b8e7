#include "spectrum/heat_maps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plot/color_map.hpp"

namespace twiddle::cli {
namespace {

/// The picture's own pixels. Each takes the highest value that touches it, so that a burst of one
/// frame or a line of one bin stays visible.
class Raster {
public:
    explicit Raster(const plot::Axes& axes)
        : axes_(axes),
          columns_(static_cast<std::size_t>(density * axes.box().width)),
          values_(columns_ * static_cast<std::size_t>(density * axes.box().height), nothing) {}

    using Span = std::pair<std::size_t, std::size_t>;

    [[nodiscard]] Span columns_of(double low, double high) const {
        return span(axes_.place({low, 0}).x - axes_.box().left,
                    axes_.place({high, 0}).x - axes_.box().left, columns_);
    }
    [[nodiscard]] Span rows_of(double first, double last) const {
        return span(axes_.place({0, first}).y - axes_.box().top,
                    axes_.place({0, last}).y - axes_.box().top, values_.size() / columns_);
    }

    void raise(const Span& rows, const Span& columns, double value) {
        for (std::size_t row = rows.first; row < rows.second; ++row) {
            for (std::size_t column = columns.first; column < columns.second; ++column) {
                values_[row * columns_ + column] =
                    std::max(values_[row * columns_ + column], value);
            }
        }
    }

    /// The value under which this share of the pixels lie, of those that have one.
    [[nodiscard]] double quantile(double share) const {
        std::vector<double> values = values_;
        std::erase(values, nothing);
        const auto place =
            values.begin() +
            static_cast<std::ptrdiff_t>(share * static_cast<double>(std::ssize(values) - 1));
        std::ranges::nth_element(values, place);
        return values.empty() ? 0 : *place;
    }

    void draw(plot::Canvas& canvas, const plot::Axis& scale, plot::Color empty) const {
        std::vector<plot::Color> colors(values_.size());
        std::ranges::transform(values_, colors.begin(), [&](double value) {
            return value == nothing ? empty
                                    : plot::heat((value - scale.low) / (scale.high - scale.low));
        });
        const plot::Box& box = axes_.box();
        canvas.image(box, colors, columns_);
        plot::draw_color_bar(canvas, {box.right() + 12, box.top, 12, box.height}, scale);
    }

private:
    static constexpr double density = 2;
    static constexpr double nothing = -1e9;

    /// The pixels between two places in points, and at least one if either is within the picture.
    static Span span(double one, double other, std::size_t pixels) {
        const auto size = static_cast<double>(pixels);
        const double first = std::round(density * std::min(one, other));
        const double end = std::round(density * std::max(one, other));
        if (end < 0 || first > size) {
            return {};
        }
        const double start = std::clamp(first, 0.0, size - 1);
        return {static_cast<std::size_t>(start),
                static_cast<std::size_t>(std::clamp(end, start + 1, size))};
    }

    const plot::Axes& axes_;
    std::size_t columns_;
    std::vector<double> values_;
};

std::vector<Raster::Span> columns_at(const Raster& raster, const std::vector<double>& frequency,
                                     double width) {
    std::vector<Raster::Span> spans;
    for (const double middle : frequency) {
        spans.push_back(raster.columns_of(middle - width / 2, middle + width / 2));
    }
    return spans;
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
                raster.raise(rows, columns[column],
                             decibels(levels[row * columns.size() + column]));
            }
        }
    }
    constexpr double least_range = 20;
    constexpr double widest_range = 120;
    constexpr plot::Color no_frames = 0x909090;
    const double high = raster.quantile(1);
    const double low = std::clamp(raster.quantile(0.1), high - widest_range, high - least_range);
    const std::string label = fmt::format(
        "{} level ({})", report.trace == &Traces::mean ? "Mean" : "Max", level_unit(report, info));
    raster.draw(canvas, plot::linear_axis(low, high, label, ticks), no_frames);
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
