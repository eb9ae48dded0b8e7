#include "render/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "console.hpp"
#include "numbers.hpp"
#include "team.hpp"
#include "twiddle/error.hpp"
#include "twiddle/locate.hpp"

namespace twiddle::cli {
namespace {

Vector3 parse_vector(const std::string& text) {
    const std::vector<double> numbers = parse_numbers(text, 3);
    return {numbers[0], numbers[1], numbers[2]};
}

std::pair<std::size_t, std::size_t> parse_size(const std::string& text) {
    const std::size_t cross = text.find_first_of("xX");
    const std::size_t columns = parse_count(text.substr(0, cross));
    return {columns, cross == std::string::npos ? columns : parse_count(text.substr(cross + 1))};
}

}  // namespace

std::vector<double> parse_numbers(const std::string& text, std::size_t count) {
    const std::vector<std::string> parts = split_at(text, ',');
    if (parts.size() != count) {
        throw UsageError(fmt::format("'{}' is not {} numbers between commas", text, count));
    }
    std::vector<double> numbers(count);
    std::ranges::transform(parts, numbers.begin(), parse_number);
    return numbers;
}

void declare_smoothing(Command& command, SnapshotOptions& options) {
    command.option(
        {"--weight", "FIELD",
         "Draw this field's mass-weighted mean: a dataset, vx, vy, vz, vlos or temperature"},
        options.weight, parse_text);
    command.option({"--molecular-weight", "MU",
                    "Mean molecular weight for a derived temperature (default: from the electron "
                    "abundance, or else 0.588; 2.381 for Phantom)"},
                   options.molecular_weight, parse_positive);
    command.option({"--kernel", "NAME",
                    "Kernel: cubic, quartic, quintic, wendland-c2, -c4, -c6 or gaussian (default: "
                    "from the file, or else cubic)"},
                   options.kernel, parse_kernel);
    command.option(
        {"--radius-scale", "K",
         "Kernel radius as a multiple of the stored smoothing length (default: set by the format)"},
        options.radius_scale, parse_positive);
    command.option(
        {"--neighbors", "N",
         "Use the distance to the Nth neighbour as the radius, and ignore stored lengths"},
        options.neighbors, count_between(1, 1024));
}

void ViewOptions::declare(Command& command) {
    command.option({"--size", "N|WxH", "Image size in pixels, up to 8192 a side (default: 1024)"},
                   size_, parse_size);
    command.option(
        {"--center", "X,Y,Z",
         "Centre of the view: X,Y,Z, densest or mass (default: middle of the particles or box)"},
        center_, [](const std::string& text) -> decltype(center_) {
            if (text == "densest" || text == "mass") {
                return text == "mass" ? Landmark::mass : Landmark::densest;
            }
            if (text.find(',') == std::string::npos) {
                throw UsageError(
                    fmt::format("'{}' is not densest, mass, or 3 numbers between commas", text));
            }
            return parse_point(text);
        });
    command.option(
        {"--width", "W",
         "Width of the view, in the file's unit or as in 30kpc (default: fits the particles)"},
        width_, parse_positive_length);
    command.option(
        {"--depth", "D", "Draw only a slab of this thickness about the centre (default: no limit)"},
        depth_, parse_positive_length);
    command.option(
        {"--slice", "Z",
         "Draw the 3-D density on the plane at Z on the line of sight; Z may be 'center'"},
        slice_, [](const std::string& text) -> std::variant<Landmark, Length> {
            if (text == "center") {
                return Landmark::middle;
            }
            return parse_length(text);
        });
    command.option({"--axis", "AXIS", "Axis to look along: x, y or z (default: z)"}, axis_,
                   one_of<Rotation>({{"x", Rotation::along('x')},
                                     {"y", Rotation::along('y')},
                                     {"z", Rotation::along('z')}}));
    command.flag("--face-on", "Show a disc face-on, by looking along its angular momentum",
                 face_on_);
    command.flag("--edge-on", "Show a disc edge-on, with its angular momentum pointing up",
                 edge_on_);
    command.option(
        {"--rotate", "A,B,C",
         "Rotate by these degrees about the horizontal, the vertical and the line of sight"},
        degrees_, parse_vector);
    command.flag("--periodic",
                 "Treat the box as periodic, and wrap the particles around the view's centre",
                 periodic_);
    command.flag("--rest-frame",
                 "For --weight vlos, subtract the mean velocity of the particles in view",
                 rest_frame_);
    command.option(
        {"--beam", "FWHM", "Blur the image with a Gaussian of this full width at half maximum"},
        beam_, [](const std::string& text) {
            Length length = parse_length(text);
            if (length.number < 0) {
                throw UsageError(fmt::format("it must be at least zero, not {}", text));
            }
            return length;
        });
}

void ViewOptions::check() const {
    const Camera camera{
        .width = width_ ? width_->number : 1, .columns = size_.first, .rows = size_.second};
    check_usage([&] { camera.validate(); });
    if (int{axis_.has_value()} + int{face_on_} + int{edge_on_} > 1) {
        throw UsageError("give only one of --axis, --face-on and --edge-on");
    }
    if (slice_ && depth_) {
        throw UsageError("a slice has no thickness; give --slice or --depth");
    }
}

Vector3 ViewOptions::center(const Snapshot& snapshot, const std::optional<Vector3>& box,
                            unsigned threads) const {
    Vector3 center{};
    if (const auto* const point = std::get_if<1>(&center_)) {
        std::ranges::transform(*point, center.begin(),
                               [&](const Length& length) { return length.in(snapshot.units); });
        return center;
    }
    const Share& share = team().share;
    switch (std::get<Landmark>(center_)) {
        case Landmark::mass: return center_of_mass(snapshot.particles, box, share);
        case Landmark::densest:
            return densest_point(snapshot.particles, {.box = box, .threads = threads}, share);
        default: break;
    }
    std::ranges::transform(suggest_center(snapshot.particles, box, share),
                           box ? snapshot.box_origin : Vector3{}, center.begin(), std::plus{});
    return center;
}

double ViewOptions::width(const Snapshot& snapshot, const Camera& camera, bool orbits) const {
    if (width_) {
        return width_->in(snapshot.units);
    }
    // Half a turn in these steps shows every outline of an orbit.
    constexpr int step = 30;
    double widest = 0;
    for (int degrees = 0; degrees < (orbits ? 180 : step); degrees += step) {
        Camera turned = camera;
        turned.rotation = camera.rotation.turned({0, static_cast<double>(degrees), 0});
        widest = std::max(widest, suggest_width(snapshot.particles, turned, team().share));
    }
    return widest;
}

Camera ViewOptions::camera(const Snapshot& snapshot, bool orbits, unsigned threads) {
    if (periodic_ && !snapshot.box) {
        throw FileError("--periodic needs a box, and the file states none; give --box");
    }
    const Units& units = snapshot.units;
    Camera camera{.columns = size_.first,
                  .rows = size_.second,
                  .depth = depth_ ? std::optional{depth_->in(units)} : std::nullopt,
                  .box = periodic_ ? snapshot.box : std::nullopt,
                  .beam = beam_.in(units)};
    camera.center = center(snapshot, camera.box, threads);
    if (follows_spin()) {
        camera.width = width(snapshot, camera, false);
        const Vector3 spin =
            motion_in_view(snapshot.particles, camera, team().share).angular_momentum;
        degrees_ = (face_on_ ? Rotation::face_on(spin) : Rotation::edge_on(spin))
                       .turned(degrees_)
                       .degrees();
    }
    camera.rotation = axis().turned(degrees_);
    camera.width = width(snapshot, camera, orbits);
    check_usage([&] { camera.validate(); });
    if (rest_frame_) {
        camera.velocity = motion_in_view(snapshot.particles, camera, team().share).velocity;
    }
    if (const Length* const plane = slice_ ? std::get_if<Length>(&*slice_) : nullptr) {
        camera.center = camera.center_on_plane(plane->in(units), follows_spin());
    }
    return camera;
}

}  // namespace twiddle::cli
