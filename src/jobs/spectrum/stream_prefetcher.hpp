#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/sizes.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// Drains a stream on a thread of its own, so that its writer does not wait for the analysis.
class StreamPrefetcher {
public:
    /// A reader that is this far behind should skip. At twice this the prefetcher waits for it.
    static constexpr std::size_t backlog_limit = 64 * mebibyte;

    explicit StreamPrefetcher(Recording& recording);

    /// As Recording::read_next, whose errors it throws.
    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds patience);
    /// The bytes that are waiting.
    [[nodiscard]] std::size_t backlog();
    /// Drops so many of them.
    void skip(std::size_t bytes);

private:
    void drain(const std::stop_token& stop, Recording& recording);
    /// Moves on by so many waiting bytes, and copies them if there is a target.
    void take(std::size_t bytes, std::byte* target);

    std::mutex mutex_;  // guards all below
    std::condition_variable_any changed_;
    std::deque<std::vector<std::byte>> pieces_;
    std::size_t taken_ = 0;  // of the first piece
    std::size_t backlog_ = 0;
    bool ended_ = false;
    std::exception_ptr error_;
    std::jthread thread_;
};

}  // namespace twiddle::detail
