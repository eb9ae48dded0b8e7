#include "dsp/fir.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/text.hpp"
#include "fft/engine.hpp"
#include "math/sinc.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

/// It is 10 dB more than is promised, since the images of a fractional step add up, and since
/// Kaiser's formulas are a few decibels out for short filters.
constexpr double attenuation = 90;

}  // namespace

void check_taps(const Taps& taps, std::size_t most) {
    if (taps.empty() || taps.size() > most) {
        throw ArgumentError(concat("a filter has from 1 to ", most, " taps, not ", taps.size()));
    }
    if (!std::ranges::all_of(taps, [](auto tap) { return std::isfinite(std::abs(tap)); })) {
        throw ArgumentError("the filter's taps hold a NaN or an infinity");
    }
}

bool are_real(const Taps& taps) {
    return std::ranges::all_of(taps, [](auto tap) { return tap.imag() == 0; });
}

std::vector<double> real_parts(const Taps& taps) {
    std::vector<double> parts(taps.size());
    std::ranges::transform(taps, parts.begin(), [](auto tap) { return tap.real(); });
    return parts;
}

Taps frequency_response(Taps taps, std::size_t size) {
    taps.resize(size);
    auto* const bytes = reinterpret_cast<std::byte*>(taps.data());
    make_cpu_fft({.shape = {size}, .is_double = true, .norm = Norm::forward}, nullptr)
        ->run({Direction::forward, bytes, bytes, 1});
    return taps;
}

std::size_t low_pass_reach(double transition) {
    constexpr double fewest = 6;
    const double order = (attenuation - 7.95) / (2.285 * 2 * std::numbers::pi * transition);
    return static_cast<std::size_t>(std::max(std::ceil(order / 2), fewest));
}

Taps low_pass(double cutoff, std::size_t reach, double gain) {
    const Window kaiser{Window::Kind::kaiser, 0.1102 * (attenuation - 8.7)};
    std::vector<double> weights = windowed_sinc(kaiser, 2 * reach, cutoff);
    weights.push_back(weights.front());
    const double scale = gain / std::accumulate(weights.begin(), weights.end(), 0.0);
    Taps taps(weights.size());
    std::ranges::transform(weights, taps.begin(), [=](double weight) { return weight * scale; });
    return taps;
}

}  // namespace twiddle::detail
