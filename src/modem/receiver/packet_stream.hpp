// One thread looks for preambles and reads their headers, and all then decode the data. The search
// is in blocks at fixed places in the stream, so it does not depend on how that is cut. It goes on
// inside a packet, so a stronger one that starts there is found too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "core/thread_pool.hpp"
#include "modem/receiver/synchronizer.hpp"

namespace twiddle::modem {

/// Cuts a stream into pieces that stay in the cache, and that bound what a receiver holds.
class FinitePieces {
public:
    /// More threads get longer pieces, so that each has a packet to decode.
    explicit FinitePieces(const detail::ThreadPool& pool)
        : piece_(std::size_t{pool.size() == 1 ? 1U : std::min(8 * pool.size(), 32U)} << 13) {}

    /// Calls `take` on a copy of each piece, with a zero for each sample that is not finite.
    template <class Take>
    void for_each(std::span<const Sample> samples, const Take& take) {
        while (!samples.empty()) {
            const std::size_t count = std::min(piece_.size(), samples.size());
            receiver_loops().copy_finite(samples.data(), count, piece_.data());
            take(std::span<const Sample>{piece_.data(), count});
            samples = samples.subspan(count);
        }
    }

private:
    std::vector<Sample> piece_;
};

/// Finds and decodes the packets in a stream of finite samples. A Decoder knows their format:
///
/// - `synchronizer()` finds its preamble, and `header_samples()` is where its header ends.
/// - `read_header(samples, preamble)` gives a Header, which has `is_valid`, the packet's length
///   in `samples`, and in `quiet_samples` the length of any training that looks like a preamble.
/// - `decode(samples, header, missing, thread)` gives a Result, which has a `start`. The stream
///   ended `missing` samples before the packet did, and zeros stand for those.
template <class Decoder>
class PacketStream {
public:
    using Result = typename Decoder::Result;

    PacketStream(Decoder& decoder, detail::ThreadPool& pool)
        : decoder_(&decoder),
          pool_(&pool),
          period_(decoder.synchronizer().period()),
          reach_(std::max(
              Synchronizer::look_ahead * period_,
              Synchronizer::latest_start * period_ + with_drift(decoder.header_samples()))),
          next_(-Synchronizer::lead * period_),
          first_(next_ - Synchronizer::look_back * period_),
          samples_(static_cast<std::size_t>(-first_)) {}

    /// Appends the packets that are now complete to `results`, in order.
    void add(std::span<const Sample> samples, std::vector<Result>& results) {
        samples_.insert(samples_.end(), samples.begin(), samples.end());
        search();
        decode(results, std::nullopt);
    }

    /// Ends the stream. Nothing may be added after it.
    void finish(std::vector<Result>& results) {
        const std::int64_t real_end = end();
        samples_.resize(samples_.size() + static_cast<std::size_t>(reach_));
        search();
        for (const Detection& detection : waiting_) {
            samples_.resize(std::max(samples_.size(), offset_of(detection.last())));
        }
        decode(results, real_end);
    }

    /// No later result starts before this sample.
    [[nodiscard]] std::int64_t horizon() const {
        const std::int64_t unseen = next_ - Synchronizer::look_back * period_;
        return waiting_.empty() ? unseen : std::min(unseen, waiting_.front().start);
    }

private:
    /// A length, and room for a sample clock that is up to 240 ppm slow.
    static std::int64_t with_drift(std::int64_t samples) { return samples + samples / 4096 + 4; }

    struct Detection {
        std::int64_t start;
        typename Decoder::Header header;

        [[nodiscard]] std::int64_t last() const { return start + with_drift(header.samples); }
    };

    [[nodiscard]] std::int64_t end() const { return first_ + std::ssize(samples_); }
    [[nodiscard]] std::size_t offset_of(std::int64_t index) const {
        return static_cast<std::size_t>(index - first_);
    }
    [[nodiscard]] std::span<const Sample> between(std::int64_t from, std::int64_t to) const {
        return std::span{samples_}.subspan(offset_of(from), static_cast<std::size_t>(to - from));
    }

    void search() {
        if (next_ + reach_ > end()) {
            return;
        }
        const auto steps = static_cast<std::size_t>((end() - reach_ - next_) / period_ + 1);
        const std::size_t held = blocks_.size();
        const auto period = static_cast<std::size_t>(period_);
        blocks_.resize(steps + Synchronizer::blocks_ahead - 1);
        receiver_loops().autocorrelate(&samples_[offset_of(next_) + held * period], period,
                                       blocks_.size() - held, &blocks_[held]);
        for (std::size_t step = 0; step < steps; ++step, next_ += period_) {
            if (next_ < quiet_until_) {
                continue;
            }
            if (const auto preamble = decoder_->synchronizer().find(
                    std::span{blocks_}.subspan(step).template first<Synchronizer::blocks_ahead>(),
                    &samples_[offset_of(next_)], next_)) {
                add_detection(next_ + preamble->start, *preamble);
            }
        }
        blocks_.erase(blocks_.begin(), blocks_.begin() + static_cast<std::ptrdiff_t>(steps));
    }

    void add_detection(std::int64_t start, const Preamble& preamble) {
        Detection detection{
            start, decoder_->read_header(
                       between(start, start + with_drift(decoder_->header_samples())), preamble)};
        quiet_until_ =
            start + std::max(long_start_periods * period_, detection.header.quiet_samples);
        // Inside a packet, what has no header is a part of that packet.
        if (detection.header.is_valid || start >= busy_until_) {
            busy_until_ = std::max(busy_until_, start + detection.header.samples - 5 * period_);
            waiting_.push_back(std::move(detection));
        }
    }

    void decode(std::vector<Result>& results, std::optional<std::int64_t> real_end) {
        const auto last = std::ranges::find_if(
            waiting_, [&](const Detection& detection) { return detection.last() > end(); });
        const auto count = static_cast<std::size_t>(last - waiting_.begin());
        const std::size_t before = results.size();
        results.resize(before + count);
        pool_->for_each(count, [&](std::size_t index, unsigned thread) {
            Detection& detection = waiting_[index];
            const std::int64_t missing =
                real_end ? detection.start + detection.header.samples - *real_end : 0;
            Result& result = results[before + index];
            result = decoder_->decode(between(detection.start, detection.last()), detection.header,
                                      std::max<std::int64_t>(missing, 0), thread);
            result.start = static_cast<std::uint64_t>(std::max<std::int64_t>(detection.start, 0));
        });
        waiting_.erase(waiting_.begin(), last);

        // Samples are dropped once they outnumber those that would have to move.
        if (const std::int64_t needed = horizon(); needed - first_ > end() - needed) {
            samples_.erase(samples_.begin(), samples_.begin() + (needed - first_));
            first_ = needed;
        }
    }

    Decoder* decoder_;
    detail::ThreadPool* pool_;
    std::int64_t period_;
    std::int64_t reach_;  // from a block to the last sample that its preamble and header could need

    // These count from the start of the stream. Samples at negative indices are zero.
    std::int64_t next_;   // the start of the next block to search, which is the first of `blocks_`
    std::int64_t first_;  // that of `samples_`
    std::int64_t quiet_until_ = next_;
    std::int64_t busy_until_ = first_;

    std::vector<Sample> samples_;
    std::vector<Autocorrelation> blocks_;
    std::deque<Detection> waiting_;
};

}  // namespace twiddle::modem
