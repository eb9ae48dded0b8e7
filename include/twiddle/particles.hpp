#pragma once

/// @file
/// Particles, as in smoothed particle hydrodynamics (SPH). Each is a mass that a smoothing kernel
/// spreads over a sphere.

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "twiddle/error.hpp"

namespace twiddle {

/// A position or a direction: x, y and z.
using Vector3 = std::array<double, 3>;

/// The smoothing kernel that spreads a particle's mass. A particle's radius is the distance at
/// which its kernel ends. For the Gaussian `exp(-r^2 / h^2)`, the radius is 3h.
enum class Kernel : std::uint8_t {
    cubic,
    quartic,
    quintic,
    wendland_c2,
    wendland_c4,
    wendland_c6,
    gaussian
};

/// Parses "cubic", "quartic", "quintic", "wendland-c2", "wendland-c4", "wendland-c6" or "gaussian".
/// Throws `ArgumentError` for an unknown name.
Kernel parse_kernel(std::string_view name);
/// Returns the name that `parse_kernel` accepts.
std::string_view to_string(Kernel kernel);

/// Returns a kernel's 3-D Fourier transform, at a frequency in cycles per radius. It is 1 at zero
/// frequency.
double kernel_transform(Kernel kernel, double cycles);

/// A set of particles in host memory. Each array has one entry for each particle.
struct Particles {
    static constexpr std::size_t max_count = std::size_t{1} << 30;

    std::vector<Vector3> positions{};
    std::vector<double> masses{};
    std::vector<double> radii{};        ///< Where each kernel ends. Zero makes a point.
    std::vector<double> values{};       ///< A quantity for weighted maps, or empty.
    std::vector<Vector3> velocities{};  ///< For a disc's axis and for velocity maps, or empty.

    [[nodiscard]] std::size_t size() const { return positions.size(); }
    /// Returns the total mass.
    [[nodiscard]] double mass() const;

    /// Throws `ArgumentError` if the arrays differ in length, a number is not finite or is beyond
    /// 1e150, or a mass or a radius is negative. The message names the first bad particle.
    void validate() const;
};

/// A callback that a long computation calls several times a second, from any thread. Throw from it
/// to cancel the computation.
using Checkpoint = std::function<void()>;

/// The options of a search for nearest neighbours.
struct NeighborOptions {
    /// The number of neighbours, from 1 to 1024, not counting the particle itself.
    std::size_t neighbors = 32;
    std::optional<Vector3> box{};  ///< The side lengths of a periodic box.
    unsigned threads = 0;          ///< Zero uses every core.
    Checkpoint checkpoint{};
    /// The full set of positions to search, if each process passes only its own part to
    /// `neighbor_radii`.
    std::span<const Vector3> among{};
};

/// Returns the distance from each position to its nth nearest neighbour, where n is
/// `options.neighbors`. If there are too few neighbours, the farthest is used. Throws
/// `ArgumentError` for an invalid option, or a position that is not finite.
std::vector<double> neighbor_radii(std::span<const Vector3> positions,
                                   const NeighborOptions& options = {});

/// Returns a test halo of `total` particles, or the `count` of them that start at index `first`.
/// The halo has a Hernquist profile with a scale radius of 1, cut off at a radius of 20, and a
/// total mass of 1. Each particle's radius would hold about 32 neighbours. Throws `ArgumentError`
/// unless `total` is from 1 to 2^30.
Particles make_halo(std::size_t total, std::uint64_t seed = 1, std::size_t first = 0,
                    std::size_t count = Particles::max_count);

}  // namespace twiddle
