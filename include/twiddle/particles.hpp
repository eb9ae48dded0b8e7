// Particles, each a mass that a smoothing kernel spreads over a ball.
#pragma once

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

using Vector3 = std::array<double, 3>;

/// A particle's radius is where its kernel ends. For the Gaussian exp(-r^2 / h^2) it is 3h.
enum class Kernel : std::uint8_t {
    cubic,
    quartic,
    quintic,
    wendland_c2,
    wendland_c4,
    wendland_c6,
    gaussian
};

/// From cubic, quartic, quintic, wendland-c2, wendland-c4, wendland-c6 or gaussian.
Kernel parse_kernel(std::string_view name);
std::string_view to_string(Kernel kernel);

/// A kernel's 3-D Fourier transform, at this many cycles per radius. It is 1 at zero.
double kernel_transform(Kernel kernel, double cycles);

struct Particles {
    static constexpr std::size_t max_count = std::size_t{1} << 30;

    std::vector<Vector3> positions{};
    std::vector<double> masses{};
    std::vector<double> radii{};        ///< zero makes a point
    std::vector<double> values{};       ///< a quantity for weighted maps, or empty
    std::vector<Vector3> velocities{};  ///< for a disc's axis and for velocity maps, or empty

    [[nodiscard]] std::size_t size() const { return positions.size(); }
    [[nodiscard]] double mass() const;

    /// Throws an ArgumentError that names the first particle with a number that is not finite, or
    /// with a negative mass or radius.
    void validate() const;
};

/// A callback that long work calls several times a second, from any thread. It may throw to cancel.
using Checkpoint = std::function<void()>;

struct NeighborOptions {
    std::size_t neighbors = 32;
    std::optional<Vector3> box{};  ///< the sides of a periodic box
    unsigned threads = 0;          ///< zero uses every core
    Checkpoint checkpoint{};
    /// The full set of positions to search, if `positions` is only one process's part of it.
    std::span<const Vector3> among{};
};

/// The distance from each position to its nth neighbour, or to the farthest if there are too few.
std::vector<double> neighbor_radii(std::span<const Vector3> positions,
                                   const NeighborOptions& options = {});

/// Particles `first` to `first + count` of a test halo of `total`: Hernquist's cusp, with a scale
/// radius of 1, cut off at 20, and a mass of 1. Each radius would hold 32 neighbours.
Particles make_halo(std::size_t total, std::uint64_t seed = 1, std::size_t first = 0,
                    std::size_t count = Particles::max_count);

}  // namespace twiddle
