#pragma once

#include <cstddef>
#include <cstdint>

#include "core/plan_queue.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::detail {

/// A pipeline from one stream of the user's views to another, on a queue of its own. Its source is
/// `stages::Samples`, and its sink a `stages::Output`. Its owner must close the queue.
class StreamPlan {
public:
    /// `what` names the product in errors.
    StreamPlan(const Device& device, CudaStream stream, const char* what, pipeline::List list);

    using Ends = PlanQueue::Ends;
    /// As `PlanQueue::begin_push`, for a call that writes `count` values.
    Ends begin_call(const Region& input, const Region& output, std::uint64_t count) {
        return work_.begin_push(input, {output, count, is_real_ ? Format::rf32 : Format::cf32});
    }

    /// Has later runs write the positions of the output from `begin` up to `end` at `data`.
    template <bool Adds = false>
    void write_to(std::byte* data, std::uint64_t begin, std::uint64_t end) {
        const auto point = [&]<class T>(T* typed) {
            pipeline_.get<stages::Output<T, Adds>>().piece = {
                typed, static_cast<std::int64_t>(begin), static_cast<std::int64_t>(end)};
        };
        is_real_ ? point(reinterpret_cast<float*>(data))
                 : point(reinterpret_cast<stages::Value*>(data));
    }
    void run(const pipeline::StoredPiece& piece, pipeline::Frames frames);

    /// Of the output.
    [[nodiscard]] std::size_t value_bytes() const { return (is_real_ ? 1 : 2) * sizeof(float); }

    [[nodiscard]] Backend& backend() const { return work_.backend(); }
    [[nodiscard]] Queue& queue() const { return work_.queue(); }

private:
    bool is_real_;
    PlanQueue work_;
    pipeline::Runner pipeline_;
};

}  // namespace twiddle::detail
