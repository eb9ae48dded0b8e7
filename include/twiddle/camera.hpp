// A parallel view of particles.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"

namespace twiddle {

/// Three orthonormal directions among the particles.
struct Rotation {
    Vector3 right{1, 0, 0};   ///< of rising columns
    Vector3 up{0, 1, 0};      ///< of rising rows
    Vector3 toward{0, 0, 1};  ///< the line of sight

    /// Along 'x' the image shows y and z, along 'y' x and z, and along 'z' x and y.
    static Rotation along(char axis);
    /// This view after the particles have turned by so many degrees, anticlockwise, about its
    /// `right`, then its `up`, and then its `toward`.
    [[nodiscard]] Rotation turned(const Vector3& degrees) const;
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
    /// The sides of a periodic box. Each particle goes to its copy that is nearest the centre. In
    /// an image along the box's axes, the box also repeats across the picture.
    std::optional<Vector3> box{};
    /// The full width at half maximum of a Gaussian that blurs the result.
    double beam = 0;

    [[nodiscard]] double pixel() const { return width / static_cast<double>(columns); }
    [[nodiscard]] double height() const { return pixel() * static_cast<double>(rows); }

    /// Throws ArgumentError if no image can be made with it.
    void validate() const;
};

// Given a share of the particles, these answer for those of all shares.

/// The middle of the box, or else of the bulk of the particles.
Vector3 suggest_center(const Particles& particles, const std::optional<Vector3>& box = {},
                       const Share& share = {});
/// The width of the camera's box. Without one, a width that shows all the particles about its
/// centre or, if a few lie far out, the bulk of them.
double suggest_width(const Particles& particles, const Camera& camera, const Share& share = {});

}  // namespace twiddle
