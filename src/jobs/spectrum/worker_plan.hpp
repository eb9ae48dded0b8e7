#pragma once

#include <cstddef>

#include "spectrum/setup.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// How an analysis shares out its work and its memory.
struct WorkerPlan {
    std::size_t workers;
    std::size_t chunk_samples;  ///< of each channel
    /// The channels that a worker's engine takes at once: all of them or, to save memory, one. Then
    /// there is one worker, and the channels take turns.
    std::size_t width;
};

WorkerPlan plan_workers(const SpectrumSetup& setup, const Recording& recording, bool is_gpu,
                        std::size_t threads);

}  // namespace twiddle::detail
