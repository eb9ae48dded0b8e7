#include "wifi/coding.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "modem/scrambler.hpp"
#include "twiddle/checksum.hpp"

namespace twiddle::wifi {
namespace {

using modem::get_bits;
using modem::put_bits;

/// Of `rates` in the SIGNAL field, with the first bit lowest.
constexpr std::array<std::uint64_t, 8> rate_codes{0b1011, 0b1111, 0b1010, 0b1110,
                                                  0b1001, 0b1101, 0b1000, 0b1100};
constexpr std::size_t length_at = 5;
constexpr std::size_t length_bits = 12;
constexpr std::size_t parity_at = length_at + length_bits;

/// The first bits of the parts of HT-SIG, which starts with the MCS.
namespace ht {
constexpr unsigned bandwidth = 7;
constexpr unsigned length = 8;
constexpr unsigned flags = 24;  // smoothing is allowed, it is not for sounding, and a reserved one
constexpr unsigned aggregation = 27;
constexpr unsigned stbc = 28;
constexpr unsigned ldpc = 30;
constexpr unsigned short_guard = 31;
constexpr unsigned extension_streams = 32;
constexpr unsigned check = 34;
constexpr unsigned last_mcs = 76;
}  // namespace ht

/// The CRC of x^8 + x^2 + x + 1 over the lowest bits of a word, with its first bit lowest.
std::uint64_t crc8(std::uint64_t word, unsigned bits) {
    constexpr unsigned reflected_polynomial = 0xE0;
    unsigned remainder = 0xFF;
    for (unsigned index = 0; index < bits; ++index) {
        remainder = remainder >> 1 ^ ((remainder ^ word >> index) % 2 * reflected_polynomial);
    }
    return remainder ^ 0xFF;
}

constexpr std::size_t delimiter_bytes = 4;

/// The length that an A-MPDU's delimiter gives to the frame after it.
std::optional<std::size_t> parse_delimiter(std::span<const std::uint8_t> bytes) {
    const std::size_t word = bytes[0] | std::size_t{bytes[1]} << 8;
    const bool is_valid = bytes[3] == 'N' && bytes[2] == crc8(word, 16) &&
                          delimiter_bytes + word / 16 <= bytes.size();
    return is_valid ? std::optional{word / 16} : std::nullopt;
}

/// The frame after a damaged delimiter, without its padding if the check sequence shows that.
std::span<const std::uint8_t> unpadded(std::span<const std::uint8_t> bytes) {
    for (std::size_t padding = 0; padding < std::min(delimiter_bytes, bytes.size()); ++padding) {
        if (passes_fcs(bytes.first(bytes.size() - padding))) {
            return bytes.first(bytes.size() - padding);
        }
    }
    return bytes;
}

}  // namespace

modem::Interleaver Rate::interleaver() const {
    const std::size_t columns = is_ht ? 13 : 16;
    const std::size_t point_bits = Constellation{modulation}.bits();
    const std::size_t count = (is_ht ? 52 : 48) * point_bits;
    const std::size_t axis_bits = std::max<std::size_t>(point_bits / 2, 1);
    // Neighbours go to carriers far apart, and to strong and weak bits in turn.
    return {code_rate, count, [&](std::size_t bit) {
                const std::size_t spread = count / columns * (bit % columns) + bit / columns;
                return spread / axis_bits * axis_bits +
                       (spread + count - columns * spread / count) % axis_bits;
            }};
}

Bits signal_field(const Signal& signal) {
    Bits bits(signal_bits);
    put_bits(rate_codes.at(signal.rate) | signal.length << length_at,
             std::span{bits}.first(parity_at));
    bits[parity_at] = static_cast<std::uint8_t>(std::reduce(bits.begin(), bits.end(), 0) % 2);
    return bits;
}

std::optional<Signal> parse_signal_field(std::span<const std::uint8_t> bits) {
    const auto* const code = std::ranges::find(rate_codes, get_bits(bits.first(length_at)));
    if (code == rate_codes.end() || std::popcount(get_bits(bits.first(parity_at + 1))) % 2 != 0) {
        return std::nullopt;
    }
    return Signal{static_cast<std::size_t>(code - rate_codes.begin()),
                  get_bits(bits.subspan(length_at, length_bits))};
}

std::string HtSignal::unsupported() const {
    // From 33 on, the streams have unequal modulations.
    const unsigned streams = mcs <= 32 ? mcs % 32 / 8 + 1 : mcs < 39 ? 2 : mcs < 53 ? 3 : 4;
    std::string names;
    const auto name_if = [&](bool applies, const std::string& name) {
        names += !applies ? "" : names.empty() ? name : ", " + name;
    };
    name_if(is_40_mhz || mcs == 32, "40 MHz");
    name_if(streams > 1, detail::concat(streams, " streams"));
    name_if(has_stbc, "STBC");
    name_if(has_ldpc, "LDPC");
    name_if(length == 0, "no data");
    return names;
}

Bits ht_signal_field(const HtSignal& signal) {
    const auto at = [](unsigned first, std::uint64_t number) { return number << first; };
    const std::uint64_t word = signal.mcs | at(ht::bandwidth, signal.is_40_mhz) |
                               at(ht::length, signal.length) | at(ht::flags, 0b111) |
                               at(ht::aggregation, signal.is_aggregate) |
                               at(ht::stbc, signal.has_stbc) | at(ht::ldpc, signal.has_ldpc) |
                               at(ht::short_guard, signal.has_short_guard) |
                               at(ht::extension_streams, signal.extension_streams);
    Bits bits(ht_signal_bits);
    put_bits(word | at(ht::check, crc8(word, ht::check)), bits);
    return bits;
}

std::optional<HtSignal> parse_ht_signal_field(std::span<const std::uint8_t> bits) {
    const auto part = [&](unsigned first, unsigned count) {
        return static_cast<unsigned>(get_bits(bits.subspan(first, count)));
    };
    const HtSignal signal{.mcs = part(0, ht::bandwidth),
                          .length = part(ht::length, 16),
                          .has_short_guard = part(ht::short_guard, 1) != 0,
                          .is_aggregate = part(ht::aggregation, 1) != 0,
                          .is_40_mhz = part(ht::bandwidth, 1) != 0,
                          .has_stbc = part(ht::stbc, 2) != 0,
                          .has_ldpc = part(ht::ldpc, 1) != 0,
                          .extension_streams = part(ht::extension_streams, 2)};
    const bool is_valid =
        part(ht::check, 8) == crc8(get_bits(bits), ht::check) && signal.mcs <= ht::last_mcs;
    return is_valid ? std::optional{signal} : std::nullopt;
}

Bits data_field(std::span<const std::uint8_t> bytes, const Rate& rate) {
    Bits bits(rate.symbols_for(bytes.size()) * rate.data_bits);
    std::ranges::copy(modem::to_bits(bytes), bits.begin() + service_bits);
    return bits;
}

Bits scrambled(Bits bits, unsigned seed, std::size_t bytes) {
    modem::Scrambler scrambler{seed};
    for (std::uint8_t& bit : bits) {
        bit ^= static_cast<std::uint8_t>(scrambler.next());
    }
    put_bits(0, std::span{bits}.subspan(service_bits + 8 * bytes, tail_bits));
    return bits;
}

Bytes descrambled_bytes(std::span<const std::uint8_t> bits, std::size_t count) {
    constexpr std::size_t state_bits = 7;
    constexpr std::size_t period = modem::Scrambler::period;
    // For each first seven bits, the sequence's bytes after the service field. They repeat as its
    // bits do.
    static const std::vector<Bytes> all_masks = [] {
        std::vector<Bytes> masks(period + 1, Bytes(period));
        for (unsigned seed = 1; seed <= period; ++seed) {
            const Bits sequence = scrambled(data_field(Bytes(period), rates.front()), seed, period);
            masks[get_bits(std::span{sequence}.first(state_bits))] =
                modem::to_bytes(std::span{sequence}.subspan(service_bits, 8 * period));
        }
        return masks;
    }();
    const Bytes& masks = all_masks[get_bits(bits.first(state_bits))];
    Bytes bytes = modem::to_bytes(bits.subspan(service_bits, 8 * count));
    for (auto at = bytes.begin(); at != bytes.end();) {
        at = std::transform(at, at + std::min(std::ssize(masks), bytes.end() - at), masks.begin(),
                            at, std::bit_xor{});
    }
    return bytes;
}

bool passes_fcs(std::span<const std::uint8_t> bytes) {
    constexpr std::uint32_t residue = 0x2144DF1C;  // of any bytes that end in their own CRC
    return bytes.size() >= check_bytes && crc32(bytes) == residue;
}

std::vector<std::span<const std::uint8_t>> split_aggregate(std::span<const std::uint8_t> bytes) {
    std::vector<std::span<const std::uint8_t>> frames;
    std::size_t expected = 0;  // where the next frame starts, if its delimiter is damaged
    const auto add_skipped = [&](std::size_t end) {
        if (expected += delimiter_bytes; expected < end) {
            frames.push_back(unpadded(bytes.subspan(expected, end - expected)));
        }
    };
    for (std::size_t at = 0; at + delimiter_bytes <= bytes.size();) {
        const std::optional<std::size_t> length = parse_delimiter(bytes.subspan(at));
        if (!length) {
            at += delimiter_bytes;
            continue;
        }
        add_skipped(at);
        if (*length != 0) {  // An empty one is padding.
            frames.push_back(bytes.subspan(at + delimiter_bytes, *length));
        }
        expected = at += delimiter_bytes + detail::round_up(*length, delimiter_bytes);
    }
    add_skipped(bytes.size());
    return frames;
}

}  // namespace twiddle::wifi
