#include "jobs/spectrum/stream_prefetcher.hpp"

#include <algorithm>

namespace twiddle::detail {

StreamPrefetcher::StreamPrefetcher(Recording& recording)
    : thread_([this, &recording](const std::stop_token& stop) {
          std::exception_ptr error;
          try {
              drain(stop, recording);
          } catch (...) {
              error = std::current_exception();
          }
          const std::scoped_lock lock{mutex_};
          ended_ = true;
          error_ = error;
          changed_.notify_all();
      }) {}

void StreamPrefetcher::drain(const std::stop_token& stop, Recording& recording) {
    constexpr std::chrono::milliseconds patience{50};
    std::vector<std::byte> buffer(mebibyte);
    while (const std::optional<std::size_t> count = recording.read_next(buffer, patience)) {
        std::vector<std::byte> piece(buffer.data(), buffer.data() + *count);
        std::unique_lock lock{mutex_};
        if (!piece.empty()) {
            pieces_.push_back(std::move(piece));
            backlog_ += *count;
            changed_.notify_all();
        }
        changed_.wait(lock, stop, [&] { return backlog_ < 2 * backlog_limit; });
        if (stop.stop_requested()) {
            return;
        }
    }
}

std::optional<std::size_t> StreamPrefetcher::read_next(std::span<std::byte> bytes,
                                                       std::chrono::milliseconds patience) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, patience, [&] { return backlog_ != 0 || ended_; });
    if (backlog_ == 0 && ended_) {
        if (error_) {
            std::rethrow_exception(error_);
        }
        return std::nullopt;
    }
    const std::size_t count = std::min(bytes.size(), backlog_);
    take(count, bytes.data());
    return count;
}

std::size_t StreamPrefetcher::backlog() {
    const std::scoped_lock lock{mutex_};
    return backlog_;
}

void StreamPrefetcher::skip(std::size_t bytes) {
    const std::scoped_lock lock{mutex_};
    take(bytes, nullptr);
}

void StreamPrefetcher::take(std::size_t bytes, std::byte* target) {
    backlog_ -= bytes;
    while (bytes != 0) {
        const std::vector<std::byte>& piece = pieces_.front();
        const std::size_t count = std::min(bytes, piece.size() - taken_);
        if (target != nullptr) {
            target = std::copy_n(piece.data() + taken_, count, target);
        }
        bytes -= count;
        taken_ += count;
        if (taken_ == piece.size()) {
            pieces_.pop_front();
            taken_ = 0;
        }
    }
    changed_.notify_all();
}

}  // namespace twiddle::detail
