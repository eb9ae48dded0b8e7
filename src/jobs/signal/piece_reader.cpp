#include "jobs/signal/piece_reader.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <list>

#include "core/cpu_backend.hpp"
#include "twiddle/error.hpp"

namespace twiddle::jobs {
namespace {

using namespace detail;

/// A lone thread's piece stays in its cache. More threads, or a card, need more to repay a start.
std::size_t piece_bytes(const Device& device) {
    const std::size_t threads = device.info().processors;
    return device.is_gpu() ? 32 * mebibyte
           : threads == 1  ? 256 * kibibyte
                           : std::min(2 * threads, std::size_t{32}) * mebibyte;
}

/// A consumer that has begun, and the run that it is in or is waiting for.
struct Active {
    Consumer* consumer;
    std::size_t run = 0;
    bool has_begun_run = false;

    /// Gives it its share of the piece, and returns whether that was its last.
    bool take(std::span<const std::byte> piece, std::uint64_t first, std::size_t stride,
              bool follows_overflow) {
        const std::uint64_t end = first + piece.size() / stride;
        for (; run < consumer->runs.size() && consumer->runs[run].first < end; ++run) {
            const Run& own = consumer->runs[run];
            const std::uint64_t from = std::max(own.first, first);
            if (!std::exchange(has_begun_run, true)) {
                consumer->begin(own);
            } else if (follows_overflow) {
                consumer->end_run();
                if (from >= own.end - own.run_out) {
                    has_begun_run = false;
                    continue;
                }
                const std::size_t warmup_samples =
                    own.warmup_samples - std::min(own.warmup_samples, from - own.first);
                consumer->begin({from, own.end, own.center, warmup_samples, own.run_out});
            }
            consumer->take(
                piece.subspan((from - first) * stride, (std::min(own.end, end) - from) * stride));
            if (own.end > end) {
                return false;
            }
            consumer->end_run();
            has_begun_run = false;
        }
        return run == consumer->runs.size();
    }
};

}  // namespace

std::vector<Run> runs_of(const RecordingInfo& info, std::uint64_t first, std::uint64_t end) {
    end = std::min(end, info.samples.value_or(no_end));
    std::vector<Run> runs;
    auto capture = std::ranges::upper_bound(info.captures, first, {}, &Capture::first_sample) - 1;
    for (; capture != info.captures.end() && capture->first_sample < end; ++capture) {
        const auto next = std::next(capture);
        const Run run{std::max(first, capture->first_sample),
                      std::min(end, next != info.captures.end() ? next->first_sample : no_end),
                      capture->center};
        if (run.first < run.end) {
            runs.push_back(run);
        }
    }
    return runs;
}

std::vector<std::size_t> choose_channels(const RecordingInfo& info, const ReadingOptions& options,
                                         bool takes_all) {
    if (options.channel ? *options.channel >= info.channels : !takes_all && info.channels > 1) {
        throw ArgumentError(concat(quote(info.name), " has ", info.channels,
                                   " channel(s); choose one with `channel`, from 0 to ",
                                   info.channels - 1));
    }
    std::vector<std::size_t> channels;
    for (std::size_t channel = 0; channel < info.channels; ++channel) {
        if (options.channel.value_or(channel) == channel) {
            channels.push_back(channel);
        }
    }
    return channels;
}

PieceReader::PieceReader(const Device& device, Recording& recording, const ReadingOptions& options,
                         bool leaves_corrections)
    : readers_(device.is_gpu() ? Device::cpu(std::min(available_cores(), 16U)) : device),
      stored_(leaves_corrections ? recording.uncorrected()
                                 : std::pair<Recording&, Corrections>{recording, {}}),
      options_(options),
      stride_(stored_.first.info().stride()),
      piece_samples_(piece_bytes(device) / stride_),
      buffer_(device.backend()->allocate_pinned(piece_bytes(device))),
      feed_(device, stored_.first.info()) {
    if (recording.info().samples == 0) {
        throw FileError(quote(recording.info().name) +
                        " has no whole sample in the part that is read");
    }
}

void PieceReader::limit_pieces(std::size_t samples) {
    piece_samples_ = std::clamp<std::size_t>(samples, 1, piece_samples_);
}

void PieceReader::feed(std::span<Consumer* const> consumers) {
    const bool can_seek = stored_.first.is_seekable();
    std::list<Active> active;
    while (!consumers.empty() || !active.empty()) {
        // The samples that are wanted next.
        Run wanted = consumers.empty() ? Run{no_end, 0, {}} : consumers.front()->runs.front();
        for (const Active& each : active) {
            const Run& run = each.consumer->runs[each.run];
            wanted = {std::min(wanted.first, each.has_begun_run ? position_ : run.first),
                      std::max(wanted.end, run.end),
                      {}};
        }
        position_ = can_seek ? wanted.first : position_;
        const std::span<const std::byte> piece = read_unbroken(wanted.end);
        if (piece.empty()) {
            break;
        }
        const std::uint64_t first = std::exchange(position_, position_ + piece.size() / stride_);
        const bool follows_overflow = first != 0 && stored_.first.next_overflow(first - 1) == first;
        const auto is_done = [&](Active& each) {
            const bool has_ended = each.take(piece, first, stride_, follows_overflow);
            if (has_ended) {
                each.consumer->close();
            }
            return has_ended;
        };
        active.remove_if(is_done);
        for (; !consumers.empty() && consumers.front()->runs.front().first < position_;
             consumers = consumers.subspan(1)) {
            if (Active next{consumers.front()}; !is_done(next)) {
                active.push_back(next);
            }
        }
    }
    if (was_stopped_ && stored_.first.info().samples) {
        return;
    }
    for (const Active& each : active) {
        if (each.has_begun_run) {
            each.consumer->end_run();
        }
        each.consumer->close();
    }
}

bool PieceReader::goes_on() {
    was_stopped_ = was_stopped_ || (options_.progress && !options_.progress(read_));
    return !was_stopped_;
}

std::span<const std::byte> PieceReader::read(std::uint64_t end) {
    if (!goes_on()) {
        return {};
    }
    const Recording& recording = stored_.first;
    std::span buffer{buffer_.get(), std::min(piece_samples_, end - position_) * stride_};
    if (recording.is_seekable()) {
        for_ranges(&pool_of(*readers_.backend()), buffer.size() / stride_, mebibyte / stride_,
                   [&](std::size_t first, std::size_t last) {
                       recording.read(position_ + first,
                                      buffer.subspan(first * stride_, (last - first) * stride_));
                   });
    } else {
        buffer = buffer.first(read_stream(buffer));
    }
    read_ += buffer.size() / stride_;
    return buffer;
}

std::span<const std::byte> PieceReader::read_unbroken(std::uint64_t end) {
    const std::span<const std::byte> piece = unread_.empty() ? read(end) : unread_;
    const std::size_t samples =
        std::min(piece.size() / stride_, stored_.first.next_overflow(position_) - position_);
    unread_ = piece.subspan(samples * stride_);
    return piece.first(samples * stride_);
}

std::size_t PieceReader::read_stream(std::span<std::byte> buffer) {
    // A slow stream's samples go on after this long, without a full buffer.
    constexpr std::chrono::milliseconds patience{50};
    const auto start = std::chrono::steady_clock::now();
    std::ranges::copy(partial_sample_, buffer.begin());
    std::size_t filled = partial_sample_.size();
    while (filled < buffer.size()) {
        const auto count = stored_.first.read_next(buffer.subspan(filled), patience);
        filled += count.value_or(0);
        const bool is_late = std::chrono::steady_clock::now() - start >= patience;
        if (!count || (is_late && (filled >= stride_ || !goes_on()))) {
            break;
        }
    }
    const std::span rest = buffer.first(filled).last(filled % stride_);
    partial_sample_.assign(rest.begin(), rest.end());
    return filled - rest.size();
}

}  // namespace twiddle::jobs
