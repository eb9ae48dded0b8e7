// Simulates both modems through multipath, and draws the manual's plot of their packet error rates.
#include <fmt/format.h>

#include <cmath>

#include "console.hpp"
#include "numbers.hpp"
#include "plot/axes.hpp"
#include "support/air.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::bench {
namespace {

constexpr double lowest_rate = -2.3;  // as a logarithm

struct Case {
    std::string name;
    test::Waveform waveform;
    double first_snr;
};

/// Where a curve falls through a packet error rate of 10%.
double snr_at_a_tenth(std::span<const plot::Point> curve) {
    for (std::size_t index = 1; index < curve.size(); ++index) {
        if (const plot::Point above = curve[index - 1], below = curve[index]; below.y <= -1) {
            return std::lerp(above.x, below.x, (above.y + 1) / (above.y - below.y));
        }
    }
    return NAN;
}

void draw_panel(plot::Canvas& canvas, double top, const std::string& title,
                const std::vector<Case>& cases, int packets) {
    constexpr std::array colors{plot::ink, plot::blue, plot::vermilion, plot::green};
    canvas.text({80, top - 12}, title, {.size = 13, .bold = true});
    const plot::Axes axes{canvas,
                          {80, top, 880, 250},
                          plot::linear_axis(-2, 34, "SNR (dB)", 20),
                          plot::log_axis(lowest_rate, 0, "Packet error rate")};
    std::vector<plot::LegendEntry> legend;
    for (const auto& [name, waveform, first_snr] : cases) {
        std::vector<plot::Point> real;
        std::vector<plot::Point> ideal;
        const auto logarithm = [&](int errors) { return std::log10((errors + 1e-3) / packets); };
        for (int step = 0; step < 20 && (real.empty() || real.back().y > lowest_rate); ++step) {
            const double snr = first_snr + step;
            const test::PacketErrors errors = test::count_packet_errors(waveform, snr, packets);
            real.push_back({snr, logarithm(errors.real)});
            ideal.push_back({snr, logarithm(errors.ideal)});
        }
        const plot::Color color = colors.at(legend.size());
        axes.curve(real, {color, 1.8});
        axes.curve(ideal, {color, 1.2, true});
        legend.push_back({name, {color}});
        cli::print(fmt::format("{}, {}: 10% lost at {:.1f} dB, {:.2f} dB from the ideal receiver\n",
                               title, name, snr_at_a_tenth(real),
                               snr_at_a_tenth(real) - snr_at_a_tenth(ideal)));
    }
    axes.legend(legend);
}

int draw(const std::string& picture, int packets) {
    const auto plain = [](Modulation modulation, CodeRate rate) {
        return PacketOptions{.constellation = {modulation}, .code_rate = rate};
    };
    plot::Canvas canvas{1000, 730, "png"};
    plot::draw_heading(canvas, {80, plot::heading_height, 880, 0},
                       "Packets of 1000 bytes through Rayleigh multipath",
                       "Solid: the receiver. Dashed: the same receiver, given the true timing, "
                       "carrier offset and channel.");
    draw_panel(canvas, 92, "ofdm --packets",
               {{"BPSK 1/2", plain(Modulation::bpsk, CodeRate::half), -1},
                {"QPSK 1/2", plain(Modulation::qpsk, CodeRate::half), 2},
                {"16-QAM 2/3", plain(Modulation::qam16, CodeRate::two_thirds), 10},
                {"64-QAM 3/4", plain(Modulation::qam64, CodeRate::three_quarters), 16}},
               packets);
    draw_panel(canvas, 424, "wifi",
               {{"6 Mbit/s", WifiFrameOptions{6}, -2},
                {"24 Mbit/s", WifiFrameOptions{24}, 6},
                {"MCS 4", WifiFrameOptions{.mcs = 4}, 10},
                {"MCS 7", WifiFrameOptions{.mcs = 7}, 17}},
               packets);
    OutputFile file{picture};
    file.write(canvas.finish());
    file.commit();
    return 0;
}

}  // namespace
}  // namespace twiddle::bench

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    std::string picture;
    std::size_t packets = 2000;
    return run_program(
        "twiddle-plot-packet-errors", "Draws both modems' packet error rates against SNR.", argc,
        argv, [&](Command& program) {
            program.option({"PICTURE", "", "The PNG to write", true}, picture, parse_text);
            program.option({"--packets", "N", "To send at each SNR (2000)"}, packets,
                           count_between(10, 1'000'000));
            program.on_run(
                [&] { return twiddle::bench::draw(picture, static_cast<int>(packets)); });
        });
}
