#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/thread_pool.hpp"
#include "jobs/spectrum/level_watch.hpp"
#include "jobs/spectrum/stream_prefetcher.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::detail {

/// Deals a recording out to threads in chunks of whole frames. Neighbouring chunks share the
/// samples by which their frames overlap. A file's chunks are read in parallel, and a stream's in
/// turn. Frames that would span an overflow are left out, so the others stay on whole hops.
class ChunkReader {
public:
    using Progress = std::function<bool(std::uint64_t samples)>;

    /// If it `lends`, samples that lie in memory already are not copied.
    ChunkReader(Recording& recording, const SpectrumSetup& setup, const Progress& progress,
                bool is_live, bool lends);

    // These may be called only while no thread is reading.

    /// Moves on to the samples of a capture from `first` to `end`. Only a file's may leave a gap.
    void start_capture(std::uint64_t first, std::uint64_t end);
    /// Holds back the frames that start at this sample or later.
    void pause_at(std::uint64_t sample) { pause_ = sample; }
    [[nodiscard]] std::uint64_t next_frame_start() const { return next_frame_start_; }
    /// Whether a `read` has found that the capture has no more frames.
    [[nodiscard]] bool is_capture_done() const { return has_ended() || next_frame_start_ < pause_; }
    [[nodiscard]] bool has_ended() const { return ended_ && !carries_a_frame(); }
    [[nodiscard]] std::uint64_t samples_read() const { return bytes_read_ / stride_; }
    /// The bytes of a last sample that a stream left unfinished.
    [[nodiscard]] std::size_t partial_bytes() const { return bytes_read_ % stride_; }
    [[nodiscard]] const LevelWatch& levels() const { return levels_; }
    /// How many samples of a live stream were passed over.
    [[nodiscard]] std::uint64_t dropped() const { return dropped_; }
    /// Those among the samples that have been read.
    [[nodiscard]] std::vector<Overflow> overflows() const {
        return recording_.overflows_in(samples_read());
    }
    [[nodiscard]] std::vector<std::string> stream_warnings() const {
        return recording_.stream_warnings(samples_read());
    }

    struct Chunk {
        std::uint64_t first_sample;
        std::uint64_t frames;                 ///< zero at a pause or at the capture's end
        const std::byte* in_place = nullptr;  ///< if they are lent, and so not in the buffer
        std::uint64_t number = 0;             ///< among the chunks that have frames, in time order
    };
    /// Fills the buffer with as many frames as fit, of all channels. Threads may call it at once.
    /// A pool shares the reading of a large chunk.
    Chunk read(std::span<std::byte> buffer, ThreadPool* pool);

    /// Ends the reading for all threads.
    void stop();

private:
    /// How many samples the next chunk should have, if a buffer has so many bytes.
    [[nodiscard]] std::uint64_t samples_wanted(std::size_t bytes) const;
    /// What was read past an overflow may hold many.
    [[nodiscard]] bool carries_a_frame() const {
        return carried_.size() / stride_ >= setup_.framing.size;
    }
    Chunk read_stream(std::span<std::byte> buffer);
    /// Reads the stream into the span until it is full or the stream ends, and returns the count.
    std::size_t fill(std::span<std::byte> bytes);
    void report();
    /// Waits until the clock has come to the samples that have been read from a live file.
    void keep_time();
    /// Drops whole hops of a live stream that has got too far ahead.
    void catch_up();
    /// Reads the chunk into the buffer, or lends it.
    void read_file(Chunk& chunk, std::span<std::byte> buffer, ThreadPool* pool);

    Recording& recording_;
    const SpectrumSetup& setup_;
    const Progress& progress_;
    std::size_t stride_;
    std::span<const std::byte> lent_;  // all the samples, or none
    std::optional<StreamPrefetcher> prefetcher_;
    std::optional<std::chrono::steady_clock::time_point> replay_start_;
    LevelWatch levels_;
    std::atomic<bool> ended_ = false;  // not under the lock, which a stalled stream holds

    std::mutex mutex_;  // guards all below
    std::uint64_t next_frame_start_ = 0;
    std::uint64_t capture_end_ = 0;
    std::uint64_t pause_ = 0;
    std::uint64_t bytes_read_ = 0;
    std::uint64_t dropped_ = 0;
    std::uint64_t chunks_ = 0;
    bool has_left_out_frames_ = false;
    std::vector<std::byte> carried_;  // what a stream has given from the next frame's start on
    bool has_just_skipped_ = false;   // so that some frames are read, however far behind it is
};

}  // namespace twiddle::detail
