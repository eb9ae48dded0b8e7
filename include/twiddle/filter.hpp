#pragma once

/// @file
/// A streaming FIR filter.

#include <complex>
#include <cstddef>
#include <memory>
#include <ranges>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `Filter`.
struct FilterOptions {
    static constexpr std::size_t max_taps = std::size_t{1} << 20;
    static constexpr std::size_t max_fft_size = std::size_t{1} << 24;

    /// The format of the input. Integers are scaled so that full scale is 1.
    Format format = Format::cf32;
    Corrections corrections{};  ///< Corrections to how `format` is read.
    /// The FFT size for overlap-save: at least 2, and at least the number of taps. Zero chooses
    /// about four times the number of taps, which is the fastest. A smaller size holds back fewer
    /// outputs.
    std::size_t fft_size = 0;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
};

/// A streaming FIR filter, computed by overlap-save in single precision. Output n is the sum over k
/// of `taps[k] * x[n - k]`, where the samples x are zero before the stream starts. The output is
/// real if the taps and the samples are both real, and is otherwise complex. A NaN spoils every
/// output of the blocks that it touches.
///
///     tw::Filter filter{device, taps};
///     const std::size_t most = samples.size() + filter.block_size();
///     const auto out = device.allocate<std::complex<float>>({most});
///     const std::size_t count = filter.push(samples, out);
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. Calls
/// that queue work also throw `StateError` while the CUDA stream is being captured into a graph. On
/// a GPU, calls return before the work is done.
class Filter {
public:
    /// Makes a filter from a range of real or complex taps. Throws `ArgumentError` for an invalid
    /// option, or if the taps are empty, too many or not all finite.
    template <std::ranges::input_range Taps>
    Filter(const Device& device, const Taps& taps, const FilterOptions& options = {})
        : Filter(device, {std::ranges::begin(taps), std::ranges::end(taps)},
                 std::is_arithmetic_v<std::ranges::range_value_t<Taps>>, options) {}
    Filter(const Filter&) = delete;
    Filter& operator=(const Filter&) = delete;
    Filter(Filter&& other) noexcept;
    Filter& operator=(Filter&& other) noexcept;
    ~Filter();

    /// Returns true if the output is `float`, and false if it is `std::complex<float>`.
    [[nodiscard]] bool is_real() const;
    /// Returns the number of outputs in a block. Outputs come in whole blocks, so a push of n
    /// samples writes fewer than `n + block_size()`, and a flush writes fewer than `block_size()`.
    [[nodiscard]] std::size_t block_size() const;

    /// Adds a piece of the stream, and returns the number of outputs written to the start of
    /// `output`. The piece may have any length, and may end inside a sample. The outputs do not
    /// depend on how the stream is divided into pieces. Throws `ArgumentError`, and consumes
    /// nothing, if a view has the wrong type, if the views overlap or if the output is too short.
    template <SampleElement T, FloatSample Out>
    std::size_t push(const View<T>& samples, const View<Out>& output) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(),
                    output.region());
    }

    /// Writes the outputs that are held back, and returns their number. Every sample so far has
    /// then had its output. The stream may continue afterwards.
    template <FloatSample Out>
    std::size_t flush(const View<Out>& output) {
        return flush(output.region());
    }

    /// Discards all samples, so that the next push starts a new stream.
    void reset();

private:
    Filter(const Device& device, const std::vector<std::complex<double>>& taps, bool has_real_taps,
           const FilterOptions& options);
    std::size_t push(const detail::Region& samples, detail::ElementKind kind,
                     const detail::Region& output);
    std::size_t flush(const detail::Region& output);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
