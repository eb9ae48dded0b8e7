// What a link is, and the error rate that follows from it.
#include "modem/link_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "fft/engine.hpp"
#include "modem/alphabet.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;

double power_of(const std::vector<std::complex<double>>& taps) {
    return std::accumulate(taps.begin(), taps.end(), 0.0, [](double sum, std::complex<double> tap) {
        return sum + std::norm(tap);
    });
}

/// The error rate is the sum of weights[n] x P(the noise on an axis exceeds n levels). Each
/// boundary that the noise crosses changes one bit, for better or worse.
std::vector<double> crossing_weights(int axis_bits) {
    const unsigned levels = 1U << axis_bits;
    const auto differing_bits = [](unsigned first, unsigned second) {
        return std::popcount((first ^ first >> 1) ^ (second ^ second >> 1));
    };
    std::vector<double> weights(2 * levels);
    for (unsigned sent = 0; sent < levels; ++sent) {
        for (unsigned decided = sent + 1; decided < levels; ++decided) {
            const int change = differing_bits(sent, decided) - differing_bits(sent, decided - 1);
            weights[2 * (decided - sent) - 1] += 2.0 * change / levels / axis_bits;
        }
    }
    return weights;
}

}  // namespace

std::vector<std::complex<double>> modem::fixed_response(const LinkOptions& options) {
    const std::size_t size = options.layout.fft_size;
    if (options.fading != Fading::multipath) {
        return std::vector<std::complex<double>>(size, 1);
    }
    const double scale = 1 / std::sqrt(power_of(options.taps));
    std::vector<std::complex<double>> response(size);
    for (std::size_t delay = 0; delay < options.taps.size(); ++delay) {
        response[delay % size] += options.taps[delay] * scale;
    }
    auto* const bytes = reinterpret_cast<std::byte*>(response.data());
    detail::make_cpu_fft({.shape = {size}, .is_double = true}, nullptr)
        ->run({Direction::forward, bytes, bytes, 1});
    return response;
}

double modem::linear_ebn0(double ebn0_db) {
    if (std::isnan(ebn0_db) || ebn0_db < LinkOptions::min_ebn0_db ||
        ebn0_db > LinkOptions::max_ebn0_db) {
        throw ArgumentError(concat("Eb/N0 must be from ", LinkOptions::min_ebn0_db, " to ",
                                   LinkOptions::max_ebn0_db, " dB, not ", ebn0_db));
    }
    return std::pow(10, ebn0_db / 10);
}

void LinkOptions::validate() const {
    layout.validate();
    if (fading != Fading::multipath) {
        if (!taps.empty()) {
            throw ArgumentError("taps have no effect unless the fading is multipath");
        }
        return;
    }
    if (!std::isnormal(power_of(taps))) {
        throw ArgumentError("multipath needs finite taps that are not all zero");
    }
    const std::size_t shortest = std::ranges::min(layout.prefixes);
    if (taps.size() > shortest + 1) {
        throw ArgumentError(concat(taps.size(), " taps outlast a prefix of ", shortest,
                                   " samples; lengthen the prefix to ", taps.size() - 1));
    }
}

double BerPoint::ber() const {
    return bits == 0 ? 0 : static_cast<double>(errors) / static_cast<double>(bits);
}

BerPoint::Bounds BerPoint::confidence() const {
    constexpr double deviations = 1.959964;
    constexpr double squared = deviations * deviations;
    const auto wrong = static_cast<double>(errors);
    const double center = wrong + squared / 2;
    const double spread = deviations * std::sqrt(wrong * (1 - ber()) + squared / 4);
    const double total = static_cast<double>(bits) + squared;
    return {errors == 0 ? 0 : (center - spread) / total, std::min((center + spread) / total, 1.0)};
}

double theoretical_ber(const LinkOptions& options, double ebn0_db) {
    options.validate();
    const modem::Alphabet alphabet{options.constellation};
    const double level_power = alphabet.bits == 1 ? 1 : 1.5 / ((1 << alphabet.bits) - 1);
    const double level_snr = level_power * alphabet.bits * modem::linear_ebn0(ebn0_db);
    const std::vector<double> weights = crossing_weights(alphabet.axis_bits);
    const auto rate_at = [&](double gain) {
        double rate = 0;
        for (std::size_t levels = 1; levels < weights.size(); levels += 2) {
            const double snr = static_cast<double>(levels * levels) * level_snr * gain;
            // The first is 1 - sqrt(snr / (1 + snr)), without its cancellation.
            const double twice = options.fading == Fading::rayleigh
                                     ? 1 / (1 + snr + std::sqrt(snr * (1 + snr)))
                                     : std::erfc(std::sqrt(snr));
            rate += weights[levels] * twice / 2;
        }
        return rate;
    };
    if (options.fading != Fading::multipath) {
        return rate_at(1);
    }
    const std::vector<std::complex<double>> response = modem::fixed_response(options);
    double sum = 0;
    for (const int carrier : options.layout.data) {
        sum += rate_at(std::norm(response[options.layout.bin_of(carrier)]));
    }
    return sum / static_cast<double>(options.layout.data.size());
}

}  // namespace twiddle
