#include "plot/axes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

#include "numbers.hpp"

namespace twiddle::plot {

Axis linear_axis(double low, double high, std::string label, int count) {
    if (low == high) {
        // Too narrow for a double to resolve, at this distance from zero.
        const double margin = std::max(std::abs(low) * 1e-12, 1e-30);
        low -= margin;
        high += margin;
    }
    const double least_step = std::abs(high - low) / count;
    double step = std::pow(10, std::floor(std::log10(least_step)));
    step *= least_step <= step ? 1 : least_step <= 2 * step ? 2 : least_step <= 5 * step ? 5 : 10;
    const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));

    Axis axis{low, high, std::move(label), {}};
    const double first = std::ceil(std::min(low, high) / step - 1e-9);
    for (int index = 0; index <= count; ++index) {
        const double value = (first + index) * step;
        if (value <= std::max(low, high) + step * 1e-9) {
            axis.ticks.push_back({value, fmt::format("{:.{}f}", value + 0.0, decimals)});
        }
    }
    return axis;
}

Axis si_axis(double low, double high, const std::string& name, const std::string& unit, int count) {
    const cli::Prefix prefix{std::max(std::abs(low), std::abs(high))};
    Axis axis = linear_axis(low / prefix.factor, high / prefix.factor,
                            fmt::format("{} ({}{})", name, prefix.symbol, unit), count);
    axis.low *= prefix.factor;
    axis.high *= prefix.factor;
    for (Tick& tick : axis.ticks) {
        tick.value *= prefix.factor;
    }
    return axis;
}

namespace {

/// For less than two decades: at 1, 2 and 5 in each or, for less than one, at even steps.
std::vector<Tick> round_log_ticks(double low, double high) {
    const double unit = std::pow(10, std::floor(low));
    std::vector<double> multiples{1, 2, 5, 10, 20, 50, 100, 200, 500};
    if (high - low < 1) {
        multiples.clear();
        for (const Tick& tick :
             linear_axis(std::pow(10, low) / unit, std::pow(10, high) / unit, {}, 6).ticks) {
            multiples.push_back(tick.value);
        }
    }
    std::vector<Tick> ticks;
    for (const double multiple : multiples) {
        if (const double place = std::log10(multiple * unit); place >= low && place <= high) {
            ticks.push_back({place, fmt::format("{:.6g}", multiple * unit)});
        }
    }
    return ticks;
}

}  // namespace

Axis log_axis(double low, double high, std::string label) {
    constexpr std::array digits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    constexpr int most_ticks = 12;
    if (high - low < 2) {
        return {low, high, std::move(label), round_log_ticks(low, high)};
    }
    Axis axis = linear_axis(low, high, std::move(label), most_ticks);
    std::erase_if(axis.ticks, [](const Tick& tick) {
        return std::abs(tick.value - std::round(tick.value)) > 1e-6;
    });
    for (Tick& tick : axis.ticks) {
        tick.label = "10";
        for (const char digit : std::to_string(std::lround(tick.value))) {
            tick.label += digit == '-' ? "⁻" : digits.at(static_cast<std::size_t>(digit - '0'));
        }
    }
    return axis;
}

void draw_heading(Canvas& canvas, const Box& box, const std::string& title,
                  const std::string& detail) {
    const TextStyle bold{.size = 16, .bold = true};
    canvas.text({box.left, box.top - 36}, canvas.shortened(title, box.width, bold), bold);
    canvas.text({box.left, box.top - 12}, detail, {.size = 11, .color = faint_ink});
}

Axes::Axes(Canvas& canvas, const Box& box, Axis x, Axis y)
    : canvas_(canvas), box_(box), x_(std::move(x)), y_(std::move(y)) {
    constexpr double tick_length = 4;
    for (const Tick& tick : x_.ticks) {
        const double at = place({tick.value, 0}).x;
        canvas.line({at, box.top}, {at, box.bottom()}, {grid_gray});
        canvas.line({at, box.bottom()}, {at, box.bottom() + tick_length}, {});
        canvas.text({at, box.bottom() + 15}, tick.label, {.align = 0.5});
    }
    double widest = 0;
    for (const Tick& tick : y_.ticks) {
        const double at = place({0, tick.value}).y;
        canvas.line({box.left, at}, {box.right(), at}, {grid_gray});
        canvas.line({box.left - tick_length, at}, {box.left, at}, {});
        canvas.text({box.left - 8, at}, tick.label, {.align = 1});
        widest = std::max(widest, canvas.text_width(tick.label));
    }
    canvas.outline(box, {});
    canvas.text({box.left + box.width / 2, box.bottom() + 36}, x_.label,
                {.size = 13, .align = 0.5});
    canvas.text({box.left - std::max(widest, 28.0) - 24, box.top + box.height / 2}, y_.label,
                {.size = 13, .align = 0.5, .upright = true});
}

Point Axes::place(Point value) const {
    return {box_.left + (value.x - x_.low) / (x_.high - x_.low) * box_.width,
            box_.bottom() - (value.y - y_.low) / (y_.high - y_.low) * box_.height};
}

void Axes::curve(std::span<const Point> values, const Pen& pen) const {
    std::vector<Point> points(values.size());
    std::ranges::transform(values, points.begin(), [&](Point value) { return place(value); });
    canvas_.within(box_, [&] { canvas_.line(points, pen); });
}

void Axes::legend(const std::vector<LegendEntry>& entries) const {
    constexpr double swatch = 20;
    const double y = box_.top - 12;
    double x = box_.right();
    for (const LegendEntry& entry : std::views::reverse(entries)) {
        x -= canvas_.text_width(entry.label);
        canvas_.text({x, y}, entry.label);
        canvas_.line({x - swatch - 5, y}, {x - 5, y}, {entry.pen.color, 2.5, entry.pen.dashed});
        x -= 2 * swatch;
    }
}

}  // namespace twiddle::plot
