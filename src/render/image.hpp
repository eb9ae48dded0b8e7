#pragma once

#include <algorithm>
#include <vector>

#include "twiddle/render.hpp"

namespace twiddle::render {

/// The depth of the most negative pixel.
double noise_of(const std::vector<double>& pixels);

/// Values are measured from the one nearest zero, so that none loses digits to an offset.
inline double value_origin(double lowest, double highest) {
    return std::clamp(0.0, lowest, highest);
}

}  // namespace twiddle::render
