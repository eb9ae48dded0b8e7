// Colours for the values of a picture.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace twiddle {

enum class ColorMap : std::uint8_t {
    /// From nearly black, through violet and orange, to pale yellow. Its lightness rises evenly, so
    /// it shows no false edges and reads the same in grey.
    heat,
    viridis,  ///< Smith, van der Walt and Firing's
    inferno,  ///< Smith and van der Walt's
    /// ColorBrewer's RdBu, reversed: blue, through white, to red. It suits signed quantities.
    blue_red,
};

/// From heat, viridis, inferno or blue-red. Throws ArgumentError for any other name.
ColorMap parse_color_map(std::string_view name);
std::string_view to_string(ColorMap map);

/// The map's colours in sRGB, as 0xRRGGBB, from the lowest value to the highest.
std::span<const std::uint32_t> colors_of(ColorMap map);
/// The colour at a place from 0 to 1. A place beyond an end gets that end's colour.
std::uint32_t color_at(ColorMap map, double place);

}  // namespace twiddle
