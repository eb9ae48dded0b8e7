// Chooses the team of a fused kernel that is compiled at run time, and the passes of its
// transforms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::pipeline {

struct TeamPlan {
    int threads;
    /// Those of a MixedFft for each transform, or none where the usual BlockFft serves.
    std::vector<std::vector<int>> radices;
};

/// `contents` are what the frame holds after each stage, and `sizes` those of the complex
/// transforms. It gives nothing if a frame does not fit the registers of a block.
std::optional<TeamPlan> plan_team(std::span<const detail::stages::Content> contents,
                                  std::span<const int> sizes);

}  // namespace twiddle::pipeline
