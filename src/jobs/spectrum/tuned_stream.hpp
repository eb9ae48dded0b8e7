// A recording's span, as a stream at a whole division of its rate.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "jobs/signal/channel_feed.hpp"
#include "jobs/signal/sample_sink.hpp"
#include "jobs/spectrum/level_watch.hpp"
#include "twiddle/spectrum.hpp"
#include "twiddle/tuner.hpp"

namespace twiddle::detail {

/// Whether a capture at this centre has all of the span.
bool holds_span(const RecordingInfo& info, std::optional<double> center, const Band& span);

/// Its sample n is at the time of the input's sample n * decimation. The filters start again at
/// each retune and overflow. A capture that does not hold the span gives zeros, and has no centre.
class TunedStream final : public SampleStream {
public:
    /// The recording must have a sample rate, and outlive the stream.
    TunedStream(const Device& device, Recording& recording, const Band& span,
                std::size_t decimation, const SpectrumOptions& options);

    [[nodiscard]] RecordingInfo info() const;
    std::optional<std::size_t> read_next(std::span<std::byte> bytes,
                                         std::chrono::milliseconds timeout) override;
    [[nodiscard]] std::vector<Overflow> overflows(std::size_t first) const override;

    // Of the input.
    [[nodiscard]] std::uint64_t samples_read() const { return position_; }
    [[nodiscard]] const LevelWatch& levels() const { return levels_; }

private:
    using Sample = std::complex<float>;

    /// Tunes whole samples, up to the next retune or overflow, and returns their number.
    std::size_t take(std::span<const std::byte> samples);
    /// Appends what the tuners give for these samples or, for none, what they still hold.
    void tune(std::span<const std::byte> samples);
    void end_run();

    Device device_;
    std::pair<Recording&, Corrections> stored_;
    const RecordingInfo& input_;
    std::size_t decimation_;
    TunerOptions options_;
    LevelWatch levels_;
    jobs::ChannelFeed feed_;
    jobs::Outputs<Sample> outputs_;
    std::vector<Tuner> tuners_;  // one for each channel, at the centre of `options_`
    bool is_running_ = false;
    bool has_ended_ = false;

    std::vector<std::byte> piece_;  // it starts with the part of a sample that came last time
    std::size_t held_ = 0;
    std::atomic<std::uint64_t> position_ = 0;
    std::uint64_t made_ = 0;     // samples of each channel
    std::vector<Sample> ready_;  // interleaved
    std::size_t given_ = 0;      // bytes of those
};

}  // namespace twiddle::detail
