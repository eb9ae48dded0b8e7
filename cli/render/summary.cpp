// A render in words, and as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "flags.hpp"
#include "numbers.hpp"
#include "render/lengths.hpp"
#include "render/report.hpp"

namespace twiddle::cli {

std::string to_string(RenderMethod method) {
    return method == RenderMethod::hybrid    ? "hybrid"
           : method == RenderMethod::fourier ? "fourier"
                                             : "direct";
}

std::string summary(const RenderReport& report) {
    const Snapshot& snapshot = report.snapshot;
    const Camera& camera = report.camera;
    std::string text = fmt::format(
        "{}: {}{}, {} particles\n", printable(report.name), snapshot.format,
        snapshot.files.size() > 1 ? fmt::format(" in {} parts", snapshot.files.size()) : "",
        report.particles);
    for (const ParticleGroup& group : snapshot.groups) {
        text += fmt::format(
            "  {:>10} {:<11} radius: {}{}\n", group.count, group.type, printable(group.radius),
            group.masses_are_assumed ? "; mass: 1, as there is no such column" : "");
    }
    text += fmt::format(
        "Kernel: {}{}\n", to_string(snapshot.kernel),
        snapshot.kernel_is_assumed ? " (assumed; --kernel and --radius-scale override)" : "");
    text += units_line(snapshot.units, report.units);
    const Unit& length = report.units.length();
    text += fmt::format("View: {} x {} pixels, {:.7g} wide{}, centred on {:.9g}{}\n",
                        camera.columns, camera.rows, camera.width,
                        length.name.empty()
                            ? ""
                            : fmt::format(" ({:.5g} {})", camera.width * length.scale, length.name),
                        fmt::join(camera.center, ","),
                        camera.box     ? ", periodic"
                        : snapshot.box ? "; the file has a box, which --periodic wraps"
                                       : "");
    if (report.found_degrees) {
        text +=
            fmt::format("Turned as by --rotate {:.6g}\n", fmt::join(*report.found_degrees, ","));
    }
    if (camera.velocity != Vector3{}) {
        Vector3 velocity = camera.velocity;
        std::ranges::for_each(velocity, [&](double& part) { part *= report.unit.scale; });
        text += fmt::format("Rest frame: moving at {:.6g}{}{}\n", fmt::join(velocity, ","),
                            report.unit.name.empty() ? "" : " ", report.unit.name);
    }
    if (!snapshot.weight.assumption.empty()) {
        text +=
            fmt::format("Temperature: from internal energy, with {}\n", snapshot.weight.assumption);
    }
    if (!report.unit.name.empty()) {
        text += fmt::format("Pixels: {}, in {}\n", printable(report.quantity()), report.unit.name);
    }
    text += fmt::format(
        "Mass: {:.7g}{}{}\n", report.mass, report.units.is_physical() ? " in the file's unit" : "",
        report.is_slice ? "" : fmt::format(", with {:.7g} in view", report.image.mass_in_view));
    if (report.verified_error) {
        text +=
            fmt::format("Verified: the sampled frequencies are within {:.1e} of the direct sum\n",
                        *report.verified_error);
    }
    return text + fmt::format("Drew {} {} image{} in {} on {}\n", report.frames,
                              report.is_slice          ? "slice"
                              : !report.weight.empty() ? "weighted"
                                                       : to_string(report.options.method),
                              report.frames == 1 ? "" : "s", with_unit(report.seconds, "s", 3),
                              describe(report.device));
}

std::string to_json(const RenderReport& report) {
    const Snapshot& snapshot = report.snapshot;
    const Camera& camera = report.camera;
    const auto or_null = [](const auto& value) { return value ? Json(*value) : Json(); };
    Json result = json_result(report.device.id);
    result["input"] = {{"name", report.name},
                       {"format", snapshot.format},
                       {"parts", snapshot.files.size()},
                       {"box", or_null(snapshot.box)}};
    result["particles"] = report.particles;
    result["mass"] = report.mass;
    result["mass_in_view"] = report.is_slice ? Json() : Json(report.image.mass_in_view);
    for (const ParticleGroup& group : snapshot.groups) {
        result["types"].push_back(
            {{"type", group.type}, {"particles", group.count}, {"radius", group.radius}});
    }
    result["kernel"] = to_string(snapshot.kernel);
    result["method"] = to_string(report.options.method);
    result["tolerance"] = report.options.tolerance;
    result["weight"] = report.weight.empty() ? Json() : Json(report.weight);
    result["view"] = {{"columns", camera.columns},
                      {"rows", camera.rows},
                      {"center", camera.center},
                      {"width", camera.width},
                      {"height", camera.height()},
                      {"depth", or_null(camera.depth)},
                      {"right", camera.rotation.right},
                      {"up", camera.rotation.up},
                      {"periodic", camera.box.has_value()},
                      {"beam", camera.beam},
                      {"toward", camera.rotation.toward},
                      {"slice", report.is_slice},
                      {"velocity", camera.velocity}};
    const Unit& length = report.units.length();
    result["units"] = {{"length", unit_json(length)},
                       {"length_scale", length.scale},
                       {"pixels", unit_json(report.unit)},
                       {"pixel_scale", report.unit.scale}};
    for (const bool is_up : {false, true}) {
        const ImageAxis axis{camera, is_up, length.scale};
        result["extent"].push_back(axis.middle - axis.half);
        result["extent"].push_back(axis.middle + axis.half);
    }
    add_epoch(result, snapshot.units);
    result["molecular_weight"] = optional_json(snapshot.weight.molecular_weight);
    result["assumption"] =
        snapshot.weight.assumption.empty() ? Json() : Json(snapshot.weight.assumption);
    result["frames"] = report.frames;
    result["seconds"] = report.seconds;
    result["warnings"] = Json::array();
    for (const std::string& warning : snapshot.warnings) {
        result["warnings"].push_back(with_flags(warning));
    }
    if (report.verified_error) {
        result["verify"] = {{"error", *report.verified_error}};
    }
    return to_line(result);
}

}  // namespace twiddle::cli
