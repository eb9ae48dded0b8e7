// Finds the rectangles of a spectrogram that hold more than noise.
#pragma once

#include <vector>

#include "spectrum/detection/cells.hpp"
#include "spectrum/detection/statistics.hpp"

namespace twiddle::detail {

struct Box {
    Extent rows;
    Extent columns;
};

/// The power over the background in a box, but for the cells that stronger boxes have.
struct BoxPower {
    Box box;
    Profile by_row;
    Profile by_column;
};

struct BoxSearch {
    const NoiseStatistics* statistics = nullptr;
    std::span<const float> background;
    double uncertainty = 1;       ///< The background may be too low by this factor.
    double false_alarm_rate = 0;  ///< for each cell
    Index frame_rows = 1;         ///< One sample shows in so many rows.
    bool wraps = false;           ///< The last column lies next to the first.
    /// Boxes are cut before these rows, and what lies before the first or after the last is
    /// dropped.
    std::vector<Index> cuts;
};

/// The boxes that stand out from their surroundings and are not the splatter of stronger ones.
std::vector<BoxPower> find_boxes(const Cells& cells, const BoxSearch& search);

}  // namespace twiddle::detail
