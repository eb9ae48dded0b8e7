#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "core/gpu/cuda.hpp"
#include "core/queue.hpp"

namespace twiddle::gpu {

/// A CUDA stream that remembers what is pending on it, so that a late error can name its cause.
class StreamQueue final : public detail::Queue {
public:
    /// Works on `borrowed` or, if that is null, on a stream of its own.
    StreamQueue(int device, cudaStream_t borrowed);
    StreamQueue(const StreamQueue&) = delete;
    StreamQueue& operator=(const StreamQueue&) = delete;
    ~StreamQueue() override { close(); }

    /// All work goes through here. `enqueue(stream)` starts it and returns CUDA's status.
    /// `operation` is a string literal that names it in errors.
    template <class Enqueue>
    void submit(const char* operation, const Enqueue& enqueue) {
        const CurrentDevice current{device_};
        note(operation);
        check_pending(enqueue(stream_));
        queued_ = submitted_;
        if (wait_after_each_ && !capturing()) {
            wait();
        }
    }

    void copy(void* target, const void* source, std::size_t bytes) override;
    void copy_rows(std::byte* target, std::size_t target_pitch, const std::byte* source,
                   std::size_t source_pitch, std::size_t bytes, std::size_t rows) override;
    void fill(void* target, unsigned char value, std::size_t bytes) override;
    void follow(Queue& other) override;
    void wait() override;
    void drain() noexcept override;
    [[nodiscard]] bool is_done() override;
    void detach() noexcept override;
    std::unique_ptr<detail::Fence> make_fence() override;

    [[nodiscard]] bool capturing() const override;
    [[nodiscard]] cudaStream_t stream() const { return stream_; }
    [[nodiscard]] int device() const { return device_; }

private:
    class EventFence;

    void note(const char* operation);
    /// As `check`, naming the operations that are not yet known to have finished.
    void check_pending(cudaError_t status);
    void retire(std::uint64_t count);

    int device_;
    Stream owned_;
    cudaStream_t stream_;
    Event handover_;  // made at first need
    bool wait_after_each_;

    std::shared_mutex lifetime_;  // other threads hold it shared while they touch the stream
    bool closed_ = false;

    /// It lags `submitted_` while a call is on its way to the stream, where a wait would miss it.
    std::atomic<std::uint64_t> queued_ = 0;
    std::mutex history_;  // guards all below
    std::array<const char*, 8> recent_{};
    std::uint64_t submitted_ = 0;
    std::uint64_t retired_ = 0;
};

inline StreamQueue& stream_queue(detail::Queue& queue) {
    return dynamic_cast<StreamQueue&>(queue);
}

}  // namespace twiddle::gpu
