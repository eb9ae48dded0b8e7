#pragma once

/// @file
/// A digital down-converter, which takes one band out of a stream of samples at any output rate.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/measure.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `Tuner`.
struct TunerOptions {
    /// The limit on the input rate over the output rate.
    static constexpr double max_decimation = 1 << 20;
    /// The limit on the output rate over the input rate.
    static constexpr double max_interpolation = 1 << 12;

    /// The format of the input. Integers are scaled so that full scale is 1.
    Format format = Format::cf32;
    Corrections corrections{};  ///< Corrections to how `format` is read.
    double sample_rate = 1;     ///< The input's sample rate, in hertz.
    double center = 0;          ///< The input's centre frequency, in hertz.
    /// The band to keep, in hertz. It must lie within half the sample rate of `center` and, for
    /// real samples, above `center`. With no band the tuner only resamples, and keeps a bandwidth
    /// of the lower of the two rates divided by 1.1.
    std::optional<Band> band{};
    /// The output's sample rate in hertz, at least 1.1 times the band's width. By default it is the
    /// input's rate divided by the largest whole number that leaves at least 1.25 times that width,
    /// or else the input's rate itself.
    std::optional<double> output_rate{};
    /// Your own low-pass filter, which runs after the mixer at the input's rate. It has at most
    /// 2^20 taps, and tap `(size - 1) / 2` is taken as its middle. If the input's rate is a whole
    /// multiple of the output rate, it is the only filter. Otherwise the tuner's own filters follow
    /// it.
    std::vector<std::complex<double>> filter{};
    /// The index of the first sample within a longer stream. The oscillator has zero phase at
    /// index 0.
    std::uint64_t first_sample = 0;
    /// The number of samples at the start that only fill the filters, before the time of output 0.
    /// It must not exceed `reach()`.
    std::size_t warmup_samples = 0;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.

    /// Returns true if a `Tuner` with these options would write `float` rather than
    /// `std::complex<float>`.
    [[nodiscard]] bool has_real_output() const;
    /// Returns the output rate of a `Tuner` with these options, in hertz. Throws `ArgumentError` if
    /// the options are invalid.
    [[nodiscard]] double checked_output_rate() const;
    /// Returns the number of input samples on each side of an output's time that affect that
    /// output. Throws `ArgumentError` if the options are invalid.
    [[nodiscard]] std::size_t reach() const;
};

/// Shifts the middle of a band to zero frequency, filters and resamples, in single precision. The
/// band is flat to 0.1 dB. Anything that could alias into the band is 80 dB down, and so is
/// anything more than a quarter of its width beyond an edge. A real cosine of amplitude 1 becomes a
/// complex tone of amplitude 1/2.
///
///     tw::Tuner tuner{device, {.sample_rate = 1e6, .band = tw::Band{280e3, 320e3}}};
///     const auto out = device.allocate<std::complex<float>>({tuner.max_outputs(samples.size())});
///     const std::size_t count = tuner.push(samples, out);
///
/// Output m lies `m / output_rate()` seconds after the first sample that follows the run-in.
/// Samples outside the stream count as zeros. A NaN spoils every output of the blocks that it
/// touches.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Calls
/// that queue work also throw `StateError` while the CUDA stream is being captured into a graph. On
/// a GPU, calls return before the work is done.
class Tuner {
public:
    /// Throws `ArgumentError` for an invalid option.
    Tuner(const Device& device, const TunerOptions& options);
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;
    Tuner(Tuner&& other) noexcept;
    Tuner& operator=(Tuner&& other) noexcept;
    ~Tuner();

    /// Returns true if the output is `float` rather than `std::complex<float>`. That is the case
    /// for real samples with no band and no complex taps.
    [[nodiscard]] bool is_real() const;
    /// Returns the output's sample rate, in hertz.
    [[nodiscard]] double output_rate() const;
    /// Returns the total number of outputs that pushing `samples` more samples and then flushing
    /// would write.
    [[nodiscard]] std::size_t max_outputs(std::size_t samples) const;

    /// Adds a piece of the stream, and returns the number of outputs written to the start of
    /// `output`. The piece may have any length, and may end inside a sample. Throws
    /// `ArgumentError`, and consumes nothing, if a view has the wrong type, if the views overlap or
    /// if the output is shorter than `max_outputs` for this piece.
    template <SampleElement T, FloatSample Out>
    std::size_t push(const View<T>& samples, const View<Out>& output) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    output.region());
    }

    /// Ends the stream: writes the remaining outputs, up to the end of the last sample's period,
    /// and returns their number. The tuner is then reset.
    template <FloatSample Out>
    std::size_t flush(const View<Out>& output) {
        return flush(output.region());
    }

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
