#pragma once

/// @file
/// Finds the centre and the motion of an object made of particles, to aim a `Camera` at it.
///
/// These functions run on the host. With a periodic box, distances wrap across its faces. With a
/// `Share`, the result is that of the particles of all processes.

#include <optional>

#include "twiddle/camera.hpp"
#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

/// Returns the centre of mass. `box` gives the side lengths of a periodic box. Throws
/// `ArgumentError` if the particles have no mass.
Vector3 center_of_mass(const Particles& particles, const std::optional<Vector3>& box = {},
                       const Share& share = {});

/// Returns the position of the highest density. The density is estimated from the distances to
/// neighbours, not from the particles' radii. With more than 2^17 particles a random sample is
/// searched first, so a clump that holds under 1/4000 of them may be missed. `options.among` is not
/// used. Throws `ArgumentError` if the particles have no mass.
Vector3 densest_point(const Particles& particles, const NeighborOptions& options = {},
                      const Share& share = {});

/// The bulk motion of a group of particles.
struct Motion {
    Vector3 velocity{};  ///< The velocity of the centre of mass.
    /// The angular momentum per unit mass, about the centre of mass. It is set to zero if it is no
    /// more than rounding error.
    Vector3 angular_momentum{};
};

/// Returns the motion of the particles in the largest sphere about the camera's centre that fits in
/// the image. Throws `ArgumentError` if the particles have no velocities, or if the sphere holds no
/// mass.
Motion motion_in_view(const Particles& particles, const Camera& camera, const Share& share = {});

}  // namespace twiddle
