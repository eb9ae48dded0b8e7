#pragma once

/// @file
/// A streaming spectrum analyser, with max-hold, mean and min traces.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/levels.hpp"
#include "twiddle/measure.hpp"
#include "twiddle/products.hpp"
#include "twiddle/traces.hpp"
#include "twiddle/view.hpp"
#include "twiddle/window.hpp"

namespace twiddle {

/// Which traces a spectrum computes.
enum class TraceSet : std::uint8_t {
    all,  ///< Max, mean and min.
    max,  ///< Max-hold only, which is faster.
};

/// The options of a `Spectrum`.
struct SpectrumOptions {
    static constexpr std::size_t min_fft_size = 2;
    static constexpr std::size_t max_fft_size = std::size_t{1} << 24;
    static constexpr std::size_t max_taps = 64;

    Format format = Format::cf32;  ///< The format of the input.
    std::size_t fft_size = 1024;
    Window window{};
    /// The fraction of `fft_size` by which frames overlap: at least 0, and less than 1.
    double overlap = 0.5;
    Scale scale = Scale::power;
    TraceSet traces = TraceSet::all;
    /// In hertz. If it is unset, frequencies are in cycles per sample.
    std::optional<double> sample_rate{};
    double center = 0;  ///< The centre frequency in hertz. It has no effect without a sample rate.
    double calibration = 0;  ///< Decibels to add to every level, such as the dBm of full scale.
    bool detrend = false;    ///< Subtracts each frame's mean, before the window.
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
    /// Corrections to how `format` is read. They need no extra pass over the samples.
    Corrections corrections{};
    /// The number of channels, which are interleaved sample by sample. Each gets its own spectrum.
    /// `channels * fft_size` must not exceed `max_fft_size`.
    std::size_t channels = 1;
    /// The taps per bin of a polyphase filter bank, which leaks far less than a plain window. With
    /// more than 1, a frame is `taps * fft_size` samples. It is multiplied by the window times a
    /// sinc, and its blocks of `fft_size` are added together before the FFT. The hop does not
    /// change. `taps * fft_size * channels` must not exceed `max_fft_size`.
    std::size_t taps = 1;

    /// Returns the number of samples in one frame.
    [[nodiscard]] std::size_t frame_samples() const { return taps * fft_size; }
    /// Returns the number of samples from the start of one frame to the start of the next.
    [[nodiscard]] std::size_t hop() const;
    /// Throws `ArgumentError` if a `Spectrum` cannot be made with these options.
    void validate() const;
};

/// Accumulates the max-hold, mean and min power of every frame of a stream of samples.
///
///     tw::Spectrum spectrum{device, {.format = tw::Format::ci16, .sample_rate = 1e6}};
///     spectrum.push(block);  // a std::vector<std::int16_t> of I and Q; push any number of them
///     const std::vector<tw::Peak> peaks = tw::find_peaks(spectrum.traces());
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Frames
/// are counted on the host, so `push` and `reset` throw `StateError` while the CUDA stream is being
/// captured into a graph.
class Spectrum {
public:
    /// Throws `ArgumentError` for an invalid option.
    Spectrum(const Device& device, const SpectrumOptions& options,
             const ProductOptions& products = {});
    Spectrum(const Spectrum&) = delete;
    Spectrum& operator=(const Spectrum&) = delete;
    Spectrum(Spectrum&& other) noexcept;
    Spectrum& operator=(Spectrum&& other) noexcept;
    ~Spectrum();

    /// Adds samples from host memory, which may be reused as soon as the call returns. A piece may
    /// end anywhere, even inside a sample: the remainder carries over to the next push. Throws
    /// `ArgumentError` if the element type does not match the format.
    template <std::ranges::contiguous_range Samples>
        requires SampleElement<std::ranges::range_value_t<Samples>>
    void push(const Samples& samples) {
        push_host(std::as_bytes(std::span{samples}),
                  detail::element_kind<std::ranges::range_value_t<Samples>>());
    }

    /// Adds samples that are already on this device. On a GPU the call returns before the work is
    /// done. Throws `ArgumentError` if the view has the wrong type or device.
    template <SampleElement T>
    void push(const View<T>& samples) {
        push_device(samples.region(), detail::element_kind<std::remove_const_t<T>>());
    }

    /// Waits for all the frames so far, and returns the first channel's traces. More samples may be
    /// pushed afterwards.
    [[nodiscard]] Traces traces();
    /// Waits for all the frames so far, and returns the first channel's products.
    [[nodiscard]] Products products();

    /// Returns the traces of a channel, counted from 0. Throws `ArgumentError` if there is no such
    /// channel.
    [[nodiscard]] Traces traces_of(std::size_t channel);
    /// Returns the products of a channel, counted from 0. Throws `ArgumentError` if there is no
    /// such channel.
    [[nodiscard]] Products products_of(std::size_t channel);
    /// Returns a channel's traces, the times of their maxima and its waterfall, with levels as
    /// floats. For long frames or a waterfall, this is much faster than `traces_of` and
    /// `products_of`. Throws `ArgumentError` if there is no such channel.
    [[nodiscard]] Levels levels(std::size_t channel = 0);

    /// Discards all frames, and any samples that were carried over.
    void reset();

    /// Adds the frames of `other`, which may be on another device. Throws `ArgumentError` if this
    /// spectrum has products, since the other's frames have no place on its time axis. It also
    /// throws unless both have the same FFT size, taps, window, detrending, set of traces,
    /// channels, sample rate, centre and kind of sample (real or complex).
    void merge(Spectrum& other);

    [[nodiscard]] const SpectrumOptions& options() const;

private:
    void push_host(std::span<const std::byte> bytes, detail::ElementKind kind);
    void push_device(const detail::Region& region, detail::ElementKind kind);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
