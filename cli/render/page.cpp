#include "render/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "twiddle/locate.hpp"

namespace twiddle::cli {
namespace {

/// The shade after the last stands for a pixel with no value.
constexpr std::size_t shades = 255;
constexpr double most_zoom = 1e6;
constexpr double least_zoom = 1e-2;
constexpr double largest = 1e300;

std::string shades_of(const Image& image, const ColorRange& range) {
    const ColorScale scale{range};
    std::string bytes(image.pixels.size(), '\0');
    std::ranges::transform(image.pixels, bytes.begin(), [&](double value) {
        const double shade =
            std::isnan(value) ? shades : std::fmin(scale(value) * shades, shades - 1.0);
        return static_cast<char>(static_cast<unsigned char>(shade));
    });
    return bytes;
}

bool is_same_view(const Camera& one, const Camera& other) {
    const auto fields = [](const Camera& camera) {
        return std::tie(camera.center, camera.width, camera.columns, camera.rows,
                        camera.rotation.right, camera.rotation.up);
    };
    return fields(one) == fields(other);
}

}  // namespace

RenderPage::RenderPage(const RenderReport& report, Renderer& renderer, const ViewOptions& view,
                       const std::optional<ColorRange>& range,
                       const std::vector<std::string>& words)
    : report_(report),
      renderer_(renderer),
      view_(view),
      first_range_(range ? *range : suggest_range(report, report.image)),
      command_("twiddle render " +
               web::shell_word(report.name.starts_with('-') ? "./" + report.name : report.name)),
      camera_(report.camera),
      image_(report.image),
      seconds_(report.seconds) {
    for (const std::string& word : words) {
        command_ += " " + web::shell_word(word);
    }
    command_ += report.is_slice ? " --slice=center" : "";
}

void RenderPage::serve(std::unique_ptr<web::Server> server) {
    server->on_get("/setup", [this](const web::Query& /*query*/) { return setup(); });
    server->on_get("/image", std::bind_front(&RenderPage::image, this));
    server->start();
    web::Server::wait_for_stop();
    server.reset();
}

std::string RenderPage::setup() const {
    const Camera& camera = report_.camera;
    return web::pack(
        {{"name", printable(report_.name)},
         {"quantity", printable(with_unit_name(report_.quantity(), report_.unit.name))},
         {"particles", report_.particles},
         {"device", describe(report_.device)},
         {"palette", web::palette(shades, report_.color_map)},
         {"rotate", view_.degrees()},
         {"center", camera.center},
         {"width", camera.width},
         {"widths", {camera.width / most_zoom, camera.width / least_zoom}},
         {"range", first_range_}});
}

std::string RenderPage::image(const web::Query& query) {
    Camera camera = report_.camera;
    const auto vector = [&](const std::string& name, double limit) {
        return Vector3{query.number(name + "0", -limit, limit),
                       query.number(name + "1", -limit, limit),
                       query.number(name + "2", -limit, limit)};
    };
    const Vector3 degrees = vector("rotate", largest);
    camera.rotation = view_.axis().turned(degrees);
    camera.center = vector("center", largest);
    camera.width = query.number("width", camera.width / most_zoom, camera.width / least_zoom);
    const std::size_t coarseness = query.whole("coarseness", 1, 8);
    camera.columns = std::max<std::size_t>(camera.columns / coarseness, 1);
    camera.rows = std::max<std::size_t>(camera.rows / coarseness, 1);
    std::optional<ColorRange> range;
    if (query.has("low") || query.has("high")) {
        range = {query.number("low", -largest, largest), query.number("high", -largest, largest)};
        if (range->first >= range->second) {
            throw UsageError("the low end of the colours must be under the high one");
        }
    }

    const std::scoped_lock lock{mutex_};
    if (stop_requested()) {
        throw Error("the server is ending");
    }
    if (!is_same_view(camera, camera_)) {
        const Stopwatch stopwatch;
        if (view_.is_in_rest_frame()) {
            try {
                camera.velocity = motion_in_view(report_.snapshot.particles, camera).velocity;
            } catch (const ArgumentError&) {
                camera.velocity = {};  // No mass is in view.
            }
        }
        image_ = make_image(report_, renderer_, camera);
        seconds_ = stopwatch.seconds();
        camera_ = camera;
    }
    range = range ? *range : suggest_range(report_, image_);
    const std::string command =
        fmt::format("{} --center={} --width={} --rotate={} --range={:.7g}:{:.7g} -o view.png",
                    command_, fmt::join(camera.center, ","), camera.width, fmt::join(degrees, ","),
                    range->first, range->second);
    return web::pack({{"columns", camera.columns},
                      {"rows", camera.rows},
                      {"right", camera.rotation.right},
                      {"up", camera.rotation.up},
                      {"range", *range},
                      {"seconds", seconds_},
                      {"command", command}},
                     shades_of(image_, *range));
}

}  // namespace twiddle::cli
