#pragma once

/// @file
/// The camera that defines a parallel (orthographic) view of particles. Lengths are in the unit of
/// the particles' positions.

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

/// The orientation of a view, as three orthonormal directions in the particles' coordinates.
struct Rotation {
    Vector3 right{1, 0, 0};   ///< The direction of increasing column index.
    Vector3 up{0, 1, 0};      ///< The direction of increasing row index.
    Vector3 toward{0, 0, 1};  ///< The line of sight, from the particles to the viewer.

    /// Returns the view along a coordinate axis. Along 'x' the image shows y and z, along 'y' it
    /// shows x and z, and along 'z' it shows x and y. Throws `ArgumentError` for any other
    /// character.
    static Rotation along(char axis);
    /// Returns the view down `axis`. If `axis` is a disc's angular momentum, the disc turns
    /// anticlockwise in the image. Throws `ArgumentError` if `axis` is zero or not finite.
    static Rotation face_on(const Vector3& axis);
    /// Returns a view across `axis`, in which `axis` points up. Throws as `face_on` does.
    static Rotation edge_on(const Vector3& axis);
    /// Returns this view after the particles are rotated anticlockwise by three angles in degrees:
    /// about `right`, then about `up`, and then about `toward`.
    [[nodiscard]] Rotation turned(const Vector3& degrees) const;
    /// Returns the angles for which `Rotation{}.turned(angles)` gives this view.
    [[nodiscard]] Vector3 degrees() const;
};

/// The position, size and orientation of an image. Pixels are square, and the image's left and
/// right edges lie half the width from the centre.
struct Camera {
    /// The limit on the rows and on the columns, including the margins that a beam needs.
    static constexpr std::size_t max_side = 8192;

    Vector3 center{};  ///< The point at the middle of the image.
    double width = 1;  ///< The width of the image, in the unit of the positions.
    std::size_t columns = 1024;
    std::size_t rows = 1024;
    Rotation rotation{};
    /// If set, only the particles whose centres lie in a slab of this thickness about `center` are
    /// drawn.
    std::optional<double> depth{};
    /// The side lengths of a periodic box. Each particle is wrapped to its periodic copy nearest
    /// `center`. In a view along the box's axes, the box also repeats across the image.
    std::optional<Vector3> box{};
    /// The full width at half maximum of a Gaussian that blurs the image, in the unit of `width`.
    double beam = 0;
    /// The viewer's own velocity, from which line-of-sight velocities are measured.
    Vector3 velocity{};

    /// Returns the side length of a pixel.
    [[nodiscard]] double pixel() const { return width / static_cast<double>(columns); }
    /// Returns the height of the image, in the unit of `width`.
    [[nodiscard]] double height() const { return pixel() * static_cast<double>(rows); }

    /// Returns `center`, moved along the line of sight onto a plane. If the line of sight is along
    /// x, y or z, `position` is the plane's coordinate on that axis. Otherwise, or if
    /// `is_from_center` is true, `position` is the distance from `center` to the plane, positive
    /// toward the viewer.
    [[nodiscard]] Vector3 center_on_plane(double position, bool is_from_center = false) const;

    /// Throws `ArgumentError` if no image can be made with this camera.
    void validate() const;
};

/// The coordinates along one side of an image, for labelling a plot. A side that runs along x, y or
/// z shows that coordinate. Any other side shows the distance from the centre.
struct ImageAxis {
    /// Describes the vertical side if `is_up` is true, and otherwise the horizontal side. Lengths
    /// are multiplied by `scale`, such as a `Unit::scale`.
    ImageAxis(const Camera& camera, bool is_up, double scale = 1);

    std::string name;   ///< "x", "y" or "z", or else "u" (horizontal) or "v" (vertical).
    double middle = 0;  ///< The coordinate at the middle of the image.
    double step;        ///< The change from one pixel to the next, which may be negative.
    double half;        ///< The change from the middle to the last edge, with the sign of `step`.
};

/// Returns the middle of the box or, with no box, the middle of the particles, ignoring outliers.
/// With a `share`, the particles of all processes count.
Vector3 suggest_center(const Particles& particles, const std::optional<Vector3>& box = {},
                       const Share& share = {});
/// Returns the width of the camera's box or, with no box, a width that fits the particles around
/// the camera's centre, ignoring outliers. With a `share`, the particles of all processes count.
double suggest_width(const Particles& particles, const Camera& camera, const Share& share = {});

}  // namespace twiddle
