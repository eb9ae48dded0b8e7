// A parallel view of particles.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

/// Three orthonormal directions among the particles.
struct Rotation {
    Vector3 right{1, 0, 0};   ///< the direction of increasing column index
    Vector3 up{0, 1, 0};      ///< the direction of increasing row index
    Vector3 toward{0, 0, 1};  ///< the line of sight, from the particles to the viewer

    /// Along 'x' the image shows y and z, along 'y' x and z, and along 'z' x and y.
    static Rotation along(char axis);
    /// Looks down an axis, such as a disc's angular momentum, so that the disc turns anticlockwise.
    /// Throws ArgumentError if the axis is zero or not finite.
    static Rotation face_on(const Vector3& axis);
    /// Looks across that axis, which then points up.
    static Rotation edge_on(const Vector3& axis);
    /// This view after the particles are rotated anticlockwise by three angles in degrees: about
    /// `right`, then about `up`, and then about `toward`.
    [[nodiscard]] Rotation turned(const Vector3& degrees) const;
    /// The angles by which `Rotation{}` is turned to give this view.
    [[nodiscard]] Vector3 degrees() const;
};

/// Pixels are square, and their outer edges lie at the centre plus and minus half the width.
struct Camera {
    /// The most rows or columns, with the margins that a beam needs.
    static constexpr std::size_t max_side = 8192;

    Vector3 center{};
    double width = 1;
    std::size_t columns = 1024;
    std::size_t rows = 1024;
    Rotation rotation{};
    /// Keeps the particles whose centres lie in a slab this thick about the centre.
    std::optional<double> depth{};
    /// The sides of a periodic box. Each particle is wrapped to its image nearest the centre. In
    /// an image along the box's axes, the box also repeats across the picture.
    std::optional<Vector3> box{};
    /// The full width at half maximum of a Gaussian that blurs the result.
    double beam = 0;
    /// The viewer's own velocity, from which line-of-sight velocities are measured.
    Vector3 velocity{};

    [[nodiscard]] double pixel() const { return width / static_cast<double>(columns); }
    [[nodiscard]] double height() const { return pixel() * static_cast<double>(rows); }

    /// The centre, moved along the line of sight onto a plane. If the line of sight is x, y or z,
    /// `position` is that coordinate. Otherwise, or if `is_from_center`, it is the distance from
    /// the centre to the plane, positive toward the viewer.
    [[nodiscard]] Vector3 center_on_plane(double position, bool is_from_center = false) const;

    /// Throws ArgumentError if no image can be made with it.
    void validate() const;
};

/// One side of an image. If it runs along x, y or z, it shows that coordinate. Otherwise it is
/// named u or v, and shows the distance from the centre.
struct ImageAxis {
    /// Lengths are multiplied by `scale`, such as that of a Unit.
    ImageAxis(const Camera& camera, bool is_up, double scale = 1);

    std::string name;
    double middle = 0;
    double step;  ///< from one pixel to the next; it may be negative
    double half;  ///< from the middle to the last edge, with the same sign
};

// If the particles are divided among processes, these functions consider all the particles.

/// The middle of the box or, with no box, the middle of the particles, ignoring outliers.
Vector3 suggest_center(const Particles& particles, const std::optional<Vector3>& box = {},
                       const Share& share = {});
/// The width of the camera's box or, with no box, a width that fits the particles around the
/// camera's centre, ignoring outliers.
double suggest_width(const Particles& particles, const Camera& camera, const Share& share = {});

}  // namespace twiddle
