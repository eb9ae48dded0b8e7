#pragma once

/// @file
/// Window functions for spectra and short-time Fourier transforms.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace twiddle {

/// A periodic window, equal to that of `scipy.signal.get_window`. The default is Hann.
struct Window {
    /// The family of a window. Only `kaiser` uses `beta`.
    enum class Kind : std::uint8_t {
        rect,
        hann,
        hamming,
        blackman,
        blackman_harris,
        flattop,
        kaiser
    };

    Kind kind = Kind::hann;
    double beta = 0;  ///< The Kaiser window's parameter, from 0 to 100.

    bool operator==(const Window&) const = default;
};

/// Parses "rect", "hann", "hamming", "blackman", "blackman-harris", "flattop" or "kaiser:BETA".
/// Throws `ArgumentError` for any other name, or a beta that is out of range.
Window parse_window(std::string_view name);
/// Returns the name that `parse_window` accepts, such as "kaiser:8".
std::string to_string(const Window& window);

/// Returns the `size` coefficients of a window, not normalised by their sum. Throws `ArgumentError`
/// if `beta` is out of range.
std::vector<double> window_coefficients(const Window& window, std::size_t size);

}  // namespace twiddle
