#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "numbers.hpp"
#include "spectrum/curves.hpp"

namespace twiddle::cli {
namespace {

using plot::Box;
using plot::Point;

constexpr double page_width = 1000;
constexpr double left_margin = 80;
constexpr double plot_width = page_width - left_margin - 96;
constexpr auto plot_pixels = static_cast<std::size_t>(2 * plot_width);

std::vector<Panel> make_panels(const SpectrumReport& report) {
    constexpr std::size_t most_apart = 8;
    constexpr std::size_t most_panels = 16;
    std::vector<Panel> panels;
    for (const InputReport& input : report.inputs) {
        std::map<std::size_t, std::size_t> panel_of_channel;
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            if (input.analysis.spectra.size() <= most_apart ||
                !panel_of_channel.contains(spectrum.channel)) {
                panel_of_channel[spectrum.channel] = panels.size();
                panels.push_back({&input, {}});
            }
            panels[panel_of_channel[spectrum.channel]].spectra.push_back(&spectrum);
        }
    }
    if (panels.size() > most_panels) {
        warn(fmt::format("the picture shows the first {} of {} channels", most_panels,
                         panels.size()));
        panels.resize(most_panels);
    }
    return panels;
}

plot::Axis frequency_axis(const Panel& panel) {
    double low = panel.spectra.front()->traces.frequency.front();
    double high = low;
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        low = std::min(low, spectrum->traces.frequency.front());
        high = std::max(high, spectrum->traces.frequency.back());
    }
    constexpr int ticks = 11;
    return panel.input->info.sample_rate
               ? plot::si_axis(low, high, "Frequency", "Hz", ticks)
               : plot::linear_axis(low, high, "Frequency (cycles per sample)", ticks);
}

/// From just over the highest level to under most of the lowest, in whole tens.
plot::Axis level_axis(const SpectrumReport& report, const Panel& panel,
                      const std::vector<Curve>& curves) {
    constexpr double widest_range = 160;
    double high = decibel_floor;
    std::vector<double> lows;
    for (const Curve& curve : curves) {
        for (const Point& point : curve) {
            high = std::max(high, point.y);
            if (point.y > decibel_floor) {
                lows.push_back(point.y);
            }
        }
    }
    std::ranges::sort(lows);
    const double low = std::max(lows.empty() ? high : lows[lows.size() / 300], high - widest_range);
    const double headroom = 3 + (high - low) / 16;
    return plot::linear_axis(10 * std::floor(low / 10 - 0.5),
                             10 * std::ceil((high + headroom) / 10),
                             fmt::format("Level ({})", level_unit(report, panel.input->info)), 10);
}

/// Labels the peaks, strongest first, leaving out any label that would cover another.
void mark_peaks(plot::Canvas& canvas, const plot::Axes& axes, const SpectrumReport& report,
                const Panel& panel) {
    std::vector<std::pair<Peak, const Traces*>> peaks;
    // Each tuning's highest bin is a peak, so the strongest peaks lie in as many of the tunings.
    std::multimap<double, const Traces*, std::greater<>> tunings;
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        tunings.emplace(std::ranges::max(spectrum->traces.*report.peaks.trace), &spectrum->traces);
    }
    std::size_t searched = 0;
    for (auto tuning = tunings.begin(); tuning != tunings.end() && searched++ < report.peaks.count;
         ++tuning) {
        for (const Peak& peak : find_peaks(*tuning->second, report.peaks)) {
            peaks.emplace_back(peak, tuning->second);
        }
    }
    std::ranges::stable_sort(peaks, std::ranges::greater{},
                             [](const auto& each) { return each.first.level; });
    peaks.resize(std::min(peaks.size(), report.peaks.count));
    const plot::TextStyle style{.size = 11};
    std::vector<Box> taken;
    for (const auto& [peak, traces] : peaks) {
        const Point at = axes.place({peak.frequency, peak.level});
        const std::string label =
            fmt::format("{}, {:.1f}", describe_peak(panel.input->info, *traces, peak), peak.level);
        const double width = canvas.text_width(label, style);
        const Box box{
            std::clamp(at.x - width / 2, axes.box().left + 4, axes.box().right() - width - 4),
            at.y - 20, width, 14};
        const auto covers = [&](const Box& other) {
            return box.left < other.right() + 6 && other.left < box.right() + 6 &&
                   box.top < other.bottom() && other.top < box.bottom();
        };
        canvas.dot(at, 3, plot::ink);
        if (std::ranges::none_of(taken, covers)) {
            canvas.fill(box, plot::white);
            canvas.text({box.left, box.top + box.height / 2}, label, style);
            taken.push_back(box);
        }
    }
}

void draw_title(plot::Canvas& canvas, const Box& box, const SpectrumReport& report,
                const Panel& panel) {
    const RecordingInfo& info = panel.input->info;
    const RecordingSpectrum& first = *panel.spectra.front();
    std::string title = std::filesystem::path{info.name}.filename().string();
    title += info.channels > 1 ? fmt::format(", channel {}", first.channel) : "";

    std::uint64_t frames = 0;
    for (const RecordingSpectrum* const spectrum : panel.spectra) {
        frames += spectrum->traces.frames;
    }
    const std::string rate =
        info.sample_rate ? " at " + with_unit(*info.sample_rate, "S/s", 7) : "";
    plot::draw_heading(canvas, box, title,
                       fmt::format("{}{}; {} frames, {}; RBW {}", info.stored_format, rate, frames,
                                   describe_frames(report.options),
                                   describe_frequency(info, first.traces.resolution_bandwidth, 4)));
}

/// The mask with its margin. Its bins share a pixel as the max's do, so that the two compare.
std::vector<Curve> mask_curves(const TriggerOptions& trigger, const Panel& panel,
                               const plot::Axis& frequency) {
    std::vector<RecordingSpectrum> limits(panel.spectra.size());
    Panel of_mask{panel.input, {}};
    for (std::size_t index = 0; index < limits.size(); ++index) {
        const Traces& traces = panel.spectra[index]->traces;
        const std::vector<double> levels = trigger.mask.levels_at(traces);
        Traces& limit = limits[index].traces;
        limit.bin_spacing = traces.bin_spacing;
        for (std::size_t bin = 0; bin < levels.size(); ++bin) {
            if (std::isfinite(levels[bin])) {
                limit.frequency.push_back(traces.frequency[bin]);
                limit.max.push_back(std::pow(10, (levels[bin] + trigger.margin) / 10));
            }
        }
        of_mask.spectra.push_back(&limits[index]);
    }
    return curves_of(of_mask, &Traces::max, frequency, plot_pixels);
}

void draw_traces(plot::Canvas& canvas, const Box& box, const SpectrumReport& report,
                 const Panel& panel, const plot::Axis& frequency) {
    std::vector<plot::LegendEntry> legend{
        {"max", {plot::vermilion, 1.1}}, {"mean", {plot::blue, 1.1}}, {"min", {0xA0A0A0, 0.6}}};
    std::vector<Curve> curves;
    std::vector<plot::Pen> pens;
    std::size_t entry = legend.size();
    for (const Trace trace : {&Traces::min, &Traces::mean, &Traces::max}) {
        std::ranges::move(curves_of(panel, trace, frequency, plot_pixels),
                          std::back_inserter(curves));
        pens.resize(curves.size(), legend[--entry].pen);
    }
    if (report.trigger) {
        std::ranges::move(mask_curves(*report.trigger, panel, frequency),
                          std::back_inserter(curves));
        pens.resize(curves.size(),
                    legend.emplace_back(plot::LegendEntry{"mask", {plot::green, 1.3}}).pen);
    }
    const plot::Axes axes{canvas, box, frequency, level_axis(report, panel, curves)};
    for (std::size_t index = 0; index < curves.size(); ++index) {
        axes.curve(curves[index], pens[index]);
    }
    axes.legend(legend);
    mark_peaks(canvas, axes, report, panel);
}

}  // namespace

std::string to_picture(const SpectrumReport& report, const std::string& kind,
                       PictureContent content) {
    constexpr double footing = 56;
    constexpr double gap = 14;
    const std::vector<Panel> panels = make_panels(report);
    const bool has_waterfall = content == PictureContent::traces &&
                               panels.front().spectra.front()->products.waterfall.rows() != 0;
    const double scale = panels.size() == 1 ? 1 : 0.65;
    const double plot_height = scale * (has_waterfall ? 300 : 420);
    const double waterfall_height = has_waterfall ? scale * 340 : 0;
    const double panel_height =
        plot::heading_height + plot_height + gap + waterfall_height + footing;
    plot::Canvas canvas{page_width, panel_height * static_cast<double>(panels.size()), kind};
    double top = 0;
    for (const Panel& panel : panels) {
        const Box box{left_margin, top + plot::heading_height, plot_width, plot_height};
        draw_title(canvas, box, report, panel);
        plot::Axis frequency = frequency_axis(panel);
        if (has_waterfall) {
            draw_waterfall(canvas, {box.left, box.bottom() + gap, box.width, waterfall_height},
                           frequency, report, panel);
            frequency.label.clear();
            std::ranges::for_each(frequency.ticks, [](plot::Tick& tick) { tick.label.clear(); });
        }
        if (content == PictureContent::persistence) {
            draw_persistence(canvas, box, frequency, report, panel);
        } else {
            draw_traces(canvas, box, report, panel, frequency);
        }
        top += panel_height;
    }
    return canvas.finish();
}

}  // namespace twiddle::cli
