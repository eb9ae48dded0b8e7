#include "twiddle/camera.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/text.hpp"
#include "render/geometry.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;
using render::dot;

void check_length(const char* what, double length) {
    if (!std::isfinite(length) || length < 1e-100 || length > 1e150) {
        throw ArgumentError(concat("the ", what, " must be from 1e-100 to 1e150, not ", length));
    }
}

/// The minimum over all processes, and the minimum without the lowest `outliers` numbers.
std::pair<double, double> least(std::vector<double> numbers, std::size_t outliers,
                                const Share& share) {
    const auto keep_least = [&] {
        if (numbers.size() > outliers) {
            std::ranges::nth_element(numbers,
                                     numbers.begin() + static_cast<std::ptrdiff_t>(outliers));
            numbers.resize(outliers + 1);
        }
    };
    keep_least();
    numbers = share.all(numbers);
    keep_least();
    return {std::ranges::min(numbers), numbers.back()};
}

/// The span of some numbers, or of all but a few of them if that is much less.
std::pair<double, double> bulk(std::vector<double> lows, std::vector<double> highs,
                               const Share& share) {
    constexpr std::size_t one_in = 200;
    const auto count = static_cast<std::size_t>(share.sum(static_cast<double>(lows.size())));
    if (count == 0) {
        return {0, 0};
    }
    std::ranges::transform(highs, highs.begin(), std::negate{});
    const auto [lowest, low] = least(std::move(lows), count / one_in, share);
    const auto [minus_highest, minus_high] = least(std::move(highs), count / one_in, share);
    const double span = -minus_high - low;
    const bool has_outliers = span > 0 && -minus_highest - lowest > 2 * span;
    return has_outliers ? std::pair{low, -minus_high} : std::pair{lowest, -minus_highest};
}

/// The bulk of the particles' balls, of which `middle(position)` gives one coordinate.
template <class Middle>
std::pair<double, double> extent(const Particles& particles, const Share& share,
                                 const Middle& middle) {
    std::vector<double> lows(particles.size());
    std::vector<double> highs(particles.size());
    for (std::size_t index = 0; index < particles.size(); ++index) {
        const double place = middle(particles.positions[index]);
        lows[index] = place - particles.radii.at(index);
        highs[index] = place + particles.radii[index];
    }
    return bulk(std::move(lows), std::move(highs), share);
}

/// The length of a box's shadow along a direction.
double shadow(const Vector3& box, const Vector3& direction) {
    return std::abs(box[0] * direction[0]) + std::abs(box[1] * direction[1]) +
           std::abs(box[2] * direction[2]);
}

}  // namespace

Rotation Rotation::along(char axis) {
    switch (axis) {
        case 'x': return {{0, 1, 0}, {0, 0, 1}, {1, 0, 0}};
        case 'y': return {{1, 0, 0}, {0, 0, 1}, {0, -1, 0}};
        case 'z': return {};
        default: throw ArgumentError("an axis is x, y or z");
    }
}

Rotation Rotation::face_on(const Vector3& axis) {
    const auto unit = [](const Vector3& vector) {
        const double length = std::hypot(vector[0], vector[1], vector[2]);
        if (!std::isfinite(length) || length == 0) {
            throw ArgumentError(
                "the particles in view have no angular momentum, and so no face or edge");
        }
        return Vector3{vector[0] / length, vector[1] / length, vector[2] / length};
    };
    // Right is as near to x as it can be, or to y if the axis itself is near x.
    const Vector3 toward = unit(axis);
    const Vector3 up = unit(
        render::cross(toward, std::abs(toward[0]) < 0.9 ? Vector3{1, 0, 0} : Vector3{0, 1, 0}));
    return {render::cross(up, toward), up, toward};
}

Rotation Rotation::edge_on(const Vector3& axis) {
    return face_on(axis).turned({-90, 0, 0});
}

Rotation Rotation::turned(const Vector3& degrees) const {
    std::array axes{right, up, toward};
    for (std::size_t pivot = 0; pivot < 3; ++pivot) {
        const double angle = std::fmod(degrees[pivot], 360) * std::numbers::pi / 180;
        // Quarter turns are exact, so that they keep a view along a box's axes.
        const auto exact = [](double part) { return std::abs(part) < 1e-15 ? 0 : part; };
        const double cosine = exact(std::cos(angle));
        const double sine = exact(std::sin(angle));
        Vector3& first = axes[(pivot + 1) % 3];
        Vector3& second = axes[(pivot + 2) % 3];
        for (std::size_t part = 0; part < 3; ++part) {
            const double was = first[part];
            first[part] = cosine * was - sine * second[part];
            second[part] = sine * was + cosine * second[part];
        }
    }
    return {axes[0], axes[1], axes[2]};
}

Vector3 Rotation::degrees() const {
    constexpr double per_radian = 180 / std::numbers::pi;
    // When the second angle is a right angle, the first does the work of the third too.
    const double cosine = std::hypot(toward[1], toward[2]);
    const bool is_locked = cosine < 1e-8;
    return {per_radian * (is_locked ? std::atan2(-up[2], up[1]) : std::atan2(toward[1], toward[2])),
            per_radian * std::atan2(0 - toward[0], cosine),
            is_locked ? 0 : per_radian * std::atan2(up[0], right[0])};
}

Vector3 Camera::center_on_plane(double position, bool is_from_center) const {
    Vector3 moved = center;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double part = rotation.toward[axis];
        moved[axis] =
            std::abs(part) == 1 && !is_from_center ? position : center[axis] + position * part;
    }
    return moved;
}

ImageAxis::ImageAxis(const Camera& camera, bool is_up, double scale)
    : name(is_up ? "v" : "u"), step(camera.pixel() * scale) {
    const Vector3& direction = is_up ? camera.rotation.up : camera.rotation.right;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        if (std::abs(direction[axis]) == 1) {
            name = std::string(1, static_cast<char>('x' + axis));
            middle = camera.center[axis] * scale;
            step *= direction[axis];
        }
    }
    half = step * static_cast<double>(is_up ? camera.rows : camera.columns) / 2;
}

void Camera::validate() const {
    if (columns == 0 || rows == 0 || columns > max_side || rows > max_side) {
        throw ArgumentError(concat("an image of ", columns, " x ", rows,
                                   " pixels cannot be made; each side is from 1 to ", max_side));
    }
    check_length("width", width);
    check_length("depth", depth.value_or(1));
    for (std::size_t axis = 0; axis < 3; ++axis) {
        check_length("side of the box", box ? (*box)[axis] : 1);
        if (std::isnan(center[axis]) || std::abs(center[axis]) > 1e150) {
            throw ArgumentError(concat("the centre cannot have a coordinate of ", center[axis]));
        }
    }
    if (!std::isfinite(dot(velocity, velocity))) {
        throw ArgumentError("the viewer's velocity must be finite");
    }
    const std::array axes{rotation.right, rotation.up, rotation.toward};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double fault = std::abs(dot(axes[axis], axes[axis]) - 1) +
                             std::abs(dot(axes[axis], axes[(axis + 1) % 3]));
        if (std::isnan(fault) || fault > 1e-5) {
            throw ArgumentError("the rotation's three directions must be orthonormal");
        }
    }
    if (!std::isfinite(beam) || beam < 0) {
        throw ArgumentError(concat("the beam cannot have a width of ", beam));
    }
    const double side = static_cast<double>(std::max(columns, rows));
    if (side + 2 * render::beam_margin(*this) > max_side) {
        throw ArgumentError(concat("a beam of ", beam / pixel(), " pixels takes the image past ",
                                   max_side, " a side; use a narrower beam or fewer pixels"));
    }
}

Vector3 suggest_center(const Particles& particles, const std::optional<Vector3>& box,
                       const Share& share) {
    if (box) {
        return {(*box)[0] / 2, (*box)[1] / 2, (*box)[2] / 2};
    }
    Vector3 center{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [low, high] =
            extent(particles, share, [&](const Vector3& at) { return at[axis]; });
        center[axis] = (low + high) / 2;
    }
    return center;
}

double suggest_width(const Particles& particles, const Camera& camera, const Share& share) {
    if (camera.box) {
        return shadow(*camera.box, camera.rotation.right);
    }
    const auto reach = [&](const Vector3& direction) {
        const double middle = dot(camera.center, direction);
        const auto [low, high] = extent(
            particles, share, [&](const Vector3& at) { return dot(at, direction) - middle; });
        return std::max(-low, high);
    };
    constexpr double air = 1.04;
    const double aspect = static_cast<double>(camera.columns) / static_cast<double>(camera.rows);
    const double across = reach(camera.rotation.right);
    const double half = std::max(across, reach(camera.rotation.up) * aspect);
    return half > 0 ? 2 * air * half : 1;
}

}  // namespace twiddle
