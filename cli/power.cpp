#include <algorithm>
#include <cmath>

#include "common_options.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "power/report.hpp"
#include "render/lengths.hpp"
#include "subcommands.hpp"
#include "twiddle/error.hpp"

namespace twiddle::cli {
namespace {

bool fits(const Particles& particles, const Vector3& box) {
    constexpr double slack = 1.1;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto [low, high] = std::ranges::minmax(
            particles.positions, {}, [&](const Vector3& position) { return position[axis]; });
        if (high[axis] - low[axis] > slack * box[axis]) {
            return false;
        }
    }
    return true;
}

/// Only a lattice or a glass has shells far under its shot noise.
bool is_regular(const PowerSpectrum& spectrum) {
    return std::ranges::min(spectrum.power) < 0.01 * spectrum.shot_noise;
}

class PowerJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "",
             "A snapshot (any one of its files, or their folder), or a table of particles", true},
            report_.name, parse_text);
        command.repeated(
            {"-o,--output", "FILE",
             "Write the power spectrum to a .png, .svg, .csv or .json; may be repeated"},
            output_paths_, output_of_kind({"png", "svg", "csv", "json"}));
        command.option({"--grid", "N",
                        "Measure up to the Nyquist frequency of an N^3 grid; N is at most 1024 "
                        "(default: 256)"},
                       report_.options.grid,
                       count_between(PowerOptions::min_grid, PowerOptions::max_grid));
        command.option(
            {"--tolerance", "E",
             "Relative error allowed in each shell's power, from 1e-4 to 1e-2 (default: 1e-2)"},
            report_.options.tolerance, parse_positive);
        declare_particles(command, snapshot_, units_);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        check_usage([&] { report_.options.validate(); });
        Outputs outputs{output_paths_, {report_.name}};
        read();
        outputs.protect(report_.snapshot.files);
        const Particles& particles = report_.snapshot.particles;
        const Device device = device_.open_with_cufft(6e-8 * static_cast<double>(particles.size()) +
                                                      1e-8 * std::pow(report_.options.grid, 3));
        report_.device = device.info();
        const Stopwatch stopwatch;
        report_.spectrum = PowerEstimator{device, report_.options}.measure(particles).rescaled(
            report_.units.length().scale);
        report_.seconds = stopwatch.seconds();
        if (is_regular(report_.spectrum) &&
            report_.options.tolerance > PowerOptions::min_tolerance) {
            warn(report_.snapshot.warnings.emplace_back(
                "the particles lie near a lattice or a glass, whose peaks may leak into the "
                "weakest shells; use --tolerance 1e-4"));
        }
        for (OutputFile& file : outputs.files()) {
            const std::string kind = kind_of(file.path());
            file.write(kind == "csv"    ? to_csv(report_)
                       : kind == "json" ? to_json(report_)
                                        : to_picture(report_, kind));
        }
        outputs.commit();
        print(json_ ? to_json(report_) : summary(report_) + outputs.summary());
        return 0;
    }

private:
    void read() {
        snapshot_.radii = false;
        Snapshot& snapshot = report_.snapshot = read_snapshot(report_.name, snapshot_);
        if (!snapshot.box) {
            throw FileError(
                "a power spectrum needs a periodic box, and the file states none; give --box");
        }
        if (!fits(snapshot.particles, *snapshot.box)) {
            snapshot.warnings.emplace_back(
                "the particles span more than the box, and are wrapped into it; check --box");
        }
        std::ranges::for_each(snapshot.warnings, warn);
        report_.options.box = *snapshot.box;
        report_.units = {snapshot.units, units_, std::ranges::max(*snapshot.box)};
    }

    std::vector<std::string> output_paths_;
    SnapshotOptions snapshot_;
    std::string units_ = "file";
    DeviceOptions device_;
    bool json_ = false;

    PowerReport report_;
};

}  // namespace

void add_power(Command& program) {
    attach<PowerJob>(program.subcommand(
        "power", "Measure the matter power spectrum of a snapshot",
        {"twiddle power snapshot_042.hdf5 --types dark -o power.png",
         "twiddle power snapshot_042.hdf5 --grid 512 --units cMpc/h -o power.csv",
         "twiddle power points.csv --box 100 --json"}));
}

}  // namespace twiddle::cli
