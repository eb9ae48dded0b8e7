// The taps of FIR filters.
#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace twiddle::detail {

using Taps = std::vector<std::complex<double>>;

/// Throws ArgumentError unless there are from 1 to `most`, all finite.
void check_taps(const Taps& taps, std::size_t most);
[[nodiscard]] bool are_real(const Taps& taps);
[[nodiscard]] std::vector<double> real_parts(const Taps& taps);
/// Their FFT of this size, divided by the size.
[[nodiscard]] Taps frequency_response(Taps taps, std::size_t size);

/// How far a low-pass filter must reach to each side of its middle, in samples, if its response is
/// to fall by 90 dB within a `transition` of so many cycles per sample.
[[nodiscard]] std::size_t low_pass_reach(double transition);
/// A sinc under Kaiser's window for 90 dB, with 2 * reach + 1 taps that add up to `gain`. It is 6
/// dB down at the `cutoff`, in cycles per sample.
[[nodiscard]] Taps low_pass(double cutoff, std::size_t reach, double gain = 1);

}  // namespace twiddle::detail
