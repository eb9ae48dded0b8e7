// A recording's span, as a stream at a whole division of its rate.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "jobs/signal/channel_feed.hpp"
#include "jobs/signal/sample_sink.hpp"
#include "jobs/spectrum/level_watch.hpp"
#include "twiddle/spectrum.hpp"
#include "twiddle/tuner.hpp"

namespace twiddle::detail {

/// Whether a capture at this centre has all of the span.
bool holds_span(const RecordingInfo& info, std::optional<double> center, const Band& span);

/// A run is the samples between two retunes or overflows. The stream leaves out the filters'
/// transients at both ends of each run, and the captures that do not hold the span.
class TunedStream final : public SampleStream {
public:
    /// The recording must have a sample rate, and outlive the stream.
    TunedStream(const Device& device, Recording& recording, const Band& span,
                std::size_t decimation, const SpectrumOptions& options);

    [[nodiscard]] RecordingInfo info() const;
    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds timeout) override;
    [[nodiscard]] std::vector<Overflow> overflows(std::size_t first) const override;

    /// The input's sample at the time of one that it has given. Any thread may call it.
    [[nodiscard]] std::uint64_t input_sample(std::uint64_t sample) const;
    /// The input's samples that a transient takes.
    [[nodiscard]] std::uint64_t transient() const { return margin_ * decimation_; }
    // Of the input.
    [[nodiscard]] std::uint64_t samples_read() const { return position_; }
    [[nodiscard]] const LevelWatch& levels() const { return levels_; }

private:
    using Sample = std::complex<float>;

    /// Reads and tunes about enough for so many samples of each channel.
    void read_input(std::size_t wanted, std::chrono::milliseconds timeout);
    /// Tunes whole samples, up to the next retune or overflow, and returns their number.
    std::size_t take(std::span<const std::byte> samples);
    void begin_run(double center);
    /// Appends what the tuners give for these samples or, for none, what they still hold.
    void tune(std::span<const std::byte> samples);
    void end_run();
    /// The last samples of each channel, which would be a transient if the run ended now.
    [[nodiscard]] std::size_t held_back() const;

    Device device_;
    std::pair<Recording&, Corrections> stored_;
    const RecordingInfo& input_;
    std::size_t decimation_;
    TunerOptions options_;
    std::size_t margin_;  // the tuned samples of a transient
    LevelWatch levels_;
    jobs::ChannelFeed feed_;
    jobs::Outputs<Sample> outputs_;
    std::vector<Tuner> tuners_;  // one for each channel, at the centre of `options_`
    bool is_running_ = false;
    bool has_ended_ = false;

    std::vector<std::byte> piece_;  // it starts with the part of a sample that came last time
    std::size_t held_ = 0;
    std::atomic<std::uint64_t> position_ = 0;
    std::uint64_t in_run_ = 0;   // what each tuner has given since the run began
    std::uint64_t kept_ = 0;     // the samples of each channel so far
    std::vector<Sample> ready_;  // interleaved
    std::size_t given_ = 0;      // bytes of those

    mutable std::mutex mutex_;                       // guards all below
    std::map<std::uint64_t, std::uint64_t> starts_;  // of each run, here and in the input
    std::vector<Overflow> overflows_;
};

}  // namespace twiddle::detail
