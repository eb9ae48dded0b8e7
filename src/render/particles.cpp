#include "twiddle/particles.hpp"

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

using detail::concat;

double Particles::mass() const {
    return static_cast<double>(std::accumulate(masses.begin(), masses.end(), 0.0L));
}

void Particles::validate() const {
    if (size() > max_count) {
        throw ArgumentError(concat(size(), " particles are too many; the most is 2^30"));
    }
    if (masses.size() != size() || radii.size() != size() ||
        (!values.empty() && values.size() != size())) {
        throw ArgumentError(concat("there are ", size(), " positions, but ", masses.size(),
                                   " masses, ", radii.size(), " radii and ", values.size(),
                                   " values"));
    }
    if (!velocities.empty() && velocities.size() != size()) {
        throw ArgumentError(
            concat("there are ", size(), " positions, but ", velocities.size(), " velocities"));
    }
    // Beyond it, squares of lengths and sums of masses could overflow.
    constexpr double largest = 1e150;
    for (std::size_t index = 0; index < size(); ++index) {
        const auto check = [&](const char* what, double number, double lowest) {
            if (number >= lowest && number <= largest) {
                return;
            }
            throw ArgumentError(concat("particle ", index, " has a ", what, " of ", number,
                                       number < 0 && lowest == 0
                                           ? "; it must not be negative"
                                           : "; it must be finite, and within 1e150"));
        };
        for (const double coordinate : positions[index]) {
            check("coordinate", coordinate, -largest);
        }
        for (const double part : velocities.empty() ? Vector3{} : velocities[index]) {
            check("velocity", part, -largest);
        }
        check("mass", masses[index], 0);
        check("radius", radii[index], 0);
        check("value", values.empty() ? 0 : values[index], -largest);
    }
}

Particles make_halo(std::size_t total, std::uint64_t seed, std::size_t first, std::size_t count) {
    if (total == 0 || total > Particles::max_count) {
        throw ArgumentError(concat("a halo has from 1 to 2^30 particles, not ", total));
    }
    constexpr double edge = 20;
    constexpr double neighbors = 32;
    // An endless halo has (r / (1 + r))^2 of its mass within r.
    constexpr double root_share = edge / (1 + edge);
    const double endless_count = static_cast<double>(total) / (root_share * root_share);

    Particles halo;
    count = std::min(count, total - std::min(first, total));
    halo.positions.resize(count);
    halo.radii.resize(count);
    halo.masses.assign(count, 1 / static_cast<double>(total));
    for (std::size_t index = 0; index < count; ++index) {
        const auto words = r123::Philox4x32{}(
            {{static_cast<std::uint32_t>(first + index), 0, 0, 0}},
            {{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}});
        const auto uniform = [&](unsigned which) { return (words[which] + 0.5) * 0x1p-32; };
        const double root = root_share * std::sqrt(uniform(0));
        const double r = root / (1 - root);
        const double height = 2 * uniform(1) - 1;
        const double across = r * std::sqrt(1 - height * height);
        const double angle = 2 * std::numbers::pi * uniform(2);
        halo.positions[index] = {across * std::cos(angle), across * std::sin(angle), r * height};
        // The density is 1 / (2 pi r (1 + r)^3). In the very middle a ball holds the cusp itself.
        halo.radii[index] = std::max((1 + r) * std::cbrt(1.5 * neighbors * r / endless_count),
                                     std::sqrt(neighbors / endless_count));
    }
    return halo;
}

}  // namespace twiddle
