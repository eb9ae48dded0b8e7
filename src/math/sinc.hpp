#pragma once

#include <cstddef>
#include <vector>

#include "twiddle/window.hpp"

namespace twiddle::detail {

/// A periodic window times a sinc whose middle is at size / 2. As a filter it passes frequencies up
/// to the `cutoff`, in cycles per sample.
std::vector<double> windowed_sinc(const Window& window, std::size_t size, double cutoff);

/// The weights of a spectrum's frame, which has `fft_size` samples for each tap.
inline std::vector<double> frame_weights(const Window& window, std::size_t fft_size,
                                         std::size_t taps) {
    return taps == 1 ? window_coefficients(window, fft_size)
                     : windowed_sinc(window, taps * fft_size, 0.5 / static_cast<double>(fft_size));
}

}  // namespace twiddle::detail
