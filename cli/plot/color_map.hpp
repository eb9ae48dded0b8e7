// Colours for levels.
#pragma once

#include "plot/axes.hpp"
#include "twiddle/color_map.hpp"

namespace twiddle::plot {

inline Color heat(double share) {
    return color_at(ColorMap::heat, share);
}

/// An upright bar of colours, with its ticks and its label on the right.
void draw_color_bar(Canvas& canvas, const Box& box, const Axis& axis,
                    ColorMap map = ColorMap::heat);

}  // namespace twiddle::plot
