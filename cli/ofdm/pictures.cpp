#include "ofdm/pictures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>

#include "ofdm/options.hpp"
#include "plot/axes.hpp"
#include "twiddle/traces.hpp"

namespace twiddle::cli {
namespace {

constexpr double left_margin = 76;

/// The ranges of Eb/N0 and of the rate's logarithm that hold every point.
std::pair<plot::Axis, plot::Axis> ber_axes(const std::vector<BerCurve>& curves) {
    double first = LinkOptions::max_ebn0_db;
    double last = LinkOptions::min_ebn0_db;
    double lowest = 1e-2;
    for (const BerCurve& curve : curves) {
        for (const BerPoint& point : curve.points) {
            first = std::min(first, point.ebn0_db);
            last = std::max(last, point.ebn0_db);
            const BerPoint::Bounds bounds = point.confidence();
            lowest = std::min(lowest, point.errors == 0 ? bounds.high / 2 : bounds.low);
        }
    }
    const double margin = std::max(0.03 * (last - first), 0.5);
    return {plot::linear_axis(first - margin, last + margin, "Eb/N0 (dB)", 12),
            plot::log_axis(std::floor(std::log10(lowest)), 0, "Bit error rate")};
}

void draw_curve(plot::Canvas& canvas, const plot::Axes& axes, const plot::Axis& x,
                const BerCurve& curve, plot::Color color) {
    // A multipath rate is a sum over the carriers, so a large layout gets fewer steps.
    const int steps = curve.link.layout.data.size() > 4096 ? 20 : 200;
    std::vector<plot::Point> theory;
    for (int step = 0; step <= steps; ++step) {
        const double ebn0 = std::clamp(x.low + (x.high - x.low) * step / steps,
                                       LinkOptions::min_ebn0_db, LinkOptions::max_ebn0_db);
        theory.push_back({ebn0, std::log10(std::max(theoretical_ber(curve.link, ebn0), 1e-40))});
    }
    axes.curve(theory, {color, 1.2});
    for (const BerPoint& point : curve.points) {
        const auto place = [&](double rate) {
            return axes.place({point.ebn0_db, std::log10(rate)});
        };
        const plot::Point top = place(point.confidence().high);
        if (point.errors == 0) {
            const std::array<plot::Point, 4> triangle{
                {{top.x - 4, top.y}, {top.x + 4, top.y}, {top.x, top.y + 7}, {top.x - 4, top.y}}};
            canvas.line(triangle, {color, 1.2});
        } else {
            canvas.line(top, place(point.confidence().low), {color, 1.2});
            canvas.dot(place(point.ber()), 3, color);
        }
    }
}

}  // namespace

std::string describe_evm(double evm) {
    return fmt::format("{:.2f}% ({:.1f} dB)", 100 * evm, decibels(evm * evm));
}

std::string draw_constellation(const ReceivedPoints& received, const std::string& kind) {
    constexpr double side = 500;
    constexpr double reach = 1.6;
    constexpr std::size_t most_dots = 12000;
    const Constellation& constellation = received.modem.constellation;
    plot::Canvas canvas{left_margin + side + 24, plot::heading_height + side + 56, kind};
    const plot::Box box{left_margin, plot::heading_height, side, side};
    plot::draw_heading(canvas, box, std::filesystem::path{received.name}.filename().string(),
                       fmt::format("{} on {}; EVM {}", to_string(constellation.modulation),
                                   describe(received.modem.layout), describe_evm(received.evm)));
    const plot::Axes axes{canvas, box, plot::linear_axis(-reach, reach, "I", 8),
                          plot::linear_axis(-reach, reach, "Q", 8)};
    const std::size_t step = received.points.size() / most_dots + 1;
    for (std::size_t index = 0; index < received.points.size(); index += step) {
        const Modem::Sample point = received.points[index];
        if (std::abs(point.real()) < reach && std::abs(point.imag()) < reach) {
            canvas.dot(axes.place({point.real(), point.imag()}), received.evm < 0.01 ? 2 : 0.8,
                       plot::blue);
        }
    }
    for (const std::complex<double> ideal : constellation.points()) {
        const plot::Point at = axes.place({ideal.real(), ideal.imag()});
        canvas.line({at.x - 4, at.y}, {at.x + 4, at.y}, {plot::vermilion});
        canvas.line({at.x, at.y - 4}, {at.x, at.y + 4}, {plot::vermilion});
    }
    return canvas.finish();
}

std::string describe(const LinkOptions& link) {
    const std::string channel = link.fading == Fading::none ? "white noise"
                                : link.fading == Fading::rayleigh
                                    ? "Rayleigh fading"
                                    : fmt::format("{} taps", link.taps.size());
    return fmt::format("{}, through {}", describe(link.layout), channel);
}

std::string draw_ber(const std::vector<BerCurve>& curves, const std::string& kind) {
    constexpr std::array colors{plot::ink, plot::blue, plot::vermilion, plot::green, plot::purple};
    const plot::Box box{left_margin, plot::heading_height + 16, 700, 440};
    plot::Canvas canvas{box.right() + 24, box.bottom() + 56, kind};
    plot::draw_heading(canvas, {box.left, plot::heading_height, box.width, 0},
                       describe(curves.front().link),
                       "Lines: theory. Dots: simulation, with 95% intervals. "
                       "Triangles: the upper limit where no error came.");
    const auto [x, y] = ber_axes(curves);
    const plot::Axes axes{canvas, box, x, y};
    std::vector<plot::LegendEntry> legend;
    for (const BerCurve& curve : curves) {
        const Modulation modulation = curve.link.constellation.modulation;
        const plot::Color color = colors.at(static_cast<std::size_t>(modulation));
        draw_curve(canvas, axes, x, curve, color);
        legend.push_back({std::string{to_string(modulation)}, {color}});
    }
    axes.legend(legend);
    return canvas.finish();
}

}  // namespace twiddle::cli
