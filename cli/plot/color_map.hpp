// Colours for levels.
#pragma once

#include "plot/axes.hpp"

namespace twiddle::plot {

/// From nearly black at 0, through violet and orange, to pale yellow at 1. Its lightness rises
/// evenly, so it shows no false edges and reads the same in grey.
Color heat(double share);

/// An upright bar of those colours, with its ticks and its label on the right.
void draw_color_bar(Canvas& canvas, const Box& box, const Axis& axis);

}  // namespace twiddle::plot
