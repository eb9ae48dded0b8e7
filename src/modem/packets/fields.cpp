// The bits of a packet's header and of its data.
#include <algorithm>
#include <random>

#include "modem/packets/format.hpp"
#include "twiddle/checksum.hpp"

namespace twiddle::packets {
namespace {

constexpr std::uint32_t header_seed = 0xFFFF'FFFF;  // A packet's data takes its number as the seed.

/// 802.11's scrambler repeats after 127 bits, and would give a dull file's long symbols high peaks.
void scramble(Bits& bits, std::uint32_t seed) {
    constexpr std::size_t word_bits = 32;
    std::mt19937 random{seed};
    for (std::size_t first = 0; first < bits.size(); first += word_bits) {
        const auto word = random();
        for (std::size_t bit = 0; bit < std::min(word_bits, bits.size() - first); ++bit) {
            bits[first + bit] ^= static_cast<std::uint8_t>(word >> bit & 1);
        }
    }
}

Bits field_of(std::span<const std::uint8_t> bytes, std::uint32_t seed, std::size_t count) {
    Bits bits = modem::to_bits(bytes);
    bits.resize(count);
    modem::put_bits(crc32(bytes), std::span{bits}.subspan(8 * bytes.size(), 32));
    scramble(bits, seed);
    modem::put_bits(0, std::span{bits}.first(field_bits(bytes.size())).last(modem::tail_bits));
    return bits;
}

bool parse_field(Bits& bits, std::uint32_t seed, std::size_t count, Bytes& bytes) {
    scramble(bits, seed);
    bytes = modem::to_bytes(std::span{bits}.first(8 * count));
    return modem::get_bits(std::span{bits}.subspan(8 * count, 32)) == crc32(bytes);
}

/// Calls `visit(part, bits)` on each part of a header, in the order in which they are sent.
template <class Header, class Visit>
void for_each_part(Header& header, std::span<std::uint8_t> bits, const Visit& visit) {
    const auto next = [&](auto& part, std::size_t count) {
        visit(part, bits.first(count));
        bits = bits.subspan(count);
    };
    next(header.constellation.modulation, 4);
    next(header.constellation.labels, 1);
    next(header.code_rate, 2);
    next(header.is_last, 1);
    next(header.packet_bytes, 16);
    next(header.length, 16);
    next(header.number, 32);
    next(header.crc32, 32);
}

}  // namespace

Bits header_field(const PacketHeader& header, std::size_t count) {
    Bits bits(8 * header_bytes);
    for_each_part(header, bits, [](auto part, std::span<std::uint8_t> its) {
        modem::put_bits(static_cast<std::uint64_t>(part), its);
    });
    return field_of(modem::to_bytes(bits), header_seed, count);
}

std::optional<PacketHeader> parse_header_field(Bits bits) {
    if (Bytes bytes; !parse_field(bits, header_seed, header_bytes, bytes)) {
        return std::nullopt;
    }
    PacketHeader header;
    for_each_part(header, bits, []<class Part>(Part& part, std::span<std::uint8_t> its) {
        part = static_cast<Part>(modem::get_bits(its));
    });
    const bool is_valid = header.constellation.modulation <= Modulation::qam256 &&
                          header.packet_bytes > 0 &&
                          (header.is_last ? header.length <= header.packet_bytes
                                          : header.length == header.packet_bytes);
    return is_valid ? std::optional{header} : std::nullopt;
}

Bits data_field(const PacketHeader& header, std::span<const std::uint8_t> bytes,
                std::size_t count) {
    return field_of(bytes, header.number, count);
}

bool parse_data_field(const PacketHeader& header, Bits bits, Bytes& bytes) {
    return parse_field(bits, header.number, header.length, bytes);
}

}  // namespace twiddle::packets
