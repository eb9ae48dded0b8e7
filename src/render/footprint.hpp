// The mass that one particle puts in each pixel, for weighted maps and slices.
//
// A weighted mean needs more than a column density does. Where a particle at 10^8 K overlaps gas at
// 1 K, the last 10^-10 of its rim still changes the mean by 1%. So each pixel's mass must be right
// relative to itself, however small it is, and exactly zero past the rim. Neither an FFT nor a
// table of cumulative mass can give that, because their errors are relative to the kernel's peak.
#pragma once

#include <cmath>
#include <cstddef>

#include "render/geometry.hpp"
#include "render/kernel.hpp"
#include "render/splat.hpp"

namespace twiddle::render {

/// A rectangle within one quadrant of a particle, mirrored into the first. Lengths are in radii.
struct Rectangle {
    float x;  ///< of the corner that is nearest the particle's centre
    float y;
    float width;
    float height;
};

/// The column density of a particle of mass 1 and radius 1.
///
/// With s = 1 - x^2 - y^2, a compact kernel's is s^(order + 1/2) times a smooth, positive function.
/// A polynomial stands for that function, so the error is relative to the value all the way out.
struct Footprint {
    static constexpr int terms = 12;
    /// The Gaussian is cut off at this many radii, where it has fallen to 4e-25 of its peak.
    static constexpr double gaussian_reach = 2.5;

    explicit Footprint(Kernel kernel);

    /// The s over which `pixel_mean` is within 1e-3, for pixels of this side. Nearer the rim its
    /// error is large for the value, but no larger than it is here. It is 1 for a particle so small
    /// that all its pixels need `mass_in`.
    [[nodiscard]] TWIDDLE_INLINE float interior(float side) const {
        const float radius = side < coarsest_side ? 1 - rim_pixels * side : 0;
        return 1 - radius * radius;
    }

    /// The mean over a square pixel of this side, from the s of its centre.
    [[nodiscard]] TWIDDLE_INLINE float pixel_mean(float s, float side) const {
        s = s > least_s ? s : least_s;
        return low_power(s) * (s * s * polynomial(density, s) +
                               side * side * (1.0F / 24) * polynomial(laplacian, s));
    }

    /// The mass in any rectangle, by Gauss-Legendre quadrature of the part that is inside the rim.
    [[nodiscard]] TWIDDLE_INLINE float mass_in(const Rectangle& area) const {
        constexpr int count = 5;
        constexpr float nodes[count]{0.046910077F, 0.23076534F, 0.5F, 0.76923466F, 0.95308992F};
        constexpr float weights[count]{0.11846344F, 0.23931434F, 0.28444444F, 0.23931434F,
                                       0.11846344F};
        const float width = inside(area.x, area.width, 1 - area.y * area.y);
        float mass = 0;
        TWIDDLE_UNROLL
        for (int across = 0; across < count; ++across) {
            const float x = area.x + width * nodes[across];
            const float height = inside(area.y, area.height, 1 - x * x);
            float strip = 0;
            TWIDDLE_UNROLL
            for (int up = 0; up < count; ++up) {
                const float y = area.y + height * nodes[up];
                const float rest = 1 - x * x - y * y;
                const float s = rest > least_s ? rest : least_s;
                strip += weights[up] * low_power(s) * s * s * polynomial(density, s);
            }
            mass += weights[across] * height * strip;
        }
        return width * mass;
    }

    /// The fraction of a Gaussian particle's mass in a row or a column of pixels. Its distance from
    /// the centre and its side are in units of the reach.
    TWIDDLE_INLINE static double gaussian_fraction(double middle, double side) {
        constexpr double scale = 3 * gaussian_reach;
        const double near = scale * (std::fabs(middle) - side / 2);
        return (std::erfc(near) - std::erfc(near + scale * side)) / 2;
    }

    bool is_gaussian;
    float order_bits[3]{};  ///< those of order - 2, from the lowest
    float rim_pixels = 0;
    float coarsest_side = 0;
    float least_s = 0;  ///< under which the powers would underflow
    // Polynomials in 2s - 1, with the highest power first.
    float density[terms]{};
    float laplacian[terms + 1]{};  ///< times s^(order - 3/2) it is the density's Laplacian

private:
    /// s^(order - 3/2). It has no branches, so that loops over it can be vectorised.
    [[nodiscard]] TWIDDLE_INLINE float low_power(float s) const {
        float result = std::sqrt(s);
        TWIDDLE_UNROLL
        for (const float bit : order_bits) {
            result *= bit * s + (1 - bit);
            s *= s;
        }
        return result;
    }

    template <int Terms>
    TWIDDLE_INLINE static float polynomial(const float (&coefficients)[Terms], float s) {
        const float position = 2 * s - 1;
        float sum = coefficients[0];
        TWIDDLE_UNROLL
        for (int term = 1; term < Terms; ++term) {
            sum = sum * position + coefficients[term];
        }
        return sum;
    }

    /// How much of a length that starts at `start` lies before the root of `square`.
    TWIDDLE_INLINE static float inside(float start, float length, float square) {
        const float room = std::sqrt(square > 0 ? square : 0) - start;
        const float clipped = room < length ? room : length;
        return clipped > 0 ? clipped : 0;
    }
};

/// A particle's extent along one axis of an image.
struct Span {
    Span() = default;
    /// The centre and the radius are in pixels, and the image runs from 0 to `pixels`.
    TWIDDLE_INLINE Span(double middle, double radius, int pixels)
        : center(middle),
          first(static_cast<int>(clamped(middle - radius, pixels))),
          end(static_cast<int>(std::ceil(clamped(middle + radius, pixels)))) {}

    /// From the particle's centre to a pixel's, in pixels.
    [[nodiscard]] TWIDDLE_INLINE double offset(int pixel) const { return pixel + 0.5 - center; }

    /// Calls `take(near, length)`, in radii, for the part of a pixel on each side of the centre.
    template <class Take>
    TWIDDLE_INLINE void for_each_side(int pixel, float side, const Take& take) const {
        const double near = std::fabs(offset(pixel)) - 0.5;
        if (near >= 0) {
            take(static_cast<float>(near) * side, side);
        } else {
            take(0.0F, static_cast<float>(1 + near) * side);
            take(0.0F, static_cast<float>(-near) * side);
        }
    }

    double center;
    int first;  ///< of the pixels that it may reach
    int end;

private:
    TWIDDLE_INLINE static double clamped(double position, int pixels) {
        return position > 0 ? (position < pixels ? position : pixels) : 0;
    }
};

/// A particle as one view sees it.
struct Disc {
    [[nodiscard]] TWIDDLE_INLINE bool is_in_view() const {
        return x.first < x.end && y.first < y.end;
    }

    /// Calls `take(rectangle)` for each part of a pixel that is in another quadrant.
    template <class Take>
    TWIDDLE_INLINE void for_each_rectangle(int row, int column, const Take& take) const {
        y.for_each_side(row, side, [&](float bottom, float height) {
            x.for_each_side(column, side, [&](float left, float width) {
                take(Rectangle{left, bottom, width, height});
            });
        });
    }

    Span x;
    Span y;
    float side;  ///< of a pixel, in radii
    float mass;
    float value;
    float lift;  ///< of the centre above a slice's plane, in radii
};

/// The plane through the middle of a view. A pixel of it is the density at that pixel's centre.
struct Slice {
    Slice() = default;
    /// `shift` leads to one copy of a periodic box along the line of sight.
    Slice(Kernel profile, const Camera& camera, double shift);

    /// A particle's density for a mass of 1, times the area of a pixel.
    [[nodiscard]] TWIDDLE_INLINE double fraction(const Disc& disc, int row, int column) const {
        const double side = disc.side;
        const double x = disc.x.offset(column) * side;
        const double y = disc.y.offset(row) * side;
        const double square = x * x + y * y + double{disc.lift} * disc.lift;
        return square < 1 ? profile(kernel, std::sqrt(square)) * side * side * side * scale : 0;
    }

    bool is_on = false;
    Kernel kernel = Kernel::cubic;
    double scale = 0;
    double shift_z = 0;
    double pixel = 0;
};

/// Adds a run of the particles to two images: their masses, and their masses times their values.
struct WeightedSplat {
    [[nodiscard]] TWIDDLE_INLINE Disc disc(std::size_t index) const {
        const Point point = points[index];
        const ScreenPosition projected = project(point.position);
        const double wanted = point.support * radius_scale;
        double radius = wanted > Canvas::least_support ? wanted : Canvas::least_support;
        double extent = radius;
        double lift = 0;
        bool is_seen = projected.in_slab && point.mass > 0;
        if (slice.is_on) {
            radius = wanted;
            lift = (projected.depth + slice.shift_z) / slice.pixel / radius;
            is_seen = is_seen && lift * lift < 1;  // which is false for a point
            extent = is_seen ? radius * std::sqrt(1 - lift * lift) : 0;
        }
        return {{projected.x + shift_x + 0.5 * masses.width, extent, masses.width},
                {projected.y + shift_y + 0.5 * masses.height, extent, is_seen ? masses.height : 0},
                static_cast<float>(1 / radius),
                point.mass,
                values != nullptr ? values[index] : 0,
                static_cast<float>(lift)};
    }

    const Point* points;
    const float* values;  ///< null if only the masses are wanted
    std::size_t count;
    Projection project;
    double shift_x;  ///< in pixels, to one copy of a periodic box
    double shift_y;
    double radius_scale;  ///< from a point's support to its reach in pixels
    Footprint footprint;
    Canvas masses;
    Canvas weighted;
    Slice slice;
};

}  // namespace twiddle::render
