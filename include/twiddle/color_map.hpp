#pragma once

/// @file
/// Colour maps, which turn the values of an image into colours.

#include <cstdint>
#include <span>
#include <string_view>

namespace twiddle {

/// The built-in colour maps.
enum class ColorMap : std::uint8_t {
    /// From nearly black, through violet and orange, to pale yellow. Its lightness rises evenly, so
    /// it shows no false edges and reads the same in grey.
    heat,
    viridis,  ///< Viridis, by Smith, van der Walt and Firing.
    inferno,  ///< Inferno, by Smith and van der Walt.
    /// ColorBrewer's RdBu, reversed: blue, through white, to red. It suits signed quantities.
    blue_red,
};

/// Parses "heat", "viridis", "inferno" or "blue-red". Throws `ArgumentError` for an unknown name.
ColorMap parse_color_map(std::string_view name);
/// Returns the name that `parse_color_map` accepts.
std::string_view to_string(ColorMap map);

/// Returns the map's sRGB colours as 0xRRGGBB, from the lowest value to the highest.
std::span<const std::uint32_t> colors_of(ColorMap map);
/// Returns the colour, as 0xRRGGBB, at a position from 0 to 1 along the map. A position outside
/// that range gets the colour of the nearer end.
std::uint32_t color_at(ColorMap map, double place);

}  // namespace twiddle
