#pragma once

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

enum class TraceSet : std::uint8_t {
    all,  ///< max, mean and min
    max,  ///< max-hold alone, which is faster
};

struct SpectrumOptions {
    static constexpr std::size_t min_fft_size = 2;
    static constexpr std::size_t max_fft_size = std::size_t{1} << 24;
    static constexpr std::size_t max_taps = 64;

    Format format = Format::cf32;
    std::size_t fft_size = 1024;
    Window window{};
    double overlap = 0.5;  ///< the share of a frame that the next repeats, from 0 to under 1
    Scale scale = Scale::power;
    TraceSet traces = TraceSet::all;
    std::optional<double> sample_rate{};  ///< without it, frequencies are in cycles per sample
    double center = 0;                    ///< hertz; it has no effect without a sample rate
    double calibration = 0;               ///< decibels to add to every level: the dBm of full scale
    bool detrend = false;                 ///< takes each frame's mean off it, before the window
    CudaStream stream = nullptr;
    Corrections corrections{};  ///< to the format; they cost no pass over the samples
    /// Interleaved sample by sample, each with a spectrum of its own. Their number times the FFT
    /// size is at most `max_fft_size`.
    std::size_t channels = 1;
    /// With more than 1, the transform has a polyphase filter bank's front, and far less leakage.
    /// A frame is then so many times `fft_size` samples, under the window times a sinc, and its
    /// blocks are added up. The hop is unchanged. It times the size and the channels is at most
    /// `max_fft_size`.
    std::size_t taps = 1;

    /// The samples that one frame takes.
    [[nodiscard]] std::size_t frame_samples() const { return taps * fft_size; }
    /// Samples from the start of one frame to the start of the next.
    [[nodiscard]] std::size_t hop() const;
    /// Throws ArgumentError if a Spectrum cannot be made with these options.
    void validate() const;
};

/// Max-hold, mean and min of the power in every frame of a stream of samples.
///
/// It serves one thread at a time, and throws StateError if calls overlap. It counts frames on
/// the host, so push and reset throw StateError if its stream is being captured into a CUDA graph.
class Spectrum {
public:
    Spectrum(const Device& device, const SpectrumOptions& options,
             const ProductOptions& products = {});
    Spectrum(const Spectrum&) = delete;
    Spectrum& operator=(const Spectrum&) = delete;
    Spectrum(Spectrum&& other) noexcept;
    Spectrum& operator=(Spectrum&& other) noexcept;
    ~Spectrum();

    /// Adds host samples, which may be reused as soon as the call returns. A piece may end
    /// anywhere, even inside a sample: the remainder carries over to the next push.
    template <std::ranges::contiguous_range Samples>
        requires SampleElement<std::ranges::range_value_t<Samples>>
    void push(const Samples& samples) {
        push_host(std::as_bytes(std::span{samples}),
                  detail::element_kind<std::ranges::range_value_t<Samples>>());
    }

    /// Adds samples that are on this device already. On a GPU it returns before the work is done.
    template <SampleElement T>
    void push(const View<T>& samples) {
        push_device(samples.region(), detail::element_kind<std::remove_const_t<T>>());
    }

    /// The traces of all the frames so far, of the first channel. It waits for them, and changes
    /// nothing.
    [[nodiscard]] Traces traces();
    /// The same for the products that it was made with.
    [[nodiscard]] Products products();

    // These take a channel, counted from 0, and throw ArgumentError if there is no such one.

    [[nodiscard]] Traces traces_of(std::size_t channel);
    [[nodiscard]] Products products_of(std::size_t channel);
    /// The traces, the times of their maxima and the waterfall, as floats. For long frames or a
    /// waterfall it takes a small part of the time of the calls above.
    [[nodiscard]] Levels levels(std::size_t channel = 0);

    /// Forgets all frames and the remainder.
    void reset();

    /// Adds the frames of `other`, which may be on another device but must measure the same thing.
    /// This one must have no products, since the frames would have no place in its time.
    void merge(Spectrum& other);

    [[nodiscard]] const SpectrumOptions& options() const;

private:
    void push_host(std::span<const std::byte> bytes, detail::ElementKind kind);
    void push_device(const detail::Region& region, detail::ElementKind kind);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
