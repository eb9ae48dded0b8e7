// The real-space splat that the renderer's peers share: a table of the projected cubic kernel,
// sampled at the middle of each pixel that a particle covers.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "harness.hpp"
#include "twiddle/detail/complex.hpp"
#include "twiddle/render.hpp"

namespace twiddle::bench {

/// It holds nine tenths of the test halo's mass, and has particles in every pixel.
inline constexpr Camera halo_view{.width = 24, .columns = 1024, .rows = 1024};

/// In pixels from the image's corner.
struct alignas(16) FlatParticle {
    float x;
    float y;
    float radius;
    float mass;
};

/// The peers are spared the projection.
inline std::vector<FlatParticle> flatten(const Particles& particles, const Camera& camera) {
    std::vector<FlatParticle> flat;
    for (std::size_t index = 0; index < particles.size(); ++index) {
        const auto pixels = [&](double length) {
            return static_cast<float>(length / camera.pixel());
        };
        const Vector3& at = particles.positions[index];
        flat.push_back({pixels(at[0] + camera.width / 2), pixels(at[1] + camera.width / 2),
                        pixels(particles.radii[index]),
                        static_cast<float>(particles.masses[index])});
    }
    return flat;
}

inline constexpr int splat_steps = 1024;

/// By the square of the distance, so that a pixel needs no root.
inline std::vector<float> splat_table() {
    constexpr int depths = 200;
    std::vector<float> table;
    for (int step = 0; step <= splat_steps; ++step) {
        double sum = 0;
        for (int depth = 0; depth < depths; ++depth) {
            const double r =
                std::sqrt((step + 0.5) / splat_steps + std::pow((depth + 0.5) / depths, 2));
            sum += std::pow(std::max(1 - r, 0.0), 3) - 4 * std::pow(std::max(0.5 - r, 0.0), 3);
        }
        table.push_back(static_cast<float>(sum * 32 / (std::numbers::pi * depths)));
    }
    return table;
}

/// Calls `add(pixel, mass)`. A particle under a pixel across is widened to one.
template <class Add>
TWIDDLE_INLINE void splat(FlatParticle particle, const float* table, const Add& add) {
    constexpr int side = 1024;
    const float radius = particle.radius > 1 ? particle.radius : 1;
    const float scale = 1 / (radius * radius);
    const auto first = [](float edge) {
        return edge > 0 ? static_cast<int>(std::ceil(edge - 0.5F)) : 0;
    };
    const auto end = [](float edge) {
        return edge < side ? static_cast<int>(std::ceil(edge - 0.5F)) : side;
    };
    for (int y = first(particle.y - radius); y < end(particle.y + radius); ++y) {
        const float dy = static_cast<float>(y) + 0.5F - particle.y;
        const float half = std::sqrt(std::fabs(radius * radius - dy * dy));
        const int last = end(particle.x + half);
        for (int x = first(particle.x - half); x < last; ++x) {
            const float dx = static_cast<float>(x) + 0.5F - particle.x;
            add(y * side + x,
                particle.mass * scale *
                    table[static_cast<int>((dx * dx + dy * dy) * scale * splat_steps)]);
        }
    }
}

/// A splat is rough in the cusp, so they are compared by the median pixel.
inline void require_same_image(const std::vector<double>& ours, const std::vector<float>& masses) {
    std::vector<double> errors;
    for (std::size_t index = 0; index < ours.size(); ++index) {
        errors.push_back(
            std::abs(masses[index] / std::pow(halo_view.pixel(), 2) / ours[index] - 1));
    }
    require_agreement(percentile(errors, 0.5), 1e-3);
}

}  // namespace twiddle::bench
