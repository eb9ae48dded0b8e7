// What becomes known about a stream only as it is read.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// Any thread may call any function. Samples count from the stream's first, skipped ones included.
class StreamLog {
public:
    StreamLog() = default;
    /// For a stream that is made from another, whose date and warnings it shares.
    explicit StreamLog(std::shared_ptr<const StreamLog> origin) : origin_(std::move(origin)) {}

    /// They must come in order.
    void add(const Overflow& overflow) {
        const std::scoped_lock lock{mutex_};
        overflows_.push_back(overflow);
        lost_.push_back(lost_.back() + overflow.seconds);
    }
    void warn(std::string text) {
        const std::scoped_lock lock{mutex_};
        warnings_.push_back(std::move(text));
    }
    void set_start_time(double seconds) {
        const std::scoped_lock lock{mutex_};
        start_time_ = seconds;
    }

    [[nodiscard]] std::size_t count() const {
        const std::scoped_lock lock{mutex_};
        return overflows_.size();
    }
    /// The overflows from sample `first` up to `end`, less the first `left_out` of them. Their
    /// samples count from `first`.
    [[nodiscard]] std::vector<Overflow> between(std::uint64_t first, std::uint64_t end,
                                                std::size_t left_out = 0) const {
        const std::scoped_lock lock{mutex_};
        std::vector<Overflow> found;
        const std::size_t stop = count_before(end);
        for (auto index = count_before(first) + std::min(left_out, stop); index < stop; ++index) {
            found.push_back({overflows_[index].sample - first, overflows_[index].seconds});
        }
        return found;
    }
    [[nodiscard]] std::optional<std::uint64_t> next_after(std::uint64_t sample) const {
        const std::scoped_lock lock{mutex_};
        const std::size_t index = count_before(sample + 1);
        return index < overflows_.size() ? std::optional{overflows_[index].sample} : std::nullopt;
    }
    [[nodiscard]] double seconds_lost_before(std::uint64_t sample) const {
        const std::scoped_lock lock{mutex_};
        return lost_[count_before(sample + 1)];
    }
    [[nodiscard]] std::optional<double> start_time() const {
        const std::scoped_lock lock{mutex_};
        return origin_ ? origin_->start_time() : start_time_;
    }
    [[nodiscard]] std::vector<std::string> warnings() const {
        const std::scoped_lock lock{mutex_};
        return origin_ ? origin_->warnings() : warnings_;
    }

private:
    [[nodiscard]] std::size_t count_before(std::uint64_t sample) const {
        return static_cast<std::size_t>(
            std::ranges::lower_bound(overflows_, sample, {}, &Overflow::sample) -
            overflows_.begin());
    }

    std::shared_ptr<const StreamLog> origin_;
    mutable std::mutex mutex_;  // guards all below
    std::vector<Overflow> overflows_;
    std::vector<double> lost_{0.0};  // the seconds lost in the first so many overflows
    std::optional<double> start_time_;
    std::vector<std::string> warnings_;
};

}  // namespace twiddle::detail
