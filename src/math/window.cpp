#include "twiddle/window.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/text.hpp"
#include "math/roots.hpp"
#include "math/sinc.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;

/// The window a0 - a1 cos x + a2 cos 2x - ..., with x from 0 to 2 pi.
struct CosineSum {
    std::string_view name;
    std::array<double, 5> weights;
};

// In the order of Window::Kind.
constexpr auto cosine_sums = std::to_array<CosineSum>({
    {"rect", {1}},
    {"hann", {0.5, 0.5}},
    {"hamming", {0.54, 0.46}},
    {"blackman", {0.42, 0.5, 0.08}},
    {"blackman-harris", {0.35875, 0.48829, 0.14128, 0.01168}},
    {"flattop", {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368}},
});

constexpr std::string_view kaiser_prefix = "kaiser:";

void check_beta(double beta) {
    constexpr double largest = 100;
    if (std::isnan(beta) || beta < 0 || beta > largest) {
        throw ArgumentError(concat("Kaiser's beta must be from 0 to ", largest, ", not ", beta));
    }
}

double bessel_i0(double x) {
    double sum = 0;
    double term = 1;
    for (double k = 1; sum + term != sum; ++k) {
        sum += term;
        term *= x * x / (4 * k * k);
    }
    return sum;
}

/// Its value where the phase x across the window has this cosine.
double cosine_sum(const CosineSum& window, double cosine) {
    // Each (-1)^k cos kx follows from the two before it.
    const double first = -cosine;
    double previous = first;
    double current = 1;
    double sum = 0;
    for (const double weight : window.weights) {
        sum += weight * current;
        previous = std::exchange(current, 2 * first * current - previous);
    }
    return sum;
}

}  // namespace

Window parse_window(std::string_view name) {
    const std::string lower = detail::lower_case(name);
    const auto* const found = std::ranges::find(cosine_sums, lower, &CosineSum::name);
    if (found != cosine_sums.end()) {
        return {static_cast<Window::Kind>(found - cosine_sums.begin())};
    }
    if (lower.starts_with(kaiser_prefix)) {
        if (const auto beta = detail::to_number<double>(name.substr(kaiser_prefix.size()))) {
            check_beta(*beta);
            return {Window::Kind::kaiser, *beta};
        }
    }
    throw ArgumentError(concat("unknown window ", detail::quote(name),
                               "; use rect, hann, hamming, blackman, blackman-harris, flattop or "
                               "kaiser:BETA"));
}

std::string to_string(const Window& window) {
    if (window.kind == Window::Kind::kaiser) {
        return concat(kaiser_prefix, window.beta);
    }
    return std::string{cosine_sums.at(static_cast<std::size_t>(window.kind)).name};
}

std::vector<double> window_coefficients(const Window& window, std::size_t size) {
    check_beta(window.beta);
    const double kaiser_peak = bessel_i0(window.beta);
    const detail::Roots roots{std::max<std::size_t>(size, 1)};
    std::vector<double> values(size, 1.0);
    for (std::size_t index = 0; size > 1 && index <= size / 2; ++index) {
        const double position = static_cast<double>(index) / static_cast<double>(size);
        values[index] =
            window.kind == Window::Kind::kaiser
                ? bessel_i0(2 * window.beta * std::sqrt(position * (1 - position))) / kaiser_peak
                : cosine_sum(cosine_sums.at(static_cast<std::size_t>(window.kind)),
                             roots.quick(index).real());
        values[(size - index) % size] = values[index];
    }
    return values;
}

std::vector<double> detail::windowed_sinc(const Window& window, std::size_t size, double cutoff) {
    std::vector<double> values = window_coefficients(window, size);
    for (std::size_t index = 0; index < size; ++index) {
        const double angle = std::numbers::pi * cutoff *
                             (2 * static_cast<double>(index) - static_cast<double>(size));
        values[index] *= angle == 0 ? 1 : std::sin(angle) / angle;
    }
    return values;
}

}  // namespace twiddle
