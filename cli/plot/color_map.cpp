#include "plot/color_map.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace twiddle::plot {
namespace {

constexpr std::size_t shades = 512;

/// A path through Ottosson's Oklab space, in which equal steps look equal.
Color compute_heat(double share) {
    const double lightness = 0.1 + 0.88 * share;
    const double chroma = 0.02 + 0.07 * share + 0.125 * std::sin(std::numbers::pi * share);
    const double hue = (262 + 205 * share * (0.8 + 0.2 * share)) * std::numbers::pi / 180;
    const double a = chroma * std::cos(hue);
    const double b = chroma * std::sin(hue);
    const double l = std::pow(lightness + 0.396338 * a + 0.215804 * b, 3);
    const double m = std::pow(lightness - 0.105561 * a - 0.063854 * b, 3);
    const double s = std::pow(lightness - 0.089484 * a - 1.291486 * b, 3);
    Color color = 0;
    for (const double light :
         {4.076742 * l - 3.307712 * m + 0.230970 * s, -1.268438 * l + 2.609757 * m - 0.341319 * s,
          -0.004196 * l - 0.703419 * m + 1.707615 * s}) {
        const double coded =
            light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
        color = color << 8 | static_cast<Color>(std::lround(255 * std::clamp(coded, 0.0, 1.0)));
    }
    return color;
}

const std::array<Color, shades>& heat_table() {
    static const auto table = [] {
        std::array<Color, shades> colors{};
        for (std::size_t index = 0; index < shades; ++index) {
            colors[index] = compute_heat(static_cast<double>(index) / (shades - 1));
        }
        return colors;
    }();
    return table;
}

}  // namespace

Color heat(double share) {
    return heat_table()[share > 0 ? static_cast<std::size_t>(std::min(share * shades, shades - 1.0))
                                  : 0];
}

void draw_color_bar(Canvas& canvas, const Box& box, const Axis& axis) {
    canvas.image(box, std::vector(heat_table().rbegin(), heat_table().rend()), 1);
    canvas.outline(box, {});
    double widest = 0;
    for (const Tick& tick : axis.ticks) {
        const double y =
            box.bottom() - (tick.value - axis.low) / (axis.high - axis.low) * box.height;
        canvas.line({box.right(), y}, {box.right() + 4, y}, {});
        canvas.text({box.right() + 8, y}, tick.label);
        widest = std::max(widest, canvas.text_width(tick.label));
    }
    const TextStyle style{.size = 13, .align = 0.5, .upright = true};
    canvas.text({box.right() + widest + 22, box.top + box.height / 2},
                canvas.shortened(axis.label, box.height + 60, style), style);
}

}  // namespace twiddle::plot
