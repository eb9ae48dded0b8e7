#pragma once

/// @file
/// Upsampling, FIR filtering and downsampling in one step, over whole arrays.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of an `Upfirdn`.
struct UpfirdnOptions {
    static constexpr std::size_t max_taps = std::size_t{1} << 24;
    /// The limit on `up` and `down`.
    static constexpr std::size_t max_factor = std::size_t{1} << 24;

    Format format = Format::cf32;  ///< The format of the input: rf32, cf32, rf64 or cf64.
    std::size_t up = 1;            ///< The upsampling factor.
    std::size_t down = 1;          ///< The downsampling factor.
    /// The index of the first filter output to keep, at the upsampled rate.
    std::uint64_t first = 0;
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
};

/// Upsamples, filters and downsamples each row of an array, in the precision of the samples. It can
/// compute any part of a convolution, or resample by a rational factor. Output i of a row is the
/// sum over k of `taps[k] * u[first + i * down - k]`, where u is the row with `up - 1` zeros after
/// each sample, and zeros beyond both ends.
///
/// Overlap-save can be used for single-precision samples and at most 2^20 taps, if `up` is 1 and
/// `down` is at most 256 with no prime factor over 7. A NaN then spoils every output of the blocks
/// that it touches. In all other cases the sums are computed directly, and the taps must be real.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. On a
/// GPU, `run` returns before the work is done.
class Upfirdn {
public:
    /// Makes the filter from a range of real or complex taps. Throws `ArgumentError` for an invalid
    /// option, or if the taps are empty, too many or not all finite.
    template <std::ranges::input_range Taps>
    Upfirdn(const Device& device, const Taps& taps, const UpfirdnOptions& options = {})
        : Upfirdn(device, {std::ranges::begin(taps), std::ranges::end(taps)},
                  std::is_arithmetic_v<std::ranges::range_value_t<Taps>>, options) {}
    Upfirdn(const Upfirdn&) = delete;
    Upfirdn& operator=(const Upfirdn&) = delete;
    Upfirdn(Upfirdn&& other) noexcept;
    Upfirdn& operator=(Upfirdn&& other) noexcept;
    ~Upfirdn();

    /// Returns the format of the output. It has the precision of the samples, and is complex if the
    /// samples or the taps are.
    [[nodiscard]] Format output_format() const;

    /// Fills an output of shape `[..., m]`, for any m, from samples of shape `[..., n]`. Throws
    /// `ArgumentError`, and writes nothing, if a view has the wrong type or device, if the views
    /// overlap, or if they have different numbers of rows.
    template <SampleElement T, SampleElement Out>
        requires(!std::is_const_v<Out>)
    void run(const View<T>& samples, const View<Out>& output) {
        run(samples.region(), detail::element_kind<std::remove_const_t<T>>(), output.region(),
            detail::element_kind<Out>());
    }

private:
    Upfirdn(const Device& device, std::vector<std::complex<double>> taps, bool has_real_taps,
            const UpfirdnOptions& options);
    void run(const detail::Region& samples, detail::ElementKind kind, const detail::Region& output,
             detail::ElementKind output_kind);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
