// The result of a render, and the forms that it is written in.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "twiddle/color_map.hpp"
#include "twiddle/render.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::cli {

/// The values at the two ends of the colour bar. It is logarithmic if the first is positive.
using ColorRange = std::pair<double, double>;

struct RenderReport {
    std::string name;
    Snapshot snapshot;
    std::size_t particles = 0;  ///< in all shares
    double mass = 0;            ///< likewise
    std::string weight;
    RenderOptions options;
    DeviceInfo device;
    Camera camera;
    bool is_slice = false;
    std::optional<Vector3> found_degrees;  ///< the turn to a disc's face or edge
    DisplayUnits units;
    Unit unit;    ///< of the pixels
    Image image;  ///< in that unit
    ColorMap color_map = ColorMap::heat;
    std::size_t frames = 0;
    double seconds = 0;  ///< in making the images
    std::optional<double> verified_error;

    [[nodiscard]] std::string quantity() const {
        if (!weight.empty()) {
            return "Mass-weighted " + weight;
        }
        // Densities are proper even beside comoving lengths, such as cMpc.
        const std::string& length = units.length().name;
        if (length.starts_with('c') && !length.starts_with("cm")) {
            return is_slice ? "Proper density" : "Proper column density";
        }
        return is_slice ? "Density" : "Column density";
    }
};

std::string to_string(RenderMethod method);

std::string summary(const RenderReport& report);
std::string to_json(const RenderReport& report);
std::string to_fits(const RenderReport& report);
/// For an image of this report's kind.
ColorRange suggest_range(const RenderReport& report, const Image& image);
/// From a value to its place on the colour bar, which runs from 0 to 1.
class ColorScale {
public:
    explicit ColorScale(const ColorRange& range)
        : floor_(range.first), low_(scaled(range.first)), span_(scaled(range.second) - low_) {}

    double operator()(double value) const {
        return (scaled(std::max(value, floor_)) - low_) / span_;
    }

private:
    [[nodiscard]] double scaled(double value) const { return floor_ > 0 ? std::log(value) : value; }

    double floor_;
    double low_;
    double span_;
};

/// The image that the report is of, with the particles of all shares.
Image make_image(const RenderReport& report, Renderer& renderer, const Camera& camera);

std::string to_picture(const RenderReport& report, const ColorRange& range,
                       const std::string& kind);

}  // namespace twiddle::cli
