// The steps of a list as passes over a frame that stays in the cache. Short frames go through
// them a bundle at a time; see fft/cpu/bundle_kernels.hpp.
#pragma once

#include <bitset>
#include <cstddef>
#include <functional>
#include <vector>

#include "core/thread_pool.hpp"
#include "fft/cpu/bundle_kernels.hpp"
#include "pipeline/list.hpp"

namespace twiddle::pipeline {

constexpr std::size_t floats_of(Content content) {
    return static_cast<std::size_t>(content.length) * (content.is_real ? 1 : 2);
}

using LaneSet = std::bitset<cpu::most_lanes>;

struct PassCall {
    Stored in;
    float* out;  ///< it may be where the input is, and for a bundle it is
    float* work;
    detail::ThreadPool* pool;  ///< to share a long transform, or null
    const void* output;        ///< about where a sink will write, for a pass that can fetch ahead
    const FrameId* frames;     ///< one for each lane
    LaneSet& kept;             ///< the frames that are real and have not been dropped

    [[nodiscard]] unsigned track(std::size_t lane = 0) const { return frames[lane].track; }
    [[nodiscard]] const float* floats() const { return static_cast<const float*>(in.data); }
};

/// Threads may share the passes, each with its own work area. The list must outlive them.
struct Passes {
    explicit Passes(const List& list);

    /// The rows of a 2-D frame lie one after another. A pass that drops a lone frame writes
    /// nothing.
    std::vector<std::function<void(const PassCall&)>> each;
    std::size_t frames = 1;       ///< that each call takes; more than 1 are a bundle
    std::size_t work_size = 0;    ///< floats
    bool takes_integers = false;  ///< whether the first pass does; see Reader
    /// A first step's window for each float, if bundles are to be multiplied as they are packed.
    std::vector<float> weights;
};

}  // namespace twiddle::pipeline
