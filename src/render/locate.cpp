#include "twiddle/locate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "render/geometry.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using render::dot;

/// A sphere in a space that may be periodic. With no radius it is all of space.
struct Ball {
    /// From the centre to the nearest copy of a position.
    [[nodiscard]] Vector3 offset(const Vector3& position) const {
        Vector3 result{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            result[axis] = position[axis] - center[axis];
            result[axis] -= box ? (*box)[axis] * std::floor(result[axis] / (*box)[axis] + 0.5) : 0;
        }
        return result;
    }

    /// Calls `visit(index, offset)` for each particle inside that has mass.
    template <class Visit>
    void for_each(const Particles& particles, const Visit& visit) const {
        for (std::size_t index = 0; index < particles.size(); ++index) {
            const Vector3 from_center = offset(particles.positions[index]);
            if (particles.masses.at(index) > 0 &&
                dot(from_center, from_center) <= radius * radius) {
                visit(index, from_center);
            }
        }
    }

    Vector3 center{};
    std::optional<Vector3> box{};
    double radius = HUGE_VAL;
};

/// The mass-weighted mean of `quantity(index, offset)`, a vector, over all shares of a ball.
template <class Quantity>
Vector3 mean_in(const Ball& ball, const Particles& particles, const Share& share,
                const Quantity& quantity) {
    std::vector<double> own(4);
    ball.for_each(particles, [&](std::size_t index, const Vector3& offset) {
        const Vector3 value = quantity(index, offset);
        for (std::size_t part = 0; part < 4; ++part) {
            own[part] += particles.masses[index] * (part < 3 ? value[part] : 1);
        }
    });
    std::array<double, 4> sums{};
    const std::vector<double> all = share.all(own);
    for (std::size_t index = 0; index < all.size(); ++index) {
        sums.at(index % 4) += all[index];
    }
    if (sums[3] == 0) {
        throw ArgumentError(std::isinf(ball.radius)
                                ? "the particles have no mass, and so no centre"
                                : "no mass is in view; check `center` and `width`");
    }
    return {sums[0] / sums[3], sums[1] / sums[3], sums[2] / sums[3]};
}

Vector3 center_of(const Ball& ball, const Particles& particles, const Share& share) {
    const Vector3 mean =
        mean_in(ball, particles, share, [](std::size_t, const Vector3& offset) { return offset; });
    return {ball.center[0] + mean[0], ball.center[1] + mean[1], ball.center[2] + mean[2]};
}

/// From 0 to 1. It depends on the position alone, so a sample does not depend on the shares.
double lot_of(const Vector3& position) {
    std::uint64_t hash = 0;
    for (const double coordinate : position) {
        hash = (hash ^ std::bit_cast<std::uint64_t>(coordinate)) + 0x9E3779B97F4A7C15U;
        hash = (hash ^ hash >> 32) * 0xBF58476D1CE4E5B9U;
        hash = (hash ^ hash >> 32) * 0x94D049BB133111EBU;
    }
    return static_cast<double>(hash >> 11) * 0x1p-53;
}

/// This fraction of the particles in a ball, from all shares.
Particles sample_of(const Ball& ball, const Particles& particles, double fraction,
                    const Share& share) {
    std::vector<double> numbers;
    ball.for_each(particles, [&](std::size_t index, const Vector3& /*offset*/) {
        if (const auto& [x, y, z] = particles.positions[index]; lot_of({x, y, z}) < fraction) {
            numbers.insert(numbers.end(), {x, y, z, particles.masses[index]});
        }
    });
    numbers = share.all(numbers);
    Particles sample;
    for (std::size_t first = 0; first < numbers.size(); first += 4) {
        sample.positions.push_back({numbers[first], numbers[first + 1], numbers[first + 2]});
        sample.masses.push_back(numbers[first + 3]);
    }
    return sample;
}

/// Twice the ball that holds the neighbours of the densest particle of a sample.
Ball around_densest(const Particles& sample, NeighborOptions options) {
    options.among = {};
    const std::vector<double> radii = neighbor_radii(sample.positions, options);
    // Weighing every particle's neighbours would take long. So the candidates are the particles
    // that would be densest if all masses were equal, or if their neighbours were as heavy as they
    // are.
    constexpr std::size_t candidates = 96;
    Ball best{sample.positions.front(), options.box, 0};
    double least_spacing = HUGE_VAL;
    for (const bool is_by_mass : {false, true}) {
        std::vector<std::pair<double, std::size_t>> ranks;
        for (std::size_t index = 0; index < radii.size(); ++index) {
            ranks.emplace_back(radii[index] / std::cbrt(is_by_mass ? sample.masses[index] : 1),
                               index);
        }
        std::ranges::sort(ranks);
        for (const auto& rank : std::span{ranks}.first(std::min(candidates, ranks.size()))) {
            const Ball ball{sample.positions[rank.second], options.box,
                            radii[rank.second] * (1 - 1e-9)};
            double mass = 0;
            ball.for_each(sample,
                          [&](std::size_t index, const Vector3&) { mass += sample.masses[index]; });
            if (const double spacing = ball.radius / std::cbrt(mass); spacing < least_spacing) {
                least_spacing = spacing;
                best = {ball.center, ball.box, 2 * ball.radius};
            }
        }
    }
    return best;
}

}  // namespace

Vector3 center_of_mass(const Particles& particles, const std::optional<Vector3>& box,
                       const Share& share) {
    const Vector3 plain = center_of({}, particles, share);
    if (!box) {
        return plain;
    }
    // Each axis is a circle, on which the mean direction tells which copies belong together.
    const auto mean_of = [&](double (*function)(double)) {
        return mean_in({plain}, particles, share, [&](std::size_t, Vector3 offset) {
            for (std::size_t axis = 0; axis < 3; ++axis) {
                offset[axis] = function(2 * std::numbers::pi * offset[axis] / (*box)[axis]);
            }
            return offset;
        });
    };
    const Vector3 sines = mean_of(std::sin);
    const Vector3 cosines = mean_of(std::cos);
    Ball ball{plain, box};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        ball.center[axis] +=
            std::atan2(sines[axis], cosines[axis]) / (2 * std::numbers::pi) * (*box)[axis];
    }
    return center_of(ball, particles, share);
}

Vector3 densest_point(const Particles& particles, const NeighborOptions& options,
                      const Share& share) {
    constexpr double most_searched = 1 << 17;
    constexpr int most_rounds = 4;
    constexpr int shifts = 8;
    Ball ball{center_of({}, particles, share), options.box};
    Particles sample;
    for (int round = 0; round < most_rounds && ball.radius > 0; ++round) {
        double count = 0;
        ball.for_each(particles, [&](std::size_t, const Vector3&) { ++count; });
        const double fraction = most_searched / share.sum(count);
        sample = sample_of(ball, particles, fraction, share);
        ball = sample.size() != 0 ? around_densest(sample, options) : ball;
        if (fraction >= 1) {
            break;
        }
    }
    // One particle's density is noisy, so the ball then climbs to the centre of the mass in it.
    for (int shift = 0; shift < shifts && ball.radius > 0 && sample.size() != 0; ++shift) {
        ball.center = center_of(ball, sample, {});
    }
    return ball.center;
}

Motion motion_in_view(const Particles& particles, const Camera& camera, const Share& share) {
    if (share.any(particles.velocities.size() != particles.size())) {
        throw ArgumentError(
            "the particles have no velocities, which `face_on`, `edge_on` and `rest_frame` need");
    }
    const Ball ball{camera.center, camera.box, std::min(camera.width, camera.height()) / 2};
    const Vector3 velocity =
        mean_in(ball, particles, share,
                [&](std::size_t index, const Vector3&) { return particles.velocities[index]; });
    const Vector3 spin =
        mean_in(ball, particles, share, [&](std::size_t index, const Vector3& offset) {
            const Vector3& own = particles.velocities[index];
            return render::cross(
                offset, {own[0] - velocity[0], own[1] - velocity[1], own[2] - velocity[2]});
        });
    const double scale =
        mean_in(ball, particles, share, [&](std::size_t index, const Vector3& offset) {
            const Vector3& own = particles.velocities[index];
            return Vector3{std::sqrt(dot(offset, offset)) * std::sqrt(dot(own, own))};
        })[0];
    constexpr double rounding = 1e-7;
    return {velocity, std::hypot(spin[0], spin[1], spin[2]) > rounding * scale ? spin : Vector3{}};
}

}  // namespace twiddle
