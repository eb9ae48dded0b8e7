// Upsampling, an FIR filter and downsampling in one, over whole arrays.
#pragma once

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

struct UpfirdnOptions {
    static constexpr std::size_t max_taps = std::size_t{1} << 24;
    static constexpr std::size_t max_factor = std::size_t{1} << 24;

    Format format = Format::cf32;  ///< rf32, cf32, rf64 or cf64
    std::size_t up = 1;
    std::size_t down = 1;
    std::uint64_t first = 0;  ///< the filter's output that is kept first, at the upsampled rate
    CudaStream stream = nullptr;
};

/// Output i of a row is the sum over k of taps[k] times u[first + i * down - k]. Here u is that row
/// with up - 1 zeros after each sample, and with zeros beyond both its ends. So it gives any part
/// of a convolution, or a rational resampling, and it computes in the precision of the samples.
///
/// It can use overlap-save for floats and at most 2^20 taps, if `up` is 1 and `down` is at most 256
/// with no prime factor over 7. A NaN then spoils the whole blocks that it touches. Otherwise it
/// sums in time, and the taps must be real.
///
/// It serves one thread at a time, and throws StateError if calls overlap. On a GPU `run` returns
/// before the work is done.
class Upfirdn {
public:
    /// The taps are real or complex numbers. Throws ArgumentError for a wrong option, and if there
    /// are no taps, too many, or some that are not finite.
    template <std::ranges::input_range Taps>
    Upfirdn(const Device& device, const Taps& taps, const UpfirdnOptions& options = {})
        : Upfirdn(device, {std::ranges::begin(taps), std::ranges::end(taps)},
                  std::is_arithmetic_v<std::ranges::range_value_t<Taps>>, options) {}
    Upfirdn(const Upfirdn&) = delete;
    Upfirdn& operator=(const Upfirdn&) = delete;
    Upfirdn(Upfirdn&& other) noexcept;
    Upfirdn& operator=(Upfirdn&& other) noexcept;
    ~Upfirdn();

    /// It has the samples' precision, and is complex if they or the taps are.
    [[nodiscard]] Format output_format() const;

    /// From samples of shape [..., n] it fills an output of shape [..., m], for any m. Throws
    /// ArgumentError, and writes nothing, if a view has the wrong type or device, if the views
    /// overlap, or if their numbers of rows differ.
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
