#include "wifi/coding.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "modem/scrambler.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::wifi {
namespace {

constexpr std::size_t length_at = 5;
constexpr std::size_t length_bits = 12;
constexpr std::size_t parity_at = length_at + length_bits;

void put(std::size_t number, std::span<std::uint8_t> bits) {
    for (std::size_t index = 0; index < bits.size(); ++index) {
        bits[index] = static_cast<std::uint8_t>(number >> index & 1);
    }
}

unsigned get(std::span<const std::uint8_t> bits) {
    unsigned number = 0;
    for (std::size_t index = 0; index < bits.size(); ++index) {
        number |= unsigned{bits[index]} << index;
    }
    return number;
}

/// Signs for carriers `step` apart, with DC in the middle.
Bins training(std::string_view signs, int step, Sample value) {
    Bins bins{};
    int carrier = -step * static_cast<int>(signs.size() / 2);
    for (const char sign : signs) {
        bins[static_cast<std::size_t>((carrier + fft_size) % fft_size)] = sign == '+'   ? value
                                                                          : sign == '-' ? -value
                                                                                        : 0;
        carrier += step;
    }
    return bins;
}

}  // namespace

std::vector<std::uint16_t> Rate::places() const {
    constexpr std::size_t columns = 16;
    const std::size_t count = coded_bits();
    const std::size_t axis_bits = std::max<std::size_t>(count / data_carriers / 2, 1);
    std::vector<std::uint16_t> result(count);
    std::size_t next = 0;
    for (std::size_t place = 0; place < 2 * data_bits(); ++place) {
        if (kept[place % kept.size()] == '1') {
            // Neighbours go to carriers far apart, and to strong and weak bits in turn.
            const std::size_t spread = count / columns * (next % columns) + next / columns;
            const std::size_t sent = spread / axis_bits * axis_bits +
                                     (spread + count - columns * spread / count) % axis_bits;
            result[sent] = static_cast<std::uint16_t>(place);
            ++next;
        }
    }
    return result;
}

Bits signal_field(const Header& header) {
    Bits bits(signal_bits);
    put(rates.at(header.rate).code | header.length << length_at, std::span{bits}.first(parity_at));
    bits[parity_at] = static_cast<std::uint8_t>(std::reduce(bits.begin(), bits.end(), 0) % 2);
    return bits;
}

std::optional<Header> parse_signal_field(std::span<const std::uint8_t> bits) {
    const auto* const rate = std::ranges::find(rates, get(bits.first(length_at)), &Rate::code);
    if (rate == rates.end() || std::popcount(get(bits.first(parity_at + 1))) % 2 != 0) {
        return std::nullopt;
    }
    return Header{static_cast<std::size_t>(rate - rates.begin()),
                  get(bits.subspan(length_at, length_bits))};
}

Bits data_field(std::span<const std::uint8_t> bytes, const Rate& rate) {
    Bits bits(rate.symbols_for(bytes.size()) * rate.data_bits());
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        put(bytes[index], std::span{bits}.subspan(service_bits + 8 * index, 8));
    }
    return bits;
}

Bits scrambled(Bits bits, unsigned seed, std::size_t bytes) {
    modem::Scrambler scrambler{seed};
    for (std::uint8_t& bit : bits) {
        bit ^= static_cast<std::uint8_t>(scrambler.next());
    }
    put(0, std::span{bits}.subspan(service_bits + 8 * bytes, tail_bits));
    return bits;
}

std::vector<std::uint8_t> descrambled_bytes(std::span<const std::uint8_t> bits, std::size_t count) {
    constexpr std::size_t state_bits = 7;
    unsigned state = 0;
    for (const std::uint8_t bit : bits.first(state_bits)) {
        state = state << 1 | bit;
    }
    modem::Scrambler scrambler{state};
    for (std::size_t index = state_bits; index < service_bits; ++index) {
        scrambler.next();
    }
    // The sequence's bytes repeat as its bits do.
    std::array<unsigned, modem::Scrambler::period> masks{};
    for (std::size_t index = 0; index < 8 * std::min(count, masks.size()); ++index) {
        masks[index / 8] |= scrambler.next() << index % 8;
    }
    std::vector<std::uint8_t> bytes(count);
    for (std::size_t index = 0; index < count; ++index) {
        bytes[index] = static_cast<std::uint8_t>(get(bits.subspan(service_bits + 8 * index, 8)) ^
                                                 masks[index % masks.size()]);
    }
    return bytes;
}

Bits encoded(std::span<const std::uint8_t> bits) {
    Bits coded;
    unsigned history = 0;
    for (const std::uint8_t bit : bits) {
        history = history << 1 | bit;
        for (const int output : code_outputs(history)) {
            coded.push_back(static_cast<std::uint8_t>(output));
        }
    }
    return coded;
}

Bits arranged(std::span<const std::uint8_t> coded, const Rate& rate) {
    const std::vector<std::uint16_t> places = rate.places();
    Bits sent;
    for (std::size_t first = 0; first < coded.size(); first += 2 * rate.data_bits()) {
        for (const std::uint16_t place : places) {
            sent.push_back(coded[first + place]);
        }
    }
    return sent;
}

Bins short_training() {
    return training("+-+--+0--++++", 4, Sample{1, 1} * std::sqrt(13.0F / 6));
}

Bins long_training() {
    return training("++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++", 1, 1);
}

Bins to_samples(const Bins& bins) {
    Bins samples = bins;
    const Device cpu = Device::cpu(1);
    Fft<float>{cpu, {.shape = {fft_size}}}.inverse(cpu.wrap(samples.data(), {fft_size}));
    return samples;
}

}  // namespace twiddle::wifi
