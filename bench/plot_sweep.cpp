// Draws the GPU FFT sweep from the benchmark's JSON.
#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "numbers.hpp"
#include "plot/axes.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::bench {
namespace {

int draw(const std::string& results, const std::string& picture) {
    const cli::Json json = cli::Json::parse(std::ifstream{results});
    plot::Canvas canvas{1000, 460, "png"};
    plot::Axis lengths{0, 25, "Length", {}};
    for (int bits = 2; bits <= 24; bits += 2) {
        lengths.ticks.push_back(
            {1.0 * bits, bits <= 16 ? std::to_string(1 << bits) : fmt::format("2^{}", bits)});
    }
    const plot::Axes axes{
        canvas, {80, 60, 880, 344}, lengths, plot::linear_axis(0, 5, "Speed over cuFFT", 10)};
    axes.curve(std::array<plot::Point, 2>{{{0, 1}, {25, 1}}}, {plot::faint_ink, 1, true});
    axes.legend({{"complex", {plot::blue}}, {"real", {plot::vermilion}}});
    canvas.text({80, 24}, "Forward FFTs of 2^27 points in all", {.size = 16, .bold = true});
    canvas.text({80, 48}, json.at("machine"), {.size = 11, .color = plot::faint_ink});
    for (const cli::Json& entry : json.at("cases")) {
        const std::string name = entry.at("case");
        const bool is_real = name.starts_with("gpu/fft/sweep/r2c/");
        if (is_real || name.starts_with("gpu/fft/sweep/c2c/")) {
            const double length = std::stod(name.substr(name.rfind('/') + 1));
            canvas.dot(axes.place({std::log2(length), entry.at("ratio")}), is_real ? 2.5 : 4,
                       is_real ? plot::vermilion : plot::blue);
        }
    }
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
    return run_program(
        "twiddle-plot-sweep", "Draws the FFT sweep.", argc, argv, [&](Command& program) {
            program.option({"RESULTS", "", "From twiddle-bench gpu/fft/worst --json", true},
                           results, parse_text);
            program.option({"PICTURE", "", "The PNG to write", true}, picture, parse_text);
            program.on_run([&] { return twiddle::bench::draw(results, picture); });
        });
}
