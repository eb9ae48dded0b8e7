#include "jobs/spectrum/chunk_reader.hpp"

#include <algorithm>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

ChunkReader::ChunkReader(Recording& recording, const SpectrumSetup& setup, const Progress& progress,
                         bool is_live, bool lends)
    : recording_(recording),
      setup_(setup),
      progress_(progress),
      stride_(recording.info().stride()),
      levels_(recording.info(), setup.options.corrections) {
    const std::span<const std::byte> all = recording.in_memory();
    if (lends && reinterpret_cast<std::uintptr_t>(all.data()) % setup.sample_bytes == 0) {
        lent_ = all;
    }
    if (is_live && recording.info().samples) {
        replay_start_ = std::chrono::steady_clock::now();
    } else if (is_live) {
        prefetcher_.emplace(recording);
    }
}

void ChunkReader::start_capture(std::uint64_t first, std::uint64_t end) {
    next_frame_start_ = first;
    bytes_read_ = first * stride_;
    capture_end_ = end;
    carried_.clear();
}

std::uint64_t ChunkReader::samples_wanted(std::size_t bytes) const {
    const std::uint64_t room = std::min(bytes / stride_, capture_end_ - next_frame_start_);
    const std::uint64_t frames = divide_up(std::min(pause_ - next_frame_start_, room), setup_.hop);
    return std::min(room, setup_.framing.span_of(frames));
}

ChunkReader::Chunk ChunkReader::read(std::span<std::byte> buffer, ThreadPool* pool) {
    std::unique_lock lock{mutex_};
    if (!recording_.is_seekable()) {
        return read_stream(buffer);
    }
    const std::uint64_t first = next_frame_start_;
    if (ended_ || first >= pause_) {
        return {first, 0};
    }
    const std::uint64_t samples = samples_wanted(buffer.size());
    bytes_read_ = (first + samples) * stride_;
    report();
    keep_time();
    const std::uint64_t frames = setup_.framing.frames_in(samples);
    next_frame_start_ += frames * setup_.hop;
    Chunk chunk{first, frames, nullptr, frames != 0 ? chunks_++ : 0};
    lock.unlock();
    read_file(chunk, buffer, pool);
    return chunk;
}

ChunkReader::Chunk ChunkReader::read_stream(std::span<std::byte> buffer) {
    catch_up();
    while (!has_ended() && next_frame_start_ < pause_) {
        const std::uint64_t first = next_frame_start_;
        const std::size_t wanted = samples_wanted(buffer.size()) * stride_;
        std::ranges::copy(carried_, buffer.begin());
        std::size_t held = carried_.size();
        held += fill(buffer.first(wanted).subspan(std::min(held, wanted)));
        keep_time();
        has_just_skipped_ = false;

        const std::uint64_t samples = std::min(held, wanted) / stride_;
        const std::uint64_t unbroken = std::min(samples, recording_.next_overflow(first) - first);
        const std::uint64_t frames = setup_.framing.frames_in(unbroken);
        const std::uint64_t hops = frames != 0 ? frames
                                               : std::min(setup_.framing.frames_in(samples),
                                                          divide_up(unbroken, setup_.hop));
        const std::size_t passed = hops * setup_.hop * stride_;
        next_frame_start_ += hops * setup_.hop;
        carried_.assign(buffer.data() + passed, buffer.data() + held / stride_ * stride_);
        levels_.look_at(buffer.first(passed));
        if (frames != 0) {
            return {first, frames, nullptr, chunks_++};
        }
        if (hops == 0) {
            break;
        }
        has_left_out_frames_ = true;
    }
    if (has_ended() && has_left_out_frames_ && chunks_ == 0) {
        throw FileError(concat("every frame of ", quote(recording_.info().name),
                               " would span an overflow; use a smaller `fft_size` or a lower "
                               "`sample_rate`"));
    }
    return {next_frame_start_, 0};
}

void ChunkReader::read_file(Chunk& chunk, std::span<std::byte> buffer, ThreadPool* pool) {
    // No later chunk has the samples of this one's hops.
    const std::size_t own = chunk.frames * setup_.hop;
    const std::size_t samples = setup_.framing.span_of(chunk.frames);
    chunk.in_place = lent_.empty() ? nullptr : lent_.data() + chunk.first_sample * stride_;
    const std::byte* const data = lent_.empty() ? buffer.data() : chunk.in_place;
    // Each piece is looked at while it is still in the cache.
    const std::size_t piece = divide_up(512 * kibibyte, stride_);
    for_ranges(pool, samples, piece, [&](std::size_t first, std::size_t last) {
        for (; first < last; first += piece) {
            const std::size_t count = std::min(piece, last - first);
            if (lent_.empty()) {
                recording_.read(chunk.first_sample + first,
                                buffer.subspan(first * stride_, count * stride_));
            }
            levels_.look_at(
                {data + first * stride_, std::min(count, own - std::min(own, first)) * stride_});
        }
    });
}

std::size_t ChunkReader::fill(std::span<std::byte> bytes) {
    constexpr std::chrono::milliseconds patience{50};
    std::size_t filled = 0;
    while (filled < bytes.size() && !ended_) {
        const std::optional<std::size_t> count =
            prefetcher_ ? prefetcher_->read_next(bytes.subspan(filled), patience)
                        : recording_.read_next(bytes.subspan(filled), patience);
        if (!count) {
            stop();
        }
        filled += count.value_or(0);
        bytes_read_ += count.value_or(0);
        report();
    }
    return filled;
}

void ChunkReader::report() {
    if (progress_ && !progress_(samples_read())) {
        ended_ = true;
    }
}

void ChunkReader::keep_time() {
    using Seconds = std::chrono::duration<double>;
    constexpr Seconds longest_nap{0.05};
    while (replay_start_ && !ended_) {
        const Seconds due{static_cast<double>(samples_read()) / setup_.options.sample_rate.value()};
        const Seconds early = due - (std::chrono::steady_clock::now() - *replay_start_);
        if (early.count() <= 0) {
            return;
        }
        std::this_thread::sleep_for(std::min(early, longest_nap));
        report();
    }
}

void ChunkReader::catch_up() {
    const bool may_skip = prefetcher_ && !ended_ && !has_just_skipped_ && !carries_a_frame();
    const std::size_t backlog = may_skip ? prefetcher_->backlog() : 0;
    if (backlog < StreamPrefetcher::backlog_limit) {
        return;
    }
    const std::uint64_t arrived = std::min((bytes_read_ + backlog) / stride_, capture_end_);
    const std::uint64_t start =
        next_frame_start_ + (arrived - next_frame_start_) / setup_.hop * setup_.hop;
    if (start * stride_ > bytes_read_) {
        prefetcher_->skip(start * stride_ - bytes_read_);
        dropped_ += start - samples_read();
        next_frame_start_ = start;
        bytes_read_ = start * stride_;
        carried_.clear();
        has_just_skipped_ = true;
    }
}

void ChunkReader::stop() {
    ended_ = true;
}

}  // namespace twiddle::detail
