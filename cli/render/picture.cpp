// The image in false colour, with axes and a colour bar.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plot/color_map.hpp"
#include "render/lengths.hpp"
#include "render/report.hpp"

namespace twiddle::cli {
namespace {

/// Numbers too long for a tick get an offset or a power of ten in the label.
plot::Axis compact_axis(double middle, double half, std::string label, int count) {
    if (std::abs(middle) > 1e3 * std::abs(half)) {
        label += fmt::format(" {} {:.12g}", middle > 0 ? '-' : '+', std::abs(middle));
        middle = 0;
    }
    const double power = std::floor(std::log10(std::abs(middle) + std::abs(half)));
    const double unit = power > 4 || power < -3 ? std::pow(10, power) : 1;
    plot::Axis axis = plot::linear_axis(
        (middle - half) / unit, (middle + half) / unit,
        unit == 1 ? label : fmt::format("{} (in units of 1e{})", label, power), count);
    axis.low *= unit;
    axis.high *= unit;
    for (plot::Tick& tick : axis.ticks) {
        tick.value *= unit;
    }
    return axis;
}

plot::Axis side_axis(const RenderReport& report, bool is_up, double points) {
    constexpr double points_per_tick = 64;
    const Unit& length = report.units.length();
    const ImageAxis axis{report.camera, is_up, length.scale};
    return compact_axis(axis.middle, axis.half, with_unit_name(axis.name, length.name),
                        std::max(static_cast<int>(points / points_per_tick), 2));
}

std::vector<plot::Color> paint(const Image& image, const ColorRange& range, ColorMap map) {
    constexpr plot::Color no_value = 0x909090;
    const ColorScale scale{range};
    std::vector<plot::Color> colors;
    colors.reserve(image.pixels.size());
    for (std::size_t row = image.rows; row-- > 0;) {
        for (const double value :
             std::span{image.pixels}.subspan(row * image.columns, image.columns)) {
            colors.push_back(std::isnan(value) ? no_value : color_at(map, scale(value)));
        }
    }
    return colors;
}

std::string detail_of(const RenderReport& report) {
    const Camera& camera = report.camera;
    const Unit& unit = report.units.length();
    const auto length = [&](const std::string& name, double size) {
        return fmt::format("{} {:.4g}{}{}", name, size * unit.scale, unit.name.empty() ? "" : " ",
                           unit.name);
    };
    const std::string epoch = report.units.is_physical() ? report.units.epoch() : "";
    std::string text = fmt::format("{}{}{} particles, {} kernel", epoch, epoch.empty() ? "" : ", ",
                                   report.particles, to_string(report.snapshot.kernel));
    if (report.is_slice) {
        text += ", slice";
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (std::abs(camera.rotation.toward[axis]) == 1) {
                text += length(fmt::format(" at {} =", "xyz"[axis]), camera.center[axis]);
            }
        }
    } else if (report.weight.empty()) {
        text += ", " + to_string(report.options.method) + " method";
    }
    const std::string& assumption = report.snapshot.weight.assumption;
    return text + (camera.depth ? length(", depth", *camera.depth) : "") +
           (camera.beam > 0 ? length(", beam", camera.beam) : "") +
           (assumption.empty() ? "" : ", " + assumption);
}

}  // namespace

ColorRange suggest_range(const RenderReport& report, const Image& image) {
    const bool is_density = report.weight.empty();
    const double noise = report.options.method == RenderMethod::hybrid ? 4 * image.noise : 0;
    std::vector<double> values = image.pixels;
    std::erase_if(values,
                  [&](double value) { return is_density ? value <= noise : std::isnan(value); });
    if (values.empty()) {
        return {0, 1};
    }
    constexpr std::size_t most_sorted = 1 << 20;
    const double high = std::ranges::max(values);
    const std::size_t stride = values.size() / most_sorted | 1;
    for (std::size_t index = 0; index < values.size(); index += stride) {
        values[index / stride] = values[index];
    }
    values.resize((values.size() - 1) / stride + 1);
    std::ranges::sort(values);
    // The rims of kernels would take up most of a logarithmic scale, so the faintest thousandth of
    // the mass, or else of the pixels, is left below it.
    constexpr double faint_share = 1e-3;
    constexpr double widest_ratio = 1e7;
    // Zero is in the middle of a diverging scale.
    if (report.color_map == ColorMap::blue_red && !is_density &&
        (report.snapshot.weight.is_velocity || values.front() < 0)) {
        const auto outliers =
            static_cast<std::ptrdiff_t>(faint_share * static_cast<double>(values.size()));
        const double most = std::max(-values.begin()[outliers], values.rbegin()[outliers]);
        return most > 0 ? ColorRange{-most, most} : ColorRange{-1, 1};
    }
    const auto weight = [&](double value) { return is_density ? value / high : 1; };
    double faint =
        faint_share * std::transform_reduce(values.begin(), values.end(), 0.0, std::plus{}, weight);
    double low =
        *std::ranges::find_if(values, [&](double value) { return (faint -= weight(value)) <= 0; });
    low = low > 0 ? std::max(low, high / widest_ratio) : low;
    if (high - low > 1e-4 * std::abs(high)) {
        return {low, high};
    }
    const double margin = high == 0 ? 1 : std::abs(high) / 2;
    return {high - margin, high + margin};
}

std::string to_picture(const RenderReport& report, const ColorRange& range,
                       const std::string& kind) {
    // At two pixels to the point, this shows a 1024-pixel image as it is. Larger ones get more.
    constexpr double side = 512;
    constexpr double least_side = 48;
    constexpr double least_bar = 200;
    const Camera& camera = report.camera;
    const auto longest = static_cast<double>(std::max(camera.columns, camera.rows));
    const auto points = [&](std::size_t pixels) {
        return std::max(side * static_cast<double>(pixels) / longest, least_side);
    };
    const plot::Box box{84, plot::heading_height, points(camera.columns), points(camera.rows)};
    const plot::Box bar{box.right() + 24, box.top, 14, std::max(box.height, least_bar)};
    plot::Canvas canvas{box.left + side + 132, bar.bottom() + 56, kind,
                        std::max(longest / side, 2.0)};
    plot::draw_heading(canvas, {box.left, box.top, side, 0},
                       std::filesystem::path{report.name}.filename().string(), detail_of(report));
    const plot::Axes axes{canvas, box, side_axis(report, false, box.width),
                          side_axis(report, true, box.height)};
    canvas.image(axes.box(), paint(report.image, range, report.color_map), camera.columns);
    const auto [low, high] = range;
    const bool lacks_unit = report.units.is_physical() && report.unit.name.empty();
    const std::string label =
        with_unit_name(report.quantity(), lacks_unit ? "as stored" : report.unit.name);
    plot::draw_color_bar(canvas, bar,
                         low > 0 ? plot::log_axis(std::log10(low), std::log10(high), label)
                                 : compact_axis((low + high) / 2, (high - low) / 2, label, 6),
                         report.color_map);
    return canvas.finish();
}

}  // namespace twiddle::cli
