// The window that spreads a point over a grid, for a non-uniform FFT in two or three dimensions.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "twiddle/detail/complex.hpp"

namespace twiddle::render {

inline constexpr int max_window = 8;

TWIDDLE_INLINE double exponential(double power) {
    return std::exp(power);
}

/// For powers from -80 to 0. The host's is good to 3e-7 and, unlike its library's, can be
/// vectorised.
TWIDDLE_INLINE float exponential(float power) {
#ifdef __CUDA_ARCH__
    return std::exp(power);
#else
    const int twos = static_cast<int>(power * std::numbers::log2e_v<float> - 0.5F);
    // The logarithm of 2 in two parts, the first of which gives an exact product.
    const float rest =
        power - static_cast<float>(twos) * 0.693359375F + static_cast<float>(twos) * 2.1219444e-4F;
    const float tail = 1.0F / 6 + rest * (1.0F / 24 + rest * (1.0F / 120 + rest * (1.0F / 720)));
    const float series = 1 + rest * (1 + rest * (0.5F + rest * tail));
    return series * std::bit_cast<float>((127 + twos) << 23);
#endif
}

/// The "exponential of a semicircle", over some cells of a grid.
struct SpreadWindow {
    /// At a position from -1 to 1.
    template <class Real>
    [[nodiscard]] TWIDDLE_INLINE Real at(Real position) const {
        const Real height = 1 - position * position;
        return exponential(Real(sharpness) * Real(cells) *
                           (std::sqrt(height > 0 ? height : 0) - 1));
    }

    int cells;
    /// The exponent for each cell of the width. The default suits a grid that is twice as fine as
    /// its frequencies need.
    float sharpness = 2.3F;
};

/// A window's transform, by cycles per cell, which is 1 at zero.
class WindowTransform {
public:
    explicit WindowTransform(const SpreadWindow& window) : cells_(window.cells) {
        for (std::size_t node = 0; node < nodes; ++node) {
            heights_[node] = window.at(place(node));
            area_ += heights_[node];
        }
    }

    double operator()(double cycles) const {
        double sum = 0;
        for (std::size_t node = 0; node < nodes; ++node) {
            sum += heights_[node] * std::cos(std::numbers::pi * cycles * cells_ * place(node));
        }
        return sum / area_;
    }

private:
    static constexpr std::size_t nodes = 32;
    static double place(std::size_t node) { return (static_cast<double>(node) + 0.5) / nodes; }

    int cells_;
    std::array<double, nodes> heights_{};
    double area_ = 0;
};

/// The next of a few sizes in each octave that are quick to transform. There are few, so that views
/// share FFT plans. From 32 up, each is a multiple of 4.
inline int quick_size(double least) {
    for (int scale = 2;; scale *= 2) {
        for (const int size : {8, 9, 10, 12, 15}) {
            if (size * scale >= least) {
                return size * scale;
            }
        }
    }
}

}  // namespace twiddle::render
