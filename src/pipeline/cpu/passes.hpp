// The steps of a list as passes over a frame that stays in the cache.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "core/thread_pool.hpp"
#include "pipeline/list.hpp"

namespace twiddle::pipeline {

struct PassCall {
    Stored in;
    float* out;  ///< it may be where the input is
    float* work;
    detail::ThreadPool* pool;  ///< to share a long transform, or null
    const void* output;        ///< about where a sink will write, for a pass that can fetch ahead
    unsigned track;

    [[nodiscard]] const float* floats() const { return static_cast<const float*>(in.data); }
};

/// Threads may share the passes, each with its own work area. The list must outlive them.
struct Passes {
    explicit Passes(const List& list);

    /// Each returns false if it drops the frame. The rows of a 2-D frame lie one after another.
    std::vector<std::function<bool(const PassCall&)>> each;
    std::size_t work_size = 0;    ///< floats
    bool takes_integers = false;  ///< whether the first pass does; see Reader
};

}  // namespace twiddle::pipeline
