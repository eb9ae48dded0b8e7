#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/backend.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"

namespace twiddle::detail {

/// A plan's own queue, and the checks of the views that a user gives that plan. Its owner must
/// close the queue.
class PlanQueue {
public:
    /// `what` names the product in errors.
    PlanQueue(const Device& device, CudaStream stream, const char* what);

    /// Where a call writes so many floats or doubles, real or complex.
    struct Output {
        const Region& view;
        std::uint64_t count;
        Format format;
    };
    struct Ends {
        const std::byte* input;
        std::byte* output;
    };
    /// Checks the views of a call, and orders the call after other work on them. A call with no
    /// input, or no output, gives a default Region for it.
    Ends begin_call(const Region& input, const Output& output);
    /// The same for a call that moves a stream on, and so cannot be part of a CUDA graph.
    Ends begin_push(const Region& input, const Output& output);

    struct Rows {
        std::size_t count;
        std::size_t samples;
    };
    /// Throws ArgumentError unless the view's last axis holds whole samples that can be read in
    /// place.
    [[nodiscard]] Rows rows_of(const Region& view, const Format& format) const;

    [[nodiscard]] Backend& backend() const { return *backend_; }
    [[nodiscard]] Queue& queue() const { return *queue_; }

private:
    const char* what_;
    std::shared_ptr<Backend> backend_;
    std::shared_ptr<Queue> queue_;
};

}  // namespace twiddle::detail
