#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "render/options.hpp"
#include "render/page.hpp"
#include "subcommands.hpp"
#include "twiddle/error.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::cli {
namespace {

/// Bins at every scale, from the lowest frequencies to the highest.
std::vector<std::size_t> sample_bins(const Camera& camera) {
    constexpr std::size_t count = 48;
    const std::size_t pitch = camera.columns / 2 + 1;
    std::mt19937 random{1};
    std::vector<std::size_t> indices{0};
    for (std::size_t index = 1; index < count; ++index) {
        const auto within = [&](std::size_t size) {
            return random() % static_cast<std::size_t>(std::ceil(
                                  std::pow(size, (static_cast<double>(index) + 1) / count)));
        };
        const std::size_t row = within(camera.rows / 2 + 1);
        indices.push_back((index % 2 == 0 ? row : camera.rows - row) % camera.rows * pitch +
                          within(pitch));
    }
    return indices;
}

class RenderJob : SharedJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "",
             "A snapshot (any one of its files, or their folder), or a table of particles", true},
            report_.name, parse_text);
        command.repeated(
            {"-o,--output", "FILE", "Write a .png, .svg, .npy, .fits or .json; may be repeated"},
            output_paths_, output_of_kind({"png", "svg", "npy", "fits", "json"}));
        declare_json(command, json_);
        command.section("View");
        view_.declare(command);
        command.section("Particles and units");
        declare_particles(command, snapshot_, units_);
        command.section("Weighting and smoothing");
        declare_smoothing(command, snapshot_);
        command.section("Accuracy");
        command.option({"--method", "NAME",
                        "Method for a column density: hybrid, fourier or direct (default: hybrid)"},
                       report_.options.method,
                       one_of<RenderMethod>({{"hybrid", RenderMethod::hybrid},
                                             {"fourier", RenderMethod::fourier},
                                             {"direct", RenderMethod::direct}}));
        command.option(
            {"--tolerance", "E",
             "Relative error allowed in the image's transform, from 1e-5 to 1e-2 (default: 1e-4)"},
            report_.options.tolerance, parse_positive);
        command.section("Outputs");
        command.option(
            {"--spectrum", "FILE", "Write the image's 2-D Fourier transform to this .npy file"},
            spectrum_path_, output_of_kind({"npy"}));
        command.option(
            {"--range", "LOW:HIGH",
             "Ends of the colour scale; logarithmic if LOW is positive (default: fits the image)"},
            range_, parse_range);
        command.option({"--colormap", "NAME",
                        "Colours: heat, viridis, inferno or blue-red (default: heat; blue-red for "
                        "a velocity)"},
                       color_map_, parse_color_map);
        command.option(
            {"--frames", "N",
             "Draw a full turn about the vertical axis in N frames, as NAME_0000.png and so on"},
            frames_, count_between(1, most_frames));
        command.section("Accuracy");
        command.flag("--verify",
                     "Check sampled frequencies against a direct sum in double precision", verify_);
        command.section("Browser");
        serve_.declare(command,
                       "After drawing, serve a web page where you can rotate and zoom the view");
        command.section("Device");
        device_.declare(command);
        command_ = command;
    }

    int run() {
        view_.check();
        serve_.check();
        if (serve_.is_on && frames_) {
            throw UsageError("--serve starts from one view; leave out --frames");
        }
        if (view_.is_slice() && spectrum_path_) {
            throw UsageError("--spectrum is that of a projection; leave out --slice");
        }
        check_usage([&] { report_.options.validate(); });
        // These are never written. They make a bad path fail before a long read.
        std::optional<Outputs> trial{std::in_place, paths(0),
                                     std::vector<std::filesystem::path>{report_.name}};
        const std::string wrote = trial->summary();
        auto server = serve_.is_on ? std::make_unique<web::Server>(serve_, "render.html") : nullptr;
        read();
        compose();
        const Device device = device_.open_with_cufft(cpu_seconds());
        report_.device = device.info();
        Renderer renderer{device, report_.snapshot.particles, report_.options};
        if (verify_) {
            verify(renderer);
        }
        if (frames_) {
            orbit(renderer);
        } else {
            draw(renderer, 0);
        }
        trial.reset();
        if (report_.image.mass_in_view == 0) {
            warn(report_.is_slice
                     ? "no particle reaches the plane in view; check --slice, --center and --width"
                     : "no mass is in view; check --center, --width and --depth");
        }
        const std::string more = report_.frames > 1 && !wrote.empty()
                                     ? fmt::format("and {} more frames\n", report_.frames - 1)
                                     : "";
        print(json_ ? to_json(report_) : summary(report_) + wrote + more);
        if (server) {
            const std::vector<std::string> words =
                command_.value().given_but({"--serve", "--host", "--port", "--output", "--spectrum",
                                            "--json", "--verify", "--center", "--width", "--rotate",
                                            "--range", "--face-on", "--edge-on", "--slice"});
            RenderPage{report_, renderer, view_, range_, words}.serve(std::move(server));
        }
        return 0;
    }

private:
    static constexpr std::size_t most_frames = 10000;

    void read() {
        const Share& share = team().share;
        snapshot_.threads = device_.thread_count();
        snapshot_.share = share;
        snapshot_.velocities = view_.follows_spin();
        report_.snapshot = read_snapshot(report_.name, snapshot_);
        std::ranges::for_each(report_.snapshot.warnings, warn);
        const Particles& particles = report_.snapshot.particles;
        report_.particles =
            static_cast<std::size_t>(share.sum(static_cast<double>(particles.size())));
        report_.mass = share.sum(particles.mass());
        report_.weight = snapshot_.weight;
        report_.options.kernel = report_.snapshot.kernel;
        report_.options.share = share;
    }

    /// Chooses the view, the units and the colours.
    void compose() {
        Snapshot& snapshot = report_.snapshot;
        if (view_.is_in_rest_frame() && !snapshot.weight.is_line_of_sight) {
            throw UsageError("--rest-frame is for line-of-sight velocities; add --weight vlos");
        }
        report_.camera = view_.camera(snapshot, frames_ > 1, snapshot_.threads);
        report_.is_slice = view_.is_slice();
        if (view_.follows_spin()) {
            report_.found_degrees = view_.degrees();
        }
        if (!snapshot.weight.is_line_of_sight) {
            snapshot.particles.velocities = std::vector<Vector3>{};
        }
        const DisplayUnits& units = report_.units = {snapshot.units, units_, report_.camera.width};
        report_.unit = !report_.weight.empty() ? units.values()
                       : report_.is_slice      ? units.density()
                                               : units.column_density();
        if (!report_.weight.empty() && units.is_physical() && report_.unit.name.empty()) {
            warn(snapshot.warnings.emplace_back(
                "the unit of the weighted field is not known, so its values are as stored"));
        }
        report_.color_map =
            color_map_.value_or(snapshot.weight.is_velocity ? ColorMap::blue_red : ColorMap::heat);
    }

    /// A frame's outputs, with the spectrum last.
    [[nodiscard]] std::vector<std::string> paths(std::size_t frame) const {
        std::vector<std::string> paths = output_paths_;
        if (spectrum_path_) {
            paths.push_back(*spectrum_path_);
        }
        for (std::string& path : paths) {
            path.insert(path.rfind('.'), frames_ ? fmt::format("_{:04}", frame) : "");
        }
        return paths;
    }

    [[nodiscard]] double cpu_seconds() const {
        const auto particles = static_cast<double>(report_.particles);
        const auto pixels = static_cast<double>(report_.camera.columns * report_.camera.rows);
        const double each = report_.options.method == RenderMethod::direct
                                ? 1e-9 * particles * pixels
                                : 3e-7 * particles + 1e-7 * pixels;
        return each * static_cast<double>(frames_.value_or(1));
    }

    void verify(Renderer& renderer) {
        std::vector<std::complex<double>> spectrum = renderer.spectrum(report_.camera);
        const std::vector<std::size_t> indices = sample_bins(report_.camera);
        auto exact = exact_bins(report_.snapshot.particles, report_.options.kernel, report_.camera,
                                indices, snapshot_.threads);
        team().merge(spectrum);
        team().merge(exact);
        if (!team().is_root()) {
            return;
        }
        double error = 0;
        double size = 0;
        for (std::size_t index = 0; index < indices.size(); ++index) {
            error = std::hypot(error, std::abs(spectrum[indices[index]] - exact[index]));
            size = std::hypot(size, std::abs(exact[index]));
        }
        report_.verified_error = error == 0 ? 0 : error / size;
        const double limit = report_.options.method == RenderMethod::direct
                                 ? RenderOptions::min_tolerance
                                 : report_.options.tolerance;
        if (std::isnan(error) || report_.verified_error > limit) {
            throw Error(fmt::format(
                "the spectrum is {:.1e} from the direct sum, past the tolerance of {:g}",
                error / size, limit));
        }
    }

    /// A disc that starts face-on shows its speeds only a quarter of a turn later. Only the root
    /// has the whole images, and only the root uses the range.
    [[nodiscard]] ColorRange range_of_speeds(Renderer& renderer) const {
        Camera turned = report_.camera;
        turned.rotation = turned.rotation.turned({0, 90, 0});
        const ColorRange first =
            suggest_range(report_, make_image(report_, renderer, report_.camera));
        const ColorRange second = suggest_range(report_, make_image(report_, renderer, turned));
        return {std::min(first.first, second.first), std::max(first.second, second.second)};
    }

    /// Each frame's files appear as it is done. The report is left with the first frame's view.
    void orbit(Renderer& renderer) {
        const Camera first = report_.camera;
        if (!range_ && report_.snapshot.weight.is_line_of_sight) {
            range_ = range_of_speeds(renderer);
        }
        double first_mass = 0;
        stop_on_signals();
        ProgressBar bar{frames_, " frames"};
        for (std::size_t frame = 0;
             frame < frames_ && (frame == 0 || !team().share.any(stop_requested())); ++frame) {
            report_.camera.rotation = first.rotation.turned(
                {0, 360 * static_cast<double>(frame) / static_cast<double>(*frames_), 0});
            draw(renderer, frame);
            first_mass = frame == 0 ? report_.image.mass_in_view : first_mass;
            bar.advance(1);
        }
        if (report_.frames < *frames_) {
            warn(report_.snapshot.warnings.emplace_back(
                fmt::format("stopped after {} of {} frames", report_.frames, *frames_)));
        }
        report_.camera = first;
        report_.image.mass_in_view = first_mass;
    }

    void draw(Renderer& renderer, std::size_t frame) {
        const Camera& camera = report_.camera;
        Outputs outputs{paths(frame), report_.snapshot.files};
        const Stopwatch stopwatch;
        report_.image = make_image(report_, renderer, camera);
        report_.seconds += stopwatch.seconds();
        ++report_.frames;
        std::vector<std::complex<double>> bins;
        if (spectrum_path_) {
            bins = renderer.spectrum(camera);
            team().merge(bins);
        }
        if (!team().is_root()) {
            return;
        }
        for (std::size_t index = 0; index < output_paths_.size(); ++index) {
            write(outputs.files()[index]);
        }
        if (spectrum_path_) {
            outputs.files().back().write(
                npy_header({'c', sizeof(bins[0])}, {camera.rows, camera.columns / 2 + 1}));
            outputs.files().back().write(std::as_bytes(std::span{bins}));
        }
        outputs.commit();
    }

    void write(OutputFile& file) {
        const std::string kind = kind_of(file.path());
        if (kind == "npy") {
            file.write(
                npy_header({'f', sizeof(double)}, {report_.image.rows, report_.image.columns}));
            file.write(std::as_bytes(std::span{report_.image.pixels}));
        } else if (kind == "fits" || kind == "json") {
            file.write(kind == "fits" ? to_fits(report_) : to_json(report_));
        } else {
            // An orbit keeps the colours of its first frame.
            range_ = range_ ? range_ : suggest_range(report_, report_.image);
            file.write(to_picture(report_, *range_, kind));
        }
    }

    std::vector<std::string> output_paths_;
    std::optional<std::string> spectrum_path_;
    SnapshotOptions snapshot_;
    std::string units_ = "file";
    std::optional<ColorMap> color_map_;
    ViewOptions view_;
    DeviceOptions device_;
    web::ServeOptions serve_;
    std::optional<Command> command_;
    std::optional<ColorRange> range_;
    std::optional<std::size_t> frames_;
    bool verify_ = false;
    bool json_ = false;

    RenderReport report_;
};

}  // namespace

Image make_image(const RenderReport& report, Renderer& renderer, const Camera& camera) {
    Image image;
    if (report.weight.empty()) {
        image = report.is_slice ? renderer.slice(camera) : renderer.image(camera);
        team().merge(image);
    } else {
        const Weight weight = report.snapshot.weight.is_line_of_sight
                                  ? Weight::line_of_sight_velocity
                                  : Weight::values;
        WeightedImage images = report.is_slice ? renderer.weighted_slice(camera, weight)
                                               : renderer.weighted(camera, weight);
        team().merge(images);
        image = images.mean();
    }
    for (double& pixel : image.pixels) {
        pixel *= report.unit.scale;
    }
    image.noise *= report.unit.scale;
    return image;
}

void add_render(Command& program) {
    attach<RenderJob>(program.subcommand(
        "render", "Draw a snapshot's column density, a slice through it, or a weighted map",
        {"twiddle render snapshot_042.hdf5 -o gas.png --types gas --periodic",
         "twiddle render snapshot_042.hdf5 --center densest --face-on --width 40kpc -o disc.png",
         "twiddle render halo.npy --width 4 --rotate 30,0,0 --size 1920x1080 -o halo.fits",
         "twiddle render galaxy.tipsy --weight temperature --frames 120 -o orbit.png",
         "twiddle render halo.npy --serve"}));
}

}  // namespace twiddle::cli
