#include "twiddle/constellation.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "core/text.hpp"
#include "modem/alphabet.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

constexpr std::array<std::string_view, 5> modulation_names{"bpsk", "qpsk", "16qam", "64qam",
                                                           "256qam"};

std::complex<double> unit_of(const Constellation& constellation) {
    if (constellation.modulation == Modulation::bpsk) {
        return constellation.labels == Labels::nr ? std::polar(1.0, std::numbers::pi / 4) : 1;
    }
    return std::sqrt(1.5 / ((1 << constellation.bits()) - 1));
}

unsigned label_at(const modem::Alphabet& alphabet, std::complex<double> levels) {
    float i[] = {static_cast<float>(levels.real())};
    float q[] = {static_cast<float>(levels.imag())};
    unsigned label[1];
    modem::decide(alphabet, i, q, label);
    return label[0];
}

}  // namespace

modem::Alphabet::Alphabet(const Constellation& constellation)
    : bits(static_cast<int>(constellation.bits())),
      axis_bits((bits + 1) / 2),
      bit_step(constellation.labels == Labels::nr ? 2 : 1),
      q_offset(constellation.labels == Labels::nr ? 1 : axis_bits),
      ones(constellation.labels == Labels::nr ? 0 : (1U << bits) - 1),
      unit{static_cast<float>(unit_of(constellation).real()),
           static_cast<float>(unit_of(constellation).imag())} {}

Modulation parse_modulation(std::string_view name) {
    std::string word = detail::lower_case(name);
    std::erase(word, '-');
    word = word.starts_with("qam") ? word.substr(3) + "qam" : word;
    const auto* const found = std::ranges::find(modulation_names, word == "4qam" ? "qpsk" : word);
    if (found == modulation_names.end()) {
        throw ArgumentError(detail::concat("unknown modulation ", detail::quote(name),
                                           "; use bpsk, qpsk, 16qam, 64qam or 256qam"));
    }
    return static_cast<Modulation>(found - modulation_names.begin());
}

std::string_view to_string(Modulation modulation) {
    return modulation_names.at(static_cast<std::size_t>(modulation));
}

Labels parse_labels(std::string_view name) {
    const std::string word = detail::lower_case(name);
    if (word != "wifi" && word != "nr") {
        throw ArgumentError(
            detail::concat("unknown labels ", detail::quote(name), "; use wifi or nr"));
    }
    return word == "nr" ? Labels::nr : Labels::wifi;
}

std::string_view to_string(Labels labels) {
    return labels == Labels::nr ? "nr" : "wifi";
}

unsigned Constellation::bits() const {
    constexpr std::array<unsigned, 5> counts{1, 2, 4, 6, 8};
    return counts.at(static_cast<std::size_t>(modulation));
}

std::vector<std::complex<double>> Constellation::points() const {
    const modem::Alphabet alphabet{*this};
    const int last_i = (1 << alphabet.axis_bits) - 1;
    const int last_q = alphabet.bits == 1 ? 0 : last_i;
    std::vector<std::complex<double>> points(std::size_t{1} << bits());
    for (int i = -last_i; i <= last_i; i += 2) {
        for (int q = -last_q; q <= last_q; q += 2) {
            const std::complex<double> levels(i, q);
            points[label_at(alphabet, levels)] = levels * unit_of(*this);
        }
    }
    return points;
}

double Constellation::error_vector_magnitude(std::span<const std::complex<float>> received) const {
    const modem::Alphabet alphabet{*this};
    const std::vector<std::complex<double>> ideal = points();
    const std::complex<double> to_levels = 1.0 / unit_of(*this);
    double sum = 0;
    double count = 0;
    for (const std::complex<double> point : received) {
        if (std::isfinite(point.real() + point.imag())) {
            sum += std::norm(point - ideal[label_at(alphabet, point * to_levels)]);
            ++count;
        }
    }
    return count == 0 ? 0 : std::sqrt(sum / count);
}

}  // namespace twiddle
