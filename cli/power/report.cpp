#include "power/report.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "flags.hpp"
#include "numbers.hpp"
#include "plot/axes.hpp"
#include "render/lengths.hpp"

namespace twiddle::cli {
namespace {

/// For example "1/kpc" or "h/cMpc".
Unit wave_number_unit(const DisplayUnits& units) {
    const std::string& length = units.length().name;
    return {length.empty()
                ? ""
                : (length.ends_with("/h") ? "h/" : "1/") + length.substr(0, length.find('/'))};
}

Unit volume_unit(const DisplayUnits& units) {
    const std::string& length = units.length().name;
    return {length.empty()
                ? ""
                : length.substr(0, length.find('/')) + (length.ends_with("/h") ? "^3/h^3" : "^3")};
}

/// For example "4096 particles (gas, dark)". A table's particles have no type.
std::string describe_particles(const Snapshot& snapshot) {
    std::vector<std::string> names;
    std::ranges::transform(snapshot.groups, std::back_inserter(names), &ParticleGroup::type);
    return fmt::format(
        "{} particles{}", snapshot.particles.size(),
        names.front() == "particles" ? "" : fmt::format(" ({})", fmt::join(names, ", ")));
}

}  // namespace

std::string summary(const PowerReport& report) {
    const PowerSpectrum& spectrum = report.spectrum;
    std::string text = fmt::format("{}: {}, {}, in a box of {:.7g}\n", printable(report.name),
                                   report.snapshot.format, describe_particles(report.snapshot),
                                   fmt::join(report.options.box, " x "));
    if (report.snapshot.groups.front().masses_are_assumed) {
        text += "Mass: 1 for each particle, as there is no such column\n";
    }
    text += units_line(report.snapshot.units, report.units);
    text += fmt::format("{:>6} {:>16} {:>20} {:>10}\n", "Shell",
                        with_unit_name("k", wave_number_unit(report.units).name),
                        with_unit_name("P(k)", volume_unit(report.units).name), "Modes");
    const std::size_t shells = spectrum.k.size();
    for (std::size_t shell = 1; shell < 2 * shells; shell *= 2) {
        const std::size_t index = std::min(shell, shells) - 1;
        text += fmt::format("{:>6} {:>16.5g} {:>20.5g} {:>10}\n", index + 1, spectrum.k[index],
                            spectrum.power[index], spectrum.modes[index]);
    }
    return text +
           fmt::format(
               "Shot noise: {:.5g}, which is not subtracted\nMeasured {} shell{} in {} on {}\n",
               spectrum.shot_noise, shells, shells == 1 ? "" : "s",
               with_unit(report.seconds, "s", 3), describe(report.device));
}

std::string to_json(const PowerReport& report) {
    const Snapshot& snapshot = report.snapshot;
    const PowerSpectrum& spectrum = report.spectrum;
    Json result = json_result(report.device.id);
    result["input"] = {{"name", report.name},
                       {"format", snapshot.format},
                       {"parts", snapshot.files.size()},
                       {"box", report.options.box}};
    result["particles"] = snapshot.particles.size();
    result["mass"] = snapshot.particles.mass();
    for (const ParticleGroup& group : snapshot.groups) {
        result["types"].push_back({{"type", group.type}, {"particles", group.count}});
    }
    add_epoch(result, snapshot.units);
    result["units"] = {{"length", unit_json(report.units.length())},
                       {"length_scale", report.units.length().scale},
                       {"k", unit_json(wave_number_unit(report.units))},
                       {"power", unit_json(volume_unit(report.units))}};
    result["grid"] = report.options.grid;
    result["tolerance"] = report.options.tolerance;
    result["fundamental"] = spectrum.fundamental;
    result["shot_noise"] = spectrum.shot_noise;
    result["k"] = spectrum.k;
    result["power"] = spectrum.power;
    result["modes"] = spectrum.modes;
    result["seconds"] = report.seconds;
    result["warnings"] = Json::array();
    for (const std::string& warning : snapshot.warnings) {
        result["warnings"].push_back(with_flags(warning));
    }
    return to_line(result);
}

std::string to_csv(const PowerReport& report) {
    const PowerSpectrum& spectrum = report.spectrum;
    std::string text = "k,power,modes,shot_noise\n";
    for (std::size_t shell = 0; shell < spectrum.k.size(); ++shell) {
        text += fmt::format("{},{},{},{}\n", spectrum.k[shell], spectrum.power[shell],
                            spectrum.modes[shell], spectrum.shot_noise);
    }
    return text;
}

std::string to_picture(const PowerReport& report, const std::string& kind) {
    constexpr double most_decades = 10;
    constexpr std::size_t dotted_shells = 16;
    const PowerSpectrum& spectrum = report.spectrum;
    const double noise = std::log10(spectrum.shot_noise);
    const double high = std::max(std::log10(std::ranges::max(spectrum.power)), noise);
    const double low = std::min(
        std::max(std::log10(std::ranges::min(spectrum.power)), high - most_decades), noise);
    std::vector<plot::Point> curve;
    for (std::size_t shell = 0; shell < spectrum.k.size(); ++shell) {
        curve.push_back(
            {std::log10(spectrum.k[shell]), std::max(std::log10(spectrum.power[shell]), low)});
    }
    const double left = curve.front().x - 0.08;
    const double right = curve.back().x + 0.08;
    const double margin = std::max(0.05 * (high - low), 0.1);

    const plot::Box box{92, plot::heading_height, 640, 420};
    plot::Canvas canvas{box.right() + 28, box.bottom() + 56, kind};
    const std::string epoch = report.units.epoch();
    plot::draw_heading(canvas, box, std::filesystem::path{report.name}.filename().string(),
                       fmt::format("{}, grid {}{}{}", describe_particles(report.snapshot),
                                   report.options.grid, epoch.empty() ? "" : ", ", epoch));
    const plot::Axes axes{
        canvas, box,
        plot::log_axis(left, right, with_unit_name("k", wave_number_unit(report.units).name)),
        plot::log_axis(low - margin, high + margin,
                       with_unit_name("P(k)", volume_unit(report.units).name))};
    const plot::Pen power_pen{plot::blue, 1.6};
    const plot::Pen noise_pen{plot::faint_ink, 1.2, true};
    axes.curve(std::array{plot::Point{left, noise}, plot::Point{right, noise}}, noise_pen);
    axes.curve(curve, power_pen);
    for (const plot::Point& point : std::span{curve}.first(std::min(curve.size(), dotted_shells))) {
        canvas.dot(axes.place(point), 2.5, power_pen.color);
    }
    axes.legend({{"Power", power_pen}, {"Shot noise", noise_pen}});
    return canvas.finish();
}

}  // namespace twiddle::cli
