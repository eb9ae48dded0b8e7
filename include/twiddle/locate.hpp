// Where an object is, and how it moves.
//
// These functions run on the host. With a periodic box, distances are measured across its faces. If
// the particles are divided among processes, the result is that of all the particles. Each throws
// ArgumentError if the particles that it looks at have no mass.
#pragma once

#include <optional>

#include "twiddle/camera.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

Vector3 center_of_mass(const Particles& particles, const std::optional<Vector3>& box = {},
                       const Share& share = {});

/// The peak of the density, which is estimated from the distances to neighbours and not from the
/// particles' radii. Of more than 2^17 particles it first searches a random sample, so a clump that
/// holds under 1/4000 of them may be passed over. `options.among` is not used.
Vector3 densest_point(const Particles& particles, const NeighborOptions& options = {},
                      const Share& share = {});

struct Motion {
    Vector3 velocity{};  ///< of the centre of mass
    /// About the centre of mass, for a total mass of 1. It is zero if it is only rounding error.
    Vector3 angular_momentum{};
};

/// That of the particles in the largest sphere that fits the view, about the camera's centre.
/// Throws ArgumentError if they have no velocities.
Motion motion_in_view(const Particles& particles, const Camera& camera, const Share& share = {});

}  // namespace twiddle
