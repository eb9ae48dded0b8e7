#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace twiddle::detail {

/// Lets threads through one at a time, in the order of their numbers, which count from 0.
class Turnstile {
public:
    /// Returns false, at once, if the turnstile has been closed.
    bool wait_for(std::uint64_t number) {
        std::unique_lock lock{mutex_};
        changed_.wait(lock, [&] { return is_closed_ || next_ == number; });
        return !is_closed_;
    }

    /// Waits for a number's turn, and ends it.
    void pass(std::uint64_t number) {
        wait_for(number);
        const std::scoped_lock lock{mutex_};
        ++next_;
        changed_.notify_all();
    }

    /// For a thread that has failed, and so will never pass.
    void close() {
        const std::scoped_lock lock{mutex_};
        is_closed_ = true;
        changed_.notify_all();
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::uint64_t next_ = 0;
    bool is_closed_ = false;
};

}  // namespace twiddle::detail
