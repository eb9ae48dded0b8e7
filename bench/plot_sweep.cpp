// Draws the manual's two plots of speed against size, from the benchmark's JSON.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "numbers.hpp"
#include "plot/axes.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::bench {
namespace {

/// The base-2 logarithm of the size, and the field, of each case whose name is `start` and a size.
std::vector<plot::Point> series(const cli::Json& json, const std::string& start,
                                const char* field) {
    std::vector<plot::Point> points;
    for (const cli::Json& entry : json.at("cases")) {
        const std::string name = entry.at("case");
        if (name.starts_with(start) &&
            name.find_first_not_of("0123456789", start.size()) == std::string::npos) {
            points.push_back({std::log2(std::stod(name.substr(start.size()))), entry.at(field)});
        }
    }
    std::ranges::sort(points, {}, &plot::Point::x);
    return points;
}

plot::Axes make_axes(plot::Canvas& canvas, const cli::Json& json, const std::string& title,
                     plot::Axis sizes, const plot::Axis& speeds) {
    for (int bits = 2; bits < sizes.high; bits += 2) {
        if (bits > sizes.low) {
            sizes.ticks.push_back(
                {1.0 * bits, bits <= 16 ? std::to_string(1 << bits) : fmt::format("2^{}", bits)});
        }
    }
    canvas.text({80, 24}, title, {.size = 16, .bold = true});
    canvas.text({80, 48}, json.at("machine"), {.size = 11, .color = plot::faint_ink});
    return {canvas, {80, 60, 880, 344}, sizes, speeds};
}

void draw_fft(plot::Canvas& canvas, const cli::Json& json) {
    const plot::Axes axes =
        make_axes(canvas, json, "Forward FFTs of 2^27 points in all", {0, 25, "Length", {}},
                  plot::linear_axis(0, 6, "Speed over cuFFT", 7));
    axes.curve(std::array<plot::Point, 2>{{{0, 1}, {25, 1}}}, {plot::faint_ink, 1, true});
    axes.legend({{"complex", {plot::blue}}, {"real", {plot::vermilion}}});
    for (const plot::Point& point : series(json, "gpu/fft/sweep/c2c/", "ratio")) {
        canvas.dot(axes.place(point), 4, plot::blue);
    }
    for (const plot::Point& point : series(json, "gpu/fft/sweep/r2c/", "ratio")) {
        canvas.dot(axes.place(point), 2.5, plot::vermilion);
    }
}

void draw_spectrum(plot::Canvas& canvas, const cli::Json& json) {
    const plot::Axes axes =
        make_axes(canvas, json, "Max-hold of 2^27 samples of int16 IQ", {3, 23, "Frame size", {}},
                  plot::linear_axis(0, 800, "GS/s", 9));
    const auto draw = [&](const char* start, const char* field, plot::Color color) {
        std::vector<plot::Point> points = series(json, start, field);
        for (plot::Point& point : points) {
            point.y = 0x1p27 / point.y / 1e6;
            canvas.dot(axes.place(point), 3, color);
        }
        axes.curve(points, {color, 1.5});
    };
    draw("gpu/spectrum/max/", "peer", plot::vermilion);
    draw("gpu/spectrum/cufftdx/", "peer", plot::green);
    draw("gpu/spectrum/max/", "ours", plot::blue);
    axes.legend({{"Twiddle", {plot::blue}},
                 {"cuFFTDx, fused by hand", {plot::green}},
                 {"cuFFT chain", {plot::vermilion}}});
}

int draw(const std::string& results, const std::string& picture, bool is_spectrum) {
    plot::Canvas canvas{1000, 460, "png"};
    (is_spectrum ? draw_spectrum : draw_fft)(canvas, cli::Json::parse(std::ifstream{results}));
    OutputFile file{picture};
    file.write(canvas.finish());
    file.commit();
    return 0;
}

}  // namespace
}  // namespace twiddle::bench

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    std::string results;
    std::string picture;
    bool is_spectrum = false;
    return run_program(
        "twiddle-plot-sweep", "Draws the FFT's speed, or the spectrum's, against size.", argc, argv,
        [&](Command& program) {
            program.option({"RESULTS", "", "From twiddle-bench --json", true}, results, parse_text);
            program.option({"PICTURE", "", "The PNG to write", true}, picture, parse_text);
            program.flag("--spectrum", "Draw the spectrum and its peers", is_spectrum);
            program.on_run([&] { return twiddle::bench::draw(results, picture, is_spectrum); });
        });
}
