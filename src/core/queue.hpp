#pragma once

#include <cstddef>
#include <memory>

namespace twiddle::detail {

/// A point in a queue that the host can wait for.
class Fence {
public:
    virtual ~Fence() = default;

    /// Moves the fence to the present end of its queue.
    virtual void place() = 0;
    [[nodiscard]] virtual bool reached() = 0;
    virtual void wait() = 0;
};

/// Work that runs in order: a CUDA stream on a GPU, and the calling thread on the CPU.
///
/// One owner adds work. Other threads may `follow` or `wait` for it at any time.
class Queue {
public:
    virtual ~Queue() = default;

    /// Either side may be host or device memory.
    virtual void copy(void* target, const void* source, std::size_t bytes) = 0;
    /// Copies so many `rows` of `bytes` each. The pitches are in bytes too.
    virtual void copy_rows(std::byte* target, std::size_t target_pitch, const std::byte* source,
                           std::size_t source_pitch, std::size_t bytes, std::size_t rows);
    virtual void fill(void* target, unsigned char value, std::size_t bytes) = 0;

    /// Makes later work here wait for all that `other`, on the same device, holds now.
    virtual void follow(Queue& other) = 0;
    /// Blocks until all work so far is done, and throws if any of it failed.
    virtual void wait() = 0;
    /// As `wait`, for destructors. A failed GPU reports its error again at its next use.
    virtual void drain() noexcept = 0;
    /// Whether all the work that was queued through this is known to have ended.
    [[nodiscard]] virtual bool is_done() { return false; }
    /// Lets go of the stream without waiting. From then on the queue counts as finished.
    virtual void detach() noexcept = 0;
    void close() noexcept {
        drain();
        detach();
    }

    /// Whether work is being recorded into a CUDA graph instead of run.
    [[nodiscard]] virtual bool capturing() const { return false; }

    /// The fence must not outlive the queue.
    virtual std::unique_ptr<Fence> make_fence() = 0;
};

/// Throws StateError during a capture. It is for a call that moves a stream of samples on: its
/// position is kept on the host, so a replay of the graph would not move it. `what` names the call.
void refuse_capture(const Queue& queue, const char* what);

/// Closes a queue at the end of its own life. An owner declares it after the memory that its work
/// uses, so that the work has ended before that memory is freed.
class QueueCloser {
public:
    explicit QueueCloser(Queue& queue) : queue_(queue) {}
    QueueCloser(const QueueCloser&) = delete;
    QueueCloser& operator=(const QueueCloser&) = delete;
    ~QueueCloser() { queue_.close(); }

private:
    Queue& queue_;
};

}  // namespace twiddle::detail
