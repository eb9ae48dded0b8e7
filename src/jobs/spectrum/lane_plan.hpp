#pragma once

#include <cstddef>

#include "spectrum/setup.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// How an analysis shares out its work and its memory.
struct LanePlan {
    std::size_t lanes;
    std::size_t chunk_samples;  ///< of each channel
    std::size_t engines;  ///< in each lane; if they are fewer than the channels, these take turns
    std::size_t width = 1;  ///< the channels that an engine takes at once: one, or all of them
    bool splits_channels = false;  ///< whether each chunk is copied to a row for each channel
};

LanePlan plan_lanes(const SpectrumSetup& setup, const Recording& recording, bool is_gpu,
                    std::size_t threads);

}  // namespace twiddle::detail
