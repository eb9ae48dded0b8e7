#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace twiddle {

/// A periodic window, equal to that of scipy.signal.get_window.
struct Window {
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
    double beta = 0;  ///< Kaiser's parameter, from 0 to 100

    bool operator==(const Window&) const = default;
};

/// From rect, hann, hamming, blackman, blackman-harris, flattop or kaiser:BETA.
Window parse_window(std::string_view name);
std::string to_string(const Window& window);

std::vector<double> window_coefficients(const Window& window, std::size_t size);

}  // namespace twiddle
