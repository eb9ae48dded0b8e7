// Takes one band out of a stream of samples, at any rate.
#pragma once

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

struct TunerOptions {
    // The limits of the ratio between the two rates.
    static constexpr double max_decimation = 1 << 20;
    static constexpr double max_interpolation = 1 << 12;

    Format format = Format::cf32;  ///< of the input; integers are scaled so that full scale is 1
    Corrections corrections{};
    double sample_rate = 1;  ///< in hertz, as are the other frequencies
    double center = 0;       ///< the frequency that the input's zero stands for
    /// It must lie within the input: half the rate to each side of the centre or, for real samples,
    /// above it. Without a band the tuner only resamples, and keeps 1 / 1.1 of the lower rate.
    std::optional<Band> band{};
    /// At least 1.1 times the band. By default it is the lowest whole division of the input's rate
    /// that is at least 1.25 times the band, or else the input's rate.
    std::optional<double> output_rate{};
    /// Your own low-pass filter at the input's rate, for after the mixer, with at most 2^20 taps.
    /// Tap (size - 1) / 2 is its middle. If the output rate is a whole division of the input's, it
    /// is the only filter. Otherwise the tuner's own filters follow it.
    std::vector<std::complex<double>> taps{};
    /// The index that the first sample has in a longer stream. The oscillator's phase is zero at
    /// the index 0.
    std::uint64_t first_sample = 0;
    /// So many samples come before the time of output 0, only to fill the filters. It is at most
    /// their `reach()`.
    std::size_t run_in = 0;
    CudaStream stream = nullptr;

    /// Whether a Tuner would give floats rather than complex floats.
    [[nodiscard]] bool gives_real() const;
    /// The rate that a Tuner would give. Throws ArgumentError if none can be made with these
    /// options.
    [[nodiscard]] double checked_output_rate() const;
    /// How many samples to each side of its time an output depends on. It throws in the same way.
    [[nodiscard]] std::size_t reach() const;
};

/// Moves the middle of a band to zero frequency, filters, and resamples, in single precision. The
/// band is flat to 0.1 dB. Whatever could alias into it is 80 dB down, and so is all that lies over
/// a quarter of its width beyond an edge. A real cosine of amplitude 1 becomes a tone of 1 / 2.
///
/// Output m is at the time m / output_rate after the first sample past the run-in. Samples outside
/// the stream count as zeros, and a NaN spoils the whole blocks that it touches.
///
/// It serves one thread at a time, and throws StateError if calls overlap or if its stream is being
/// captured into a CUDA graph. On a GPU its calls return before the work is done.
class Tuner {
public:
    /// Throws ArgumentError for a wrong option.
    Tuner(const Device& device, const TunerOptions& options);
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;
    Tuner(Tuner&& other) noexcept;
    Tuner& operator=(Tuner&& other) noexcept;
    ~Tuner();

    /// Whether it gives floats rather than complex floats. It does for real samples with no band
    /// and no complex taps.
    [[nodiscard]] bool is_real() const;
    [[nodiscard]] double output_rate() const;
    /// What a push of so many samples and then a flush would write together.
    [[nodiscard]] std::size_t max_outputs(std::size_t samples) const;

    /// Takes a piece of any length, which may end inside a sample. It writes the outputs that the
    /// piece completes to the start of `output`, and returns their number. Throws ArgumentError,
    /// and takes nothing, if a view has the wrong type, if the views overlap or if the output is
    /// shorter than `max_outputs`.
    template <SampleElement T, FloatSample Out>
    std::size_t push(const View<T>& samples, const View<Out>& output) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    output.region());
    }

    /// Ends the stream: it writes the other outputs that lie before the end of the last sample's
    /// time, returns their number, and resets.
    template <FloatSample Out>
    std::size_t flush(const View<Out>& output) {
        return flush(output.region());
    }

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
