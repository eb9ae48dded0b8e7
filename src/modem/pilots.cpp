#include "modem/pilots.hpp"

#include <algorithm>
#include <limits>
#include <vector>

namespace twiddle::modem {
namespace {

struct Knot {
    int carrier;
    std::complex<double> gain;
};

/// Radians for each carrier, from the closest pairs of pilots, whose turn is the least ambiguous.
double mean_turn(const std::vector<Knot>& knots) {
    int closest = std::numeric_limits<int>::max();
    std::complex<double> sum;
    for (std::size_t index = 1; index < knots.size(); ++index) {
        const int gap = knots[index].carrier - knots[index - 1].carrier;
        if (gap < closest) {
            closest = gap;
            sum = 0;
        }
        if (gap == closest) {
            sum += knots[index].gain * std::conj(knots[index - 1].gain);
        }
    }
    return std::arg(sum) / closest;
}

}  // namespace

void interpolate_response(const OfdmLayout& layout, std::span<const std::complex<double>> gains,
                          std::span<std::complex<float>> response) {
    std::vector<Knot> knots;
    for (std::size_t index = 0; index < gains.size(); ++index) {
        knots.push_back({layout.pilots[index].carrier, gains[index]});
    }
    std::ranges::sort(knots, {}, &Knot::carrier);
    const double turn = mean_turn(knots);
    for (Knot& knot : knots) {
        knot.gain *= std::polar(1.0, -turn * knot.carrier);
    }
    const auto size = static_cast<int>(layout.fft_size);
    std::size_t next = 0;
    for (int carrier = -(size / 2); carrier <= (size - 1) / 2; ++carrier) {
        next += next < knots.size() && knots[next].carrier <= carrier ? 1U : 0U;
        // Beyond the outermost pilots the two are the same.
        const Knot& below = knots[std::max<std::size_t>(next, 1) - 1];
        const Knot& above = knots[std::min(next, knots.size() - 1)];
        const double share = static_cast<double>(carrier - below.carrier) /
                             std::max(above.carrier - below.carrier, 1);
        response[layout.bin_of(carrier)] =
            (below.gain + share * (above.gain - below.gain)) * std::polar(1.0, turn * carrier);
    }
}

}  // namespace twiddle::modem
