#include "twiddle/color_map.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "render/color_tables.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

constexpr auto color_map_names =
    std::to_array<std::string_view>({"heat", "viridis", "inferno", "blue-red"});

/// A path through Ottosson's Oklab space, in which equal steps look equal.
std::uint32_t compute_heat(double share) {
    const double lightness = 0.1 + 0.88 * share;
    const double chroma = 0.02 + 0.07 * share + 0.125 * std::sin(std::numbers::pi * share);
    const double hue = (262 + 205 * share * (0.8 + 0.2 * share)) * std::numbers::pi / 180;
    const double a = chroma * std::cos(hue);
    const double b = chroma * std::sin(hue);
    const double l = std::pow(lightness + 0.396338 * a + 0.215804 * b, 3);
    const double m = std::pow(lightness - 0.105561 * a - 0.063854 * b, 3);
    const double s = std::pow(lightness - 0.089484 * a - 1.291486 * b, 3);
    std::uint32_t color = 0;
    for (const double light :
         {4.076742 * l - 3.307712 * m + 0.230970 * s, -1.268438 * l + 2.609757 * m - 0.341319 * s,
          -0.004196 * l - 0.703419 * m + 1.707615 * s}) {
        const double coded =
            light < 0.0031308 ? 12.92 * light : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
        color =
            color << 8 | static_cast<std::uint32_t>(std::lround(255 * std::clamp(coded, 0.0, 1.0)));
    }
    return color;
}

std::uint32_t compute_blue_red(double share) {
    const auto& table = render::blue_red_table;
    const double place = share * (table.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), table.size() - 2);
    std::uint32_t color = 0;
    for (const int shift : {16, 8, 0}) {
        const double level =
            std::lerp(table[below] >> shift & 0xFFU, table[below + 1] >> shift & 0xFFU,
                      place - static_cast<double>(below));
        color = color << 8 | static_cast<std::uint32_t>(std::lround(level));
    }
    return color;
}

template <std::size_t Shades>
std::array<std::uint32_t, Shades> tabulate(std::uint32_t (*compute)(double)) {
    std::array<std::uint32_t, Shades> colors{};
    for (std::size_t index = 0; index < Shades; ++index) {
        colors[index] = compute(static_cast<double>(index) / (Shades - 1));
    }
    return colors;
}

}  // namespace

ColorMap parse_color_map(std::string_view name) {
    const std::string lower = detail::lower_case(name);
    const auto* const found =
        std::ranges::find(color_map_names, lower == "rdbu_r" ? "blue-red" : lower);
    if (found == color_map_names.end()) {
        throw ArgumentError(detail::concat("unknown colour map ", detail::quote(name),
                                           "; use heat, viridis, inferno or blue-red"));
    }
    return static_cast<ColorMap>(found - color_map_names.begin());
}

std::string_view to_string(ColorMap map) {
    return color_map_names.at(static_cast<std::size_t>(map));
}

std::span<const std::uint32_t> colors_of(ColorMap map) {
    static const auto heat = tabulate<512>(compute_heat);
    static const auto blue_red = tabulate<256>(compute_blue_red);
    switch (map) {
        case ColorMap::viridis: return render::viridis_table;
        case ColorMap::inferno: return render::inferno_table;
        case ColorMap::blue_red: return blue_red;
        default: return heat;
    }
}

std::uint32_t color_at(ColorMap map, double place) {
    const std::span colors = colors_of(map);
    const auto count = static_cast<double>(colors.size());
    return colors[place > 0 ? static_cast<std::size_t>(std::min(place * count, count - 1)) : 0];
}

}  // namespace twiddle
