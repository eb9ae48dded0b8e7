// Reads a recording in pieces, and gives each piece to the consumers whose samples it holds.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "jobs/signal/channel_feed.hpp"
#include "twiddle/extraction.hpp"

namespace twiddle::jobs {

/// The end of a stream, which is not known.
inline constexpr std::uint64_t no_end = UINT64_MAX;

/// Samples that lie within one capture. A consumer gets it in parts if it has overflows.
struct Run {
    std::uint64_t first;
    std::uint64_t end;
    std::optional<double> center;
    // So many at each end are only there to fill a filter.
    std::size_t warmup_samples = 0;
    std::size_t run_out = 0;
};

/// Those from `first` up to `end`, or to the end of the recording.
std::vector<Run> runs_of(const RecordingInfo& info, std::uint64_t first = 0,
                         std::uint64_t end = no_end);

/// The channels that a job takes. Throws ArgumentError if there is no such one or, unless the job
/// `takes_all`, if there are several and none is named.
std::vector<std::size_t> choose_channels(const RecordingInfo& info, const ReadingOptions& options,
                                         bool takes_all);

class Consumer {
public:
    explicit Consumer(std::vector<Run> its_runs) : runs(std::move(its_runs)) {}
    virtual ~Consumer() = default;

    /// After an overflow it is given the rest of the run.
    virtual void begin(const Run& run) = 0;
    /// Takes whole samples of all the recording's channels.
    virtual void take(std::span<const std::byte> samples) = 0;
    virtual void end_run() = 0;
    /// Follows the last run that it has begun, unless the reading of a file is stopped.
    virtual void close() = 0;

    const std::vector<Run> runs;  ///< in order, and at least one
};

class PieceReader {
public:
    /// If it `leaves_corrections`, it gives the samples as they are stored. Throws FileError if
    /// the recording is known to have none.
    PieceReader(const Device& device, Recording& recording, const ReadingOptions& options,
                bool leaves_corrections);

    [[nodiscard]] const Format& format() const { return stored_.first.info().format; }
    [[nodiscard]] const Corrections& corrections() const { return stored_.second; }
    [[nodiscard]] std::uint64_t samples_read() const { return read_; }
    [[nodiscard]] bool interrupted() const { return was_stopped_; }
    /// Gives a job's result the overflows that have been read, and the stream's warnings.
    template <class Result>
    void report_stream(Result& result) const {
        result.overflows = stored_.first.overflows_in(position_);
        for (std::string& text : stored_.first.stream_warnings(position_)) {
            result.warnings.push_back(std::move(text));
        }
    }

    /// Keeps each piece to so many samples. Call it before `feed`.
    void limit_pieces(std::size_t samples);
    /// Reads once through all their runs. They are in the order of their first samples. A stream
    /// can be fed only once.
    void feed(std::span<Consumer* const> consumers);
    void feed(Consumer& consumer) { feed(std::array{&consumer}); }

    /// One channel of some samples, until the next call.
    std::span<const std::byte> channel_of(std::span<const std::byte> samples, std::size_t channel) {
        return feed_.channel_of(samples, channel);
    }
    /// The same on the device.
    View<const std::byte> on_device(std::span<const std::byte> samples, std::size_t channel) {
        return feed_.on_device(samples, channel);
    }

private:
    /// Gives the samples from the position on, up to `end` at most, or none if there are no more.
    std::span<const std::byte> read(std::uint64_t end);
    /// The same, but it stops at an overflow.
    std::span<const std::byte> read_unbroken(std::uint64_t end);
    std::size_t read_stream(std::span<std::byte> buffer);
    bool goes_on();

    Device readers_;
    std::pair<Recording&, Corrections> stored_;
    const ReadingOptions& options_;
    std::size_t stride_;
    std::size_t piece_samples_;
    detail::Memory buffer_;
    std::span<const std::byte> unread_;  // of the buffer, from an overflow on
    std::vector<std::byte> partial_sample_;
    ChannelFeed feed_;
    std::uint64_t position_ = 0;
    std::uint64_t read_ = 0;
    bool was_stopped_ = false;
};

}  // namespace twiddle::jobs
