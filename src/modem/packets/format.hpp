// The waveform of a packet: a preamble, two training symbols, a header and the data. Recordings are
// stored in it, so none of it may change. docs/packets.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "modem/code/convolutional.hpp"
#include "modem/receiver/demodulator.hpp"
#include "twiddle/packets.hpp"

namespace twiddle::packets {

using modem::Bits;
using modem::Bytes;
using modem::Sample;

inline constexpr double rms = 0.2;
inline constexpr float peak = 0.8F;
inline constexpr std::size_t training_symbols = 2;
inline constexpr Constellation header_constellation{Modulation::bpsk};

/// The bits that the decoder must find: those of the bytes, of their CRC and of the tail.
constexpr std::size_t field_bits(std::size_t bytes) {
    return 8 * (bytes + 4) + modem::tail_bits;
}
inline constexpr std::size_t header_bytes = 13;

// A field is padded to `count` bits.

Bits header_field(const PacketHeader& header, std::size_t count);
std::optional<PacketHeader> parse_header_field(Bits bits);
Bits data_field(const PacketHeader& header, std::span<const std::uint8_t> bytes, std::size_t count);
/// Sets `bytes`, and returns whether they pass their CRC.
bool parse_data_field(const PacketHeader& header, Bits bits, Bytes& bytes);

/// All that depends on the layout.
class Format {
public:
    /// Throws ArgumentError if the layout is wrong, or no packet can hold its symbols.
    explicit Format(const OfdmLayout& layout);

    /// With the pilots that it may have added. The header's first symbol is symbol 0.
    [[nodiscard]] const OfdmLayout& layout() const { return layout_; }
    [[nodiscard]] const modem::UsedCarriers& carriers() const { return carriers_; }
    [[nodiscard]] std::span<const Sample> preamble() const { return preamble_; }
    [[nodiscard]] std::span<const Sample> long_symbol() const;

    /// The layout of the training symbols, which are QPSK, and their bits.
    [[nodiscard]] OfdmLayout training_layout() const;
    [[nodiscard]] const Bytes& training_bytes() const { return training_bytes_; }

    [[nodiscard]] modem::Interleaver interleaver(const Constellation& constellation,
                                                 CodeRate rate) const;
    [[nodiscard]] std::size_t symbols_for(std::size_t bytes, const Constellation& constellation,
                                          CodeRate rate) const;
    [[nodiscard]] std::size_t header_symbols() const {
        return symbols_for(header_bytes, header_constellation, CodeRate::half);
    }
    /// The length of a packet that has so many symbols of data.
    [[nodiscard]] std::uint64_t samples_for(std::size_t data_symbols) const;

    [[nodiscard]] std::vector<modem::SymbolPlace> training_places() const;
    [[nodiscard]] std::vector<modem::SymbolPlace> places(std::size_t first,
                                                         std::size_t count) const;

private:
    /// Where symbol 0 starts.
    [[nodiscard]] std::size_t header_start() const;

    OfdmLayout layout_;
    modem::UsedCarriers carriers_;
    std::size_t training_prefix_;
    std::vector<Sample> preamble_;
    Bytes training_bytes_;
    std::vector<Sample> training_points_;
    std::vector<Sample> pilots_[2];  // with a sign of 1, and of -1
};

}  // namespace twiddle::packets
