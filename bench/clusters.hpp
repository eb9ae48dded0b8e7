// The particles whose power spectrum is timed.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "twiddle/particles.hpp"

namespace twiddle::bench {

/// Positions in a unit box, as n x 3 and in no order. As in a simulation at redshift 0, half of the
/// particles lie in halos, of which the nth has a mass of 1 / n and an overdensity of 200.
inline std::vector<float> clustered_positions(std::size_t count) {
    constexpr std::size_t halos = 10'000;
    std::mt19937 random{1};
    std::uniform_real_distribution<double> uniform;
    std::vector<Vector3> centers(halos);
    std::ranges::generate(
        centers, [&] { return Vector3{uniform(random), uniform(random), uniform(random)}; });
    const Particles shape = make_halo(count);
    std::vector<float> positions;
    for (const Vector3& offset : shape.positions) {
        const bool is_in_halo = uniform(random) < 0.5;
        const double rank = std::floor(std::pow(halos, uniform(random)));
        const double mass = 0.5 * std::log1p(1 / rank) / std::log(halos);
        const double scale_radius = std::cbrt(mass / (200 * 4.19)) / 10;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double place = is_in_halo ? centers[static_cast<std::size_t>(rank)][axis] +
                                                  scale_radius * offset[axis]
                                            : uniform(random);
            positions.push_back(static_cast<float>(place - std::floor(place)));
        }
    }
    return positions;
}

}  // namespace twiddle::bench
