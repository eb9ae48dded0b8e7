#include "correlate/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "console.hpp"
#include "numbers.hpp"
#include "plot/raster.hpp"
#include "twiddle/traces.hpp"

namespace twiddle::cli {
namespace {

class Picture {
public:
    Picture(const Correlation& result, const CorrelatorOptions& options, const RecordingInfo& info)
        : result_(result), map_(result.map), options_(options), info_(info) {}

    [[nodiscard]] std::string draw(const std::string& kind) const {
        constexpr std::size_t most_panels = 6;
        constexpr double panel_width = 620;
        constexpr double panel_height = 380;
        std::vector<float> highest(map_.templates);
        std::vector<std::size_t> shown(map_.templates);
        std::iota(shown.begin(), shown.end(), 0);
        std::ranges::transform(shown, highest.begin(), [&](std::size_t index) {
            return std::ranges::max(powers_of(index));
        });
        std::ranges::stable_sort(shown, std::ranges::greater{},
                                 [&](std::size_t index) { return highest[index]; });
        shown.resize(std::min(shown.size(), most_panels));
        const double top = std::max(std::ceil(decibels(highest[shown[0]]) + 0.5), 6.0);

        const std::size_t across = std::min<std::size_t>(shown.size(), 2);
        const std::size_t down = (shown.size() + 1) / 2;
        const double width = across == 1 ? 1.5 * panel_width : panel_width;
        plot::Canvas canvas{width * static_cast<double>(across),
                            panel_height * static_cast<double>(down), kind};
        for (std::size_t place = 0; place < shown.size(); ++place) {
            const std::size_t row = place / across;
            draw_panel(canvas,
                       {width * static_cast<double>(place % across) + 75,
                        panel_height * static_cast<double>(row) + plot::heading_height + 5,
                        width - 160, panel_height - plot::heading_height - 60},
                       shown[place], top);
        }
        return canvas.finish();
    }

private:
    [[nodiscard]] std::span<const float> powers_of(std::size_t index) const {
        return std::span{map_.powers}.subspan(index * map_.shifts * map_.columns,
                                              map_.shifts * map_.columns);
    }

    /// The place of a delay along the axis, which ignores gaps.
    [[nodiscard]] double time_of(std::uint64_t delay) const {
        return (options_.integrate ? 0 : info_.elapsed(0)) +
               static_cast<double>(delay) / info_.sample_rate.value_or(1);
    }

    [[nodiscard]] std::string describe(std::span<const Match> matches) const {
        if (matches.empty()) {
            return "No peak reaches the threshold";
        }
        const Match& best = *std::ranges::max_element(matches, {}, &Match::snr);
        return fmt::format(
            "{}{:.1f} dB at sample {}{}",
            matches.size() > 1 ? fmt::format("{} matches, the best of ", matches.size()) : "",
            best.snr, info_.skipped_samples + best.sample,
            map_.shifts > 1 ? " and " + with_unit(best.doppler, "Hz", 6) : "");
    }

    void draw_panel(plot::Canvas& canvas, const plot::Box& box, std::size_t index,
                    double top) const {
        constexpr int ticks = 7;
        const auto own =
            std::ranges::equal_range(result_.matches, index, {}, &Match::template_index);
        const std::string name = printable(std::filesystem::path{info_.name}.filename().string());
        plot::draw_heading(canvas, box, fmt::format("Template {} in {}", index, name),
                           describe(own));
        const plot::Axis delays = plot::si_axis(time_of(0), time_of(result_.delays), "Delay",
                                                info_.sample_rate ? "s" : "samples", ticks);
        const plot::Axis levels = plot::linear_axis(0, top, "Power over the mean (dB)", ticks);
        const DopplerRange& doppler = options_.doppler;
        const double half = doppler.step / 2;
        const plot::Axes axes{
            canvas, box, delays,
            map_.shifts == 1 ? levels
                             : plot::si_axis(doppler.low - half, doppler.at(map_.shifts) - half,
                                             "Doppler", "Hz", ticks)};
        if (map_.shifts == 1) {
            draw_curve(axes, powers_of(index));
        } else {
            draw_map(canvas, axes, powers_of(index), levels);
        }
        constexpr std::size_t most_marks = 200;
        if (own.size() > most_marks) {
            return;
        }
        for (const Match& match : own) {
            const plot::Point at =
                axes.place({time_of(match.sample), map_.shifts == 1 ? match.snr : match.doppler});
            canvas.outline({at.x - 6, at.y - 6, 12, 12},
                           {map_.shifts == 1 ? plot::vermilion : plot::green, 1.5});
        }
    }

    void draw_curve(const plot::Axes& axes, std::span<const float> powers) const {
        std::vector<plot::Point> points;
        for (std::size_t column = 0; column < map_.columns; ++column) {
            points.push_back({time_of(column * map_.column_samples + map_.column_samples / 2),
                              std::max(decibels(powers[column]), 0.0)});
        }
        axes.curve(points, {plot::blue});
        if (const std::optional<double> threshold = options_.threshold) {
            const plot::Point line[]{{time_of(0), *threshold},
                                     {time_of(result_.delays), *threshold}};
            axes.curve(line, {plot::faint_ink, 1, true});
        }
    }

    void draw_map(plot::Canvas& canvas, const plot::Axes& axes, std::span<const float> powers,
                  const plot::Axis& levels) const {
        const DopplerRange& doppler = options_.doppler;
        plot::Raster raster{axes};
        for (std::size_t shift = 0; shift < map_.shifts; ++shift) {
            const plot::Raster::Span rows = raster.rows_of(doppler.at(shift) - doppler.step / 2,
                                                           doppler.at(shift) + doppler.step / 2);
            for (std::size_t column = 0; column < map_.columns; ++column) {
                raster.raise(rows,
                             raster.columns_of(time_of(column * map_.column_samples),
                                               time_of((column + 1) * map_.column_samples)),
                             decibels(powers[shift * map_.columns + column]));
            }
        }
        raster.draw(canvas, levels, plot::white);
    }

    const Correlation& result_;
    const DelayDopplerMap& map_;
    const CorrelatorOptions& options_;
    const RecordingInfo& info_;
};

}  // namespace

std::string draw_correlation(const Correlation& result, const CorrelatorOptions& options,
                             const RecordingInfo& info, const std::string& kind) {
    return Picture{result, options, info}.draw(kind);
}

}  // namespace twiddle::cli
