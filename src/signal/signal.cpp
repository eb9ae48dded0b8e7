#include "twiddle/signal.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using Value = std::complex<double>;

/// A tone's phase is worked out afresh this often, and advanced by multiplication in between.
constexpr std::size_t run_length = 256;

Value turn(long double cycles) {
    return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(cycles - std::floor(cycles)));
}

void add_tone(const Tone& tone, std::uint64_t first, std::span<Value> run) {
    const std::uint64_t start = std::max(first, tone.first_sample);
    const std::uint64_t elapsed = start - tone.first_sample;
    if (start - first >= run.size() || elapsed >= tone.samples) {
        return;
    }
    const auto time = static_cast<long double>(elapsed);
    Value value = tone.amplitude * turn((tone.frequency + tone.sweep * time / 2) * time);
    Value step = turn(tone.frequency + tone.sweep * (time + 0.5L));
    const Value bend = turn(tone.sweep);
    run = run.subspan(start - first);
    for (Value& sample : run.first(std::min(run.size(), tone.samples - elapsed))) {
        sample += value;
        value *= step;
        step *= bend;
    }
}

/// Two independent standard normal numbers, by Box and Muller's method.
Value gaussian_pair(std::uint64_t seed, std::uint64_t index) {
    constexpr double unit = 0x1p-64;
    const auto bits = r123::Philox2x64{}({{index, 0}}, {{seed}});
    const double radius = std::sqrt(-2 * std::log((static_cast<double>(bits[0]) + 0.5) * unit));
    return std::polar(radius, 2 * std::numbers::pi * static_cast<double>(bits[1]) * unit);
}

}  // namespace

std::size_t generate(const Signal& signal, const Format& format, std::uint64_t first_sample,
                     std::span<std::byte> stored) {
    const std::size_t sample_bytes = format.sample_bytes();
    if (stored.size() % sample_bytes != 0) {
        throw ArgumentError(detail::concat(stored.size(), " bytes are not a whole number of ",
                                           to_string(format), " samples"));
    }
    const double deviation = format.is_complex ? signal.noise / std::numbers::sqrt2 : signal.noise;
    std::size_t clipped = 0;
    std::vector<double> components;
    for (std::uint64_t index = first_sample; !stored.empty();) {
        std::array<Value, run_length> values{};
        const std::span run =
            std::span{values}.first(std::min(run_length, stored.size() / sample_bytes));
        for (const Tone& tone : signal.tones) {
            add_tone(tone, index, run);
        }
        components.clear();
        for (Value value : run) {
            value += deviation != 0 ? deviation * gaussian_pair(signal.seed, index) : 0;
            ++index;
            components.push_back(value.real());
            if (format.is_complex) {
                components.push_back(value.imag());
            }
        }
        clipped += encode_samples(format, components, stored.first(run.size() * sample_bytes));
        stored = stored.subspan(run.size() * sample_bytes);
    }
    return clipped;
}

}  // namespace twiddle
