#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "pipeline/runner.hpp"
#include "twiddle/view.hpp"

namespace twiddle::detail {

/// A pipeline from one stream of the user's views to another, on a queue of its own. Its source is
/// `stages::Samples`, and its sink a `stages::Output`. Its owner must close the queue.
class StreamPlan {
public:
    /// `what` names the product in errors.
    StreamPlan(const Device& device, CudaStream stream, const char* what, pipeline::List list);

    struct Ends {
        const std::byte* input;
        std::byte* output;
    };
    /// Checks the views of a call that writes `count` values, and orders the call after other work
    /// on them. A call with no input gives a default Region.
    Ends begin_call(const Region& input, const Region& output, std::uint64_t count);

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
    [[nodiscard]] bool is_real() const { return is_real_; }
    [[nodiscard]] std::size_t value_bytes() const { return (is_real_ ? 1 : 2) * sizeof(float); }

    [[nodiscard]] Backend& backend() const { return *backend_; }
    [[nodiscard]] Queue& queue() const { return *queue_; }

private:
    const char* what_;
    bool is_real_;
    std::shared_ptr<Backend> backend_;
    std::shared_ptr<Queue> queue_;
    pipeline::Runner pipeline_;
};

inline constexpr std::size_t smallest_fused_filter = 1024;
inline constexpr std::size_t largest_fused_filter = 16384;

/// The kernels of the filter and the STFT. A build has it from dsp/gpu or, without CUDA, from
/// no_cuda.cpp.
const pipeline::Catalog& dsp_catalog();

}  // namespace twiddle::detail
