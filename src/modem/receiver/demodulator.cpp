#include "modem/receiver/demodulator.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "modem/code/viterbi.hpp"

namespace twiddle::modem {
namespace {

using std::numbers::pi;

/// A clock offset stretches a symbol, and in a long one its outer carriers then leak into their
/// neighbours. This moves each sample back along the signal's slope, about the symbol's middle.
void undo_stretch(std::span<Sample> window, double clock_offset) {
    constexpr std::size_t side = 12;
    static const auto taps = [] {  // of an ideal differentiator, under a Hann window
        std::array<float, side + 1> table{};
        for (std::size_t tap = 1; tap <= side; ++tap) {
            const auto distance = static_cast<double>(tap);
            table[tap] = static_cast<float>((tap % 2 == 0 ? -1 : 1) / distance *
                                            (1 + std::cos(pi * distance / (side + 1))) / 2);
        }
        return table;
    }();
    std::vector<Sample> cyclic(window.end() - side, window.end());
    cyclic.insert(cyclic.end(), window.begin(), window.end());
    cyclic.insert(cyclic.end(), window.begin(), window.begin() + side);
    const double middle = static_cast<double>(window.size() - 1) / 2;
    for (std::size_t index = 0; index < window.size(); ++index) {
        Sample slope;
        for (std::size_t tap = 1; tap <= side; ++tap) {
            slope += taps[tap] * (cyclic[side + index + tap] - cyclic[side + index - tap]);
        }
        window[index] +=
            static_cast<float>(clock_offset * (static_cast<double>(index) - middle)) * slope;
    }
}

}  // namespace

Demodulator::Demodulator(const UsedCarriers& carriers, Preamble preamble, std::size_t prefix,
                         double clock_offset)
    : preamble_(std::move(preamble)),
      back_off_(preamble_.back_off(prefix)),
      phasors_(carriers.fft_size),
      equalizer_(carriers, preamble_, clock_offset) {
    fill_phasors(-preamble_.frequency_offset, phasors_);
}

Demodulator Demodulator::restarted(const UsedCarriers& carriers, std::size_t prefix) const {
    Preamble better = preamble_;
    if (better.known_response.empty()) {
        better.frequency_offset = (better.is_mirrored ? -2 : 2) * pi * frequency_offset();
    }
    return {carriers, std::move(better), prefix, equalizer_.clock_offset()};
}

bool Demodulator::is_stretched() const {
    // Under this stretch, in samples, the leakage is 40 dB down.
    constexpr double harmless = 0.02;
    return phasors_.size() >= 256 &&
           std::abs(equalizer_.clock_offset()) * static_cast<double>(phasors_.size()) > harmless;
}

std::int64_t Demodulator::gather(const PacketSamples& packet, std::int64_t body,
                                 std::span<Sample> window) {
    const std::int64_t nominal = body - back_off_;
    const double delay = is_started_ ? std::clamp(equalizer_.delay_at(body), -1e9, 1e9) : 0;
    const std::int64_t first = std::clamp<std::int64_t>(
        nominal + std::llround(delay), 0, std::ssize(packet.samples) - std::ssize(window));
    const double turns = -preamble_.frequency_offset * static_cast<double>(first) / (2 * pi);
    const Sample factor = std::polar(static_cast<float>(preamble_.scale),
                                     static_cast<float>(2 * pi * (turns - std::floor(turns))));
    loops_.derotate(packet.samples.data() + first, preamble_.dc, phasors_.data(), factor,
                    preamble_.is_mirrored, window.size(), window.data());
    if (is_stretched()) {
        undo_stretch(window, equalizer_.clock_offset());
    }
    return first - nominal;
}

Symbols Demodulator::read(const PacketSamples& packet, std::span<const SymbolPlace> places,
                          const Alphabet* alphabet) {
    SymbolTransform& transform = packet.transform;
    Symbols symbols = equalizer_.room_for(places.size());
    std::array<std::int64_t, SymbolTransform::max_symbols> shifts{};
    while (!places.empty()) {
        const std::span run = places.first(std::min(places.size(), transform.capacity()));
        places = places.subspan(run.size());
        for (std::size_t index = 0; index < run.size(); ++index) {
            shifts[index] = gather(packet, run[index].body, transform.samples(index));
        }
        transform.run(run.size());
        for (std::size_t index = 0; index < run.size(); ++index) {
            const auto& [body, known] = run[index];
            if (std::exchange(is_started_, true)) {
                equalizer_.track(transform.carriers(index), body, shifts[index], known, alphabet,
                                 symbols);
            } else if (equalizer_.start(transform.carriers(index), body, known);
                       !preamble_.known_response.empty()) {
                equalizer_.assume(preamble_, back_off_);
            }
        }
    }
    return symbols;
}

void Demodulator::train(const PacketSamples& packet, std::span<const SymbolPlace> places) {
    read(packet, places, nullptr);
    equalizer_.smooth();
}

Bits Demodulator::decode(const Symbols& symbols, const Alphabet& alphabet,
                         const Interleaver& interleaver, std::size_t count) const {
    const std::vector<std::int16_t> soft = equalizer_.soft_bits(symbols, alphabet, interleaver);
    return viterbi(std::span{soft}.first(2 * count));
}

double Demodulator::frequency_offset() const {
    const double sign = preamble_.is_mirrored ? -1 : 1;
    return (sign * preamble_.frequency_offset + equalizer_.frequency_error()) / (2 * pi);
}

}  // namespace twiddle::modem
