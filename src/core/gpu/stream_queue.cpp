#include "core/gpu/stream_queue.hpp"

#include <algorithm>
#include <string>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {

class StreamQueue::EventFence final : public detail::Fence {
public:
    explicit EventFence(StreamQueue& queue) : queue_(queue), event_(make_event()) {}

    void place() override {
        const CurrentDevice current{queue_.device_};
        position_ = queue_.queued_;
        queue_.check_pending(cudaEventRecord(event_.get(), queue_.stream_));
    }

    bool reached() override {
        const RelaxedCapture relaxed;
        const cudaError_t status = cudaEventQuery(event_.get());
        if (status == cudaErrorNotReady) {
            return false;
        }
        finish(status);
        return true;
    }

    void wait() override {
        const RelaxedCapture relaxed;
        finish(cudaEventSynchronize(event_.get()));
    }

private:
    void finish(cudaError_t status) {
        queue_.check_pending(status);
        queue_.retire(position_);
    }

    StreamQueue& queue_;
    Event event_;
    std::uint64_t position_ = 0;
};

StreamQueue::StreamQueue(int device, cudaStream_t borrowed)
    : device_(device),
      stream_(borrowed),
      wait_after_each_(detail::environment_flag("TWIDDLE_SYNC")) {
    if (borrowed == cudaStreamPerThread) {
        throw ArgumentError(
            "cudaStreamPerThread is another stream in each thread; create a stream for the plan");
    }
    if (borrowed == nullptr) {
        const CurrentDevice current{device_};
        owned_ = make_stream();
        stream_ = owned_.get();
    }
}

void StreamQueue::copy(void* target, const void* source, std::size_t bytes) {
    if (bytes != 0) {
        submit("copy", [&](cudaStream_t stream) {
            return cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream);
        });
    }
}

void StreamQueue::copy_rows(std::byte* target, std::size_t target_pitch, const std::byte* source,
                            std::size_t source_pitch, std::size_t bytes, std::size_t rows) {
    constexpr std::size_t widest_pitch = INT32_MAX;
    if (rows <= 1 || std::max(target_pitch, source_pitch) > widest_pitch) {
        Queue::copy_rows(target, target_pitch, source, source_pitch, bytes, rows);
    } else if (bytes != 0) {
        submit("copy", [&](cudaStream_t stream) {
            return cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, bytes, rows,
                                     cudaMemcpyDefault, stream);
        });
    }
}

void StreamQueue::fill(void* target, unsigned char value, std::size_t bytes) {
    if (bytes != 0) {
        submit("fill",
               [&](cudaStream_t stream) { return cudaMemsetAsync(target, value, bytes, stream); });
    }
}

void StreamQueue::follow(Queue& other) {
    StreamQueue& leader = stream_queue(other);
    if (leader.stream_ == stream_) {
        return;
    }
    std::shared_lock lock{leader.lifetime_};
    if (leader.closed_) {
        return;
    }
    // An event would tie a graph to work outside it. The wait throws if the leader is the graph.
    if (capturing() != leader.capturing()) {
        lock.unlock();
        leader.wait();
    } else {
        submit("another plan's work on the same buffer", [&](cudaStream_t stream) {
            if (!handover_) {
                handover_ = make_event();
            }
            leader.check_pending(cudaEventRecord(handover_.get(), leader.stream_));
            return cudaStreamWaitEvent(stream, handover_.get());
        });
    }
}

void StreamQueue::wait() {
    const std::shared_lock lock{lifetime_};
    if (closed_) {
        return;
    }
    const CurrentDevice current{device_};
    if (capturing()) {
        throw StateError("cannot wait for a stream while it is captured into a CUDA graph");
    }
    const RelaxedCapture relaxed;
    const std::uint64_t position = queued_;
    check_pending(cudaStreamSynchronize(stream_));
    retire(position);
}

void StreamQueue::drain() noexcept {
    try {
        wait();
    } catch (const std::exception&) {
        return;  // A kernel's fault is sticky: the next call on this card reports it.
    }
}

bool StreamQueue::is_done() {
    const std::scoped_lock lock{history_};
    return retired_ == submitted_;
}

void StreamQueue::detach() noexcept {
    const std::scoped_lock lock{lifetime_};
    closed_ = true;
}

std::unique_ptr<detail::Fence> StreamQueue::make_fence() {
    const CurrentDevice current{device_};
    return std::make_unique<EventFence>(*this);
}

bool StreamQueue::capturing() const {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    return !owned_ && cudaStreamIsCapturing(stream_, &status) == cudaSuccess &&
           status != cudaStreamCaptureStatusNone;
}

void StreamQueue::note(const char* operation) {
    const std::scoped_lock lock{history_};
    recent_.at(submitted_++ % recent_.size()) = operation;
}

void StreamQueue::check_pending(cudaError_t status) {
    if (status == cudaSuccess) {
        return;
    }
    std::string pending;
    {
        const std::scoped_lock lock{history_};
        const std::uint64_t shown = std::min<std::uint64_t>(submitted_ - retired_, recent_.size());
        for (std::uint64_t index = submitted_ - shown; index < submitted_; ++index) {
            pending += pending.empty() ? "" : ", ";
            pending += recent_.at(index % recent_.size());
        }
    }
    check(status, detail::concat("finish the work on gpu:", device_, " (pending: ",
                                 pending.empty() ? "nothing of this plan's" : pending,
                                 wait_after_each_ ? ")" : "; TWIDDLE_SYNC=1 waits after each)"));
}

void StreamQueue::retire(std::uint64_t count) {
    const std::scoped_lock lock{history_};
    retired_ = std::max(retired_, count);
}

}  // namespace twiddle::gpu
