// A panel's traces, with at most a point for each pixel.
#pragma once

#include "spectrum/heat_maps.hpp"

namespace twiddle::cli {

using Curve = std::vector<plot::Point>;

/// A trace of all the panel's tunings, in decibels, as a curve for each unbroken range of
/// frequencies. Where bins share one of the `columns`, the max is their highest. The mean and the
/// min are their average, unless one bin stands further over the rest than noise would.
std::vector<Curve> curves_of(const Panel& panel, Trace trace, const plot::Axis& frequency,
                             std::size_t columns);

}  // namespace twiddle::cli
