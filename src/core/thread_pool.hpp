#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace twiddle::detail {

/// Threads for parallel loops. They start at the first loop that needs them.
class ThreadPool {
public:
    explicit ThreadPool(unsigned threads) : size_(threads) {}
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    /// The number of workers, the calling thread among them.
    [[nodiscard]] unsigned size() const { return size_; }

    /// Calls `body(index, worker)` for each index under `count`, taking them in rising order. No
    /// two calls at a time have the same `worker`, which is under `size()`. After an exception no
    /// more indices are taken, and the first one is thrown here.
    ///
    /// If the pool is busy the caller does all the work itself, so callers never wait for each
    /// other and loops may nest.
    template <class Body>
    void for_each(std::size_t count, const Body& body) {
        run({count, &body, [](const void* context, std::size_t index, unsigned worker) {
                 (*static_cast<const Body*>(context))(index, worker);
             }});
    }

private:
    struct Loop {
        std::size_t count = 0;
        const void* context = nullptr;
        void (*call)(const void* context, std::size_t index, unsigned worker) = nullptr;
    };

    void run(const Loop& loop);
    void start_threads();
    void serve(unsigned worker);
    void take_indices(unsigned worker);

    unsigned size_;
    std::vector<std::thread> threads_;
    std::atomic_flag busy_;
    std::atomic<std::size_t> next_index_ = 0;

    std::mutex mutex_;  // guards all below
    std::condition_variable loop_opened_;
    std::condition_variable helper_left_;
    Loop loop_;
    std::uint64_t loop_number_ = 0;
    bool open_ = false;
    bool stopping_ = false;
    unsigned helpers_ = 0;
    std::exception_ptr error_;
};

/// Calls `body(first, last)` on ranges that cover [0, count), each of at least `grain` indices
/// unless there is only one. Without a pool the caller does it all.
template <class Body>
void for_ranges(ThreadPool* pool, std::size_t count, std::size_t grain, const Body& body) {
    if (pool == nullptr || pool->size() == 1 || count < 2 * grain) {
        body(std::size_t{0}, count);
        return;
    }
    const std::size_t ranges = count / grain;
    pool->for_each(ranges, [&](std::size_t index, unsigned /*worker*/) {
        body(index * grain, index + 1 == ranges ? count : (index + 1) * grain);
    });
}

}  // namespace twiddle::detail
