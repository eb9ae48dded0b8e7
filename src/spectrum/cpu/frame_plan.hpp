#pragma once

#include <cstddef>
#include <memory>

#include "core/thread_pool.hpp"
#include "spectrum/cpu/kernels.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::cpu {

/// The way from one stored frame to its powers. Threads may share it, each with its own work area.
class FramePlan {
public:
    virtual ~FramePlan() = default;

    [[nodiscard]] virtual std::size_t work_size() const = 0;
    /// Adds a frame to the sink and returns true, unless it holds a NaN or an infinity.
    virtual bool add(const std::byte* frame, const PowerSink& sink, float* work,
                     detail::ThreadPool* pool) const = 0;
};

/// The setup must outlive the plan.
std::unique_ptr<FramePlan> make_frame_plan(const detail::SpectrumSetup& setup);

}  // namespace twiddle::cpu
