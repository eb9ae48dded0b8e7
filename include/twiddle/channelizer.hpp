#pragma once

/// @file
/// A polyphase filter bank, which splits a stream of samples into equally spaced channels.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `Channelizer`.
struct ChannelizerOptions {
    static constexpr std::size_t max_channels = std::size_t{1} << 20;  ///< The limit on `into`.
    static constexpr std::size_t max_taps = 64;                        ///< The limit on `taps`.
    /// The limit on the length of the prototype filter.
    static constexpr std::size_t max_prototype = std::size_t{1} << 24;

    /// The format of the input. Integers are scaled so that full scale is 1.
    Format format = Format::cf32;
    Corrections corrections{};  ///< Corrections to how `format` is read.
    std::size_t into = 2;       ///< The number of channels, at least 2.
    /// The ratio of a channel's sample rate to the channel spacing: 1 or 2. With 2, `into` must be
    /// even.
    std::size_t oversample = 1;
    /// The length of the default prototype filter, as a multiple of `into`. That filter is a sinc
    /// under a Kaiser window with a beta of 8.96. It is 6 dB down at half the channel spacing or,
    /// if oversampled, at three quarters of the spacing. Its transition from flat to -80 dB is at
    /// most `5.7 / taps` of the spacing wide.
    std::size_t taps = 16;
    /// Your own low-pass prototype filter, at the input's rate. Tap `(size - 1) / 2` is taken as
    /// its middle.
    std::vector<double> filter{};
    /// The channels to write, in this order. If it is empty, all channels are written.
    std::vector<std::size_t> pick{};
    /// The index of the first sample within a longer stream. Each channel's oscillator has zero
    /// phase at index 0.
    std::uint64_t first_sample = 0;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.

    /// Returns the number of input samples for each sample of a channel.
    [[nodiscard]] std::size_t decimation() const { return into / oversample; }
    /// Returns the number of channels that are written.
    [[nodiscard]] std::size_t picked() const { return pick.empty() ? into : pick.size(); }
    /// Returns the channel that is written to column `place` of the output.
    [[nodiscard]] std::size_t channel_at(std::size_t place) const {
        return pick.empty() ? place : pick.at(place);
    }
    /// Returns the offset of a channel's centre from the input's centre, in the unit of
    /// `sample_rate`. Channels are in the order of an FFT's bins, so the upper half have negative
    /// frequencies.
    [[nodiscard]] double frequency_of(std::size_t channel, double sample_rate = 1) const;

    /// Throws `ArgumentError` if a `Channelizer` cannot be made with these options.
    void validate() const;
    /// Returns the prototype filter in use: `filter`, or else the default. Throws as `validate`
    /// does.
    [[nodiscard]] std::vector<double> prototype_taps() const;
};

/// Splits a stream of samples into equally spaced channels, in single precision. Channel k is the
/// input with the frequency `k / into` (in cycles per sample) shifted to zero, filtered by the
/// prototype and decimated. Row m of the output holds every channel's sample at the time of input
/// sample `m * decimation()`. Samples outside the stream count as zeros.
///
///     tw::Channelizer bank{device, {.into = 64}};
///     const auto rows = device.allocate<std::complex<float>>({bank.max_rows(samples.size()), 64});
///     const std::size_t count = bank.push(samples, rows);
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Calls
/// that queue work also throw `StateError` while the CUDA stream is being captured into a graph. On
/// a GPU, calls return before the work is done.
class Channelizer {
public:
    /// Throws `ArgumentError` for an invalid option.
    Channelizer(const Device& device, const ChannelizerOptions& options);
    Channelizer(const Channelizer&) = delete;
    Channelizer& operator=(const Channelizer&) = delete;
    Channelizer(Channelizer&& other) noexcept;
    Channelizer& operator=(Channelizer&& other) noexcept;
    ~Channelizer();

    /// Returns the total number of rows that pushing `samples` more samples and then flushing would
    /// write.
    [[nodiscard]] std::size_t max_rows(std::size_t samples) const;

    /// Adds a piece of the stream, and returns the number of rows that it completes. The piece may
    /// have any length, and may end inside a sample. The rows are written to the start of `rows`,
    /// each with `ChannelizerOptions::picked()` values. Throws `ArgumentError`, and consumes
    /// nothing, if a view has the wrong type, if the views overlap or if the output is too short.
    template <SampleElement T>
    std::size_t push(const View<T>& samples, const View<std::complex<float>>& rows) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    rows.region());
    }
    /// Ends the stream: writes the remaining rows, up to the time of the last sample, and returns
    /// their number. The channelizer is then reset.
    std::size_t flush(const View<std::complex<float>>& rows) { return flush(rows.region()); }
    /// Discards all samples, so that the next push starts a new stream.
    void reset();

private:
    std::size_t push(const detail::Region& samples, detail::ElementKind kind,
                     const detail::Region& output);
    std::size_t flush(const detail::Region& output);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
