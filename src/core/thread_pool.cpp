#include "core/thread_pool.hpp"

#include <system_error>
#include <utility>

namespace twiddle::detail {

ThreadPool::~ThreadPool() {
    {
        const std::scoped_lock lock{mutex_};
        stopping_ = true;
    }
    loop_opened_.notify_all();
    for (std::thread& thread : threads_) {
        thread.join();
    }
}

void ThreadPool::run(const Loop& loop) {
    if (loop.count <= 1 || size_ == 1 || busy_.test_and_set(std::memory_order_acquire)) {
        for (std::size_t index = 0; index < loop.count; ++index) {
            loop.call(loop.context, index, 0);
        }
        return;
    }
    start_threads();
    std::unique_lock lock{mutex_};
    loop_ = loop;
    next_index_ = 0;
    ++loop_number_;
    open_ = true;
    lock.unlock();
    loop_opened_.notify_all();

    take_indices(0);

    lock.lock();
    open_ = false;
    helper_left_.wait(lock, [this] { return helpers_ == 0; });
    const std::exception_ptr error = std::exchange(error_, nullptr);
    lock.unlock();
    busy_.clear(std::memory_order_release);
    if (error) {
        std::rethrow_exception(error);
    }
}

void ThreadPool::start_threads() {
    try {
        while (threads_.size() + 1 < size_) {
            threads_.emplace_back(&ThreadPool::serve, this, threads_.size() + 1);
        }
    } catch (const std::system_error&) {
        return;  // The system allows no more threads; those that started share the work.
    }
}

void ThreadPool::serve(unsigned worker) {
    std::uint64_t served = 0;
    std::unique_lock lock{mutex_};
    while (true) {
        loop_opened_.wait(lock, [&] { return stopping_ || (open_ && loop_number_ != served); });
        if (stopping_) {
            return;
        }
        served = loop_number_;
        ++helpers_;
        lock.unlock();
        take_indices(worker);
        lock.lock();
        if (--helpers_ == 0) {
            helper_left_.notify_one();
        }
    }
}

void ThreadPool::take_indices(unsigned worker) {
    try {
        for (std::size_t index = next_index_++; index < loop_.count; index = next_index_++) {
            loop_.call(loop_.context, index, worker);
        }
    } catch (...) {
        next_index_ = loop_.count;
        const std::scoped_lock lock{mutex_};
        if (!error_) {
            error_ = std::current_exception();
        }
    }
}

}  // namespace twiddle::detail
