// A polyphase filter bank, which splits a stream of samples into equal channels.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

struct ChannelizerOptions {
    static constexpr std::size_t max_channels = std::size_t{1} << 20;
    static constexpr std::size_t max_taps = 64;
    static constexpr std::size_t max_prototype = std::size_t{1} << 24;

    Format format = Format::cf32;  ///< of the input; integers are scaled so that full scale is 1
    Corrections corrections{};
    std::size_t into = 2;  ///< the number of channels
    /// With 1 a channel's rate is the spacing of the channels. With 2 it is twice that, and `into`
    /// must be even.
    std::size_t oversample = 1;
    /// The default prototype's length, as a multiple of `into`. That prototype is a sinc under a
    /// Kaiser window with a beta of 8.96. It is 6 dB down at half the spacing or, if oversampled,
    /// at three quarters. Around there it falls from flat to -80 dB within 5.7 / taps of the
    /// spacing.
    std::size_t taps = 16;
    /// Your own low-pass filter at the input's rate. Tap (size - 1) / 2 is its middle.
    std::vector<double> prototype{};
    /// The channels to write, in this order. If it is empty, all are written.
    std::vector<std::size_t> pick{};
    /// The index that the first sample has in a longer stream. Each channel's oscillator has the
    /// phase zero at the index 0.
    std::uint64_t first_sample = 0;
    CudaStream stream = nullptr;

    /// The input's samples for each one of a channel's.
    [[nodiscard]] std::size_t decimation() const { return into / oversample; }
    /// The number of channels that are written, and the one at a place among them.
    [[nodiscard]] std::size_t picked() const { return pick.empty() ? into : pick.size(); }
    [[nodiscard]] std::size_t channel_at(std::size_t place) const {
        return pick.empty() ? place : pick.at(place);
    }
    /// How far a channel's centre is from the input's, in the unit of the sample rate. Channels are
    /// in the order of an FFT's bins, so the later half have negative frequencies.
    [[nodiscard]] double frequency_of(std::size_t channel, double sample_rate = 1) const;

    /// Throws ArgumentError if a Channelizer cannot be made with these options.
    void validate() const;
    /// The filter that is used, whether it is yours or the default. It throws as `validate` does.
    [[nodiscard]] std::vector<double> prototype_taps() const;
};

/// Channel k is the input with the frequency k / into moved to zero, filtered by the prototype and
/// decimated, in single precision. Row m of the output has each channel's sample at the time of the
/// input's sample m * decimation. Samples outside the stream count as zeros.
///
/// It serves one thread at a time, and throws StateError if calls overlap or if its stream is being
/// captured into a CUDA graph. On a GPU its calls return before the work is done.
class Channelizer {
public:
    /// Throws ArgumentError for a wrong option.
    Channelizer(const Device& device, const ChannelizerOptions& options);
    Channelizer(const Channelizer&) = delete;
    Channelizer& operator=(const Channelizer&) = delete;
    Channelizer(Channelizer&& other) noexcept;
    Channelizer& operator=(Channelizer&& other) noexcept;
    ~Channelizer();

    /// What a push of so many samples and then a flush would write together.
    [[nodiscard]] std::size_t max_rows(std::size_t samples) const;

    /// Takes a piece of any length, which may end inside a sample. It writes the rows that the
    /// piece completes to the start of `rows`, each of `picked()` values, and returns their number.
    /// Throws ArgumentError, and takes nothing, if a view has the wrong type, if the views overlap
    /// or if the output is too short.
    template <SampleElement T>
    std::size_t push(const View<T>& samples, const View<std::complex<float>>& rows) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    rows.region());
    }
    /// Ends the stream: it writes the other rows whose time is that of a sample, returns their
    /// number, and resets.
    std::size_t flush(const View<std::complex<float>>& rows) { return flush(rows.region()); }
    /// Forgets all samples.
    void reset();

private:
    std::size_t push(const detail::Region& samples, detail::ElementKind kind,
                     const detail::Region& output);
    std::size_t flush(const detail::Region& output);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
