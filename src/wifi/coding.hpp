// The standard's rates and fields. Bits are a byte each, in the order in which they are sent.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "modem/code/convolutional.hpp"
#include "twiddle/constellation.hpp"

namespace twiddle::wifi {

using modem::Bits;
using modem::Bytes;
using modem::tail_bits;

inline constexpr std::size_t signal_bits = 24;
inline constexpr std::size_t ht_signal_bits = 48;
inline constexpr std::size_t service_bits = 16;
inline constexpr std::size_t check_bytes = 4;

struct Rate {
    Modulation modulation;
    CodeRate code_rate;
    std::size_t data_bits;  ///< in a symbol
    bool is_ht = false;     ///< whether it is one of 802.11n's, on 52 data carriers

    /// With the long guard interval, in a channel of 20 MHz.
    [[nodiscard]] double mbps() const { return static_cast<double>(data_bits) / 4; }
    [[nodiscard]] std::size_t symbols_for(std::size_t bytes) const {
        return (service_bits + 8 * bytes + tail_bits + data_bits - 1) / data_bits;
    }
    [[nodiscard]] modem::Interleaver interleaver() const;
};

/// Those of 802.11a/g, from 6 to 54 Mbit/s.
inline constexpr std::array<Rate, 8> rates{{{Modulation::bpsk, CodeRate::half, 24},
                                            {Modulation::bpsk, CodeRate::three_quarters, 36},
                                            {Modulation::qpsk, CodeRate::half, 48},
                                            {Modulation::qpsk, CodeRate::three_quarters, 72},
                                            {Modulation::qam16, CodeRate::half, 96},
                                            {Modulation::qam16, CodeRate::three_quarters, 144},
                                            {Modulation::qam64, CodeRate::two_thirds, 192},
                                            {Modulation::qam64, CodeRate::three_quarters, 216}}};

/// Those of 802.11n with one stream, by MCS.
inline constexpr std::array<Rate, 8> ht_rates{
    {{Modulation::bpsk, CodeRate::half, 26, true},
     {Modulation::qpsk, CodeRate::half, 52, true},
     {Modulation::qpsk, CodeRate::three_quarters, 78, true},
     {Modulation::qam16, CodeRate::half, 104, true},
     {Modulation::qam16, CodeRate::three_quarters, 156, true},
     {Modulation::qam64, CodeRate::two_thirds, 208, true},
     {Modulation::qam64, CodeRate::three_quarters, 234, true},
     {Modulation::qam64, CodeRate::five_sixths, 260, true}}};

/// The SIGNAL field, which 802.11n calls L-SIG.
struct Signal {
    std::size_t rate;  ///< an index of `rates`
    std::size_t length;
};

Bits signal_field(const Signal& signal);
std::optional<Signal> parse_signal_field(std::span<const std::uint8_t> bits);

/// The HT-SIG field of 802.11n.
struct HtSignal {
    unsigned mcs = 0;
    std::size_t length = 0;
    bool has_short_guard = false;
    bool is_aggregate = false;
    bool is_40_mhz = false;
    bool has_stbc = false;
    bool has_ldpc = false;
    unsigned extension_streams = 0;  ///< which only sound the channel

    /// The names of what it asks for that the receiver lacks, or nothing.
    [[nodiscard]] std::string unsupported() const;
};

Bits ht_signal_field(const HtSignal& signal);
std::optional<HtSignal> parse_ht_signal_field(std::span<const std::uint8_t> bits);

/// The service bits, the bytes, the tail and the padding.
Bits data_field(std::span<const std::uint8_t> bytes, const Rate& rate);
/// It leaves the tail after `bytes` as zeros.
Bits scrambled(Bits bits, unsigned seed, std::size_t bytes);
/// The bytes in a scrambled data field, whose first seven bits give the seed.
Bytes descrambled_bytes(std::span<const std::uint8_t> bits, std::size_t count);

/// Whether the bytes end in their own check sequence.
bool passes_fcs(std::span<const std::uint8_t> bytes);
/// The frames of an A-MPDU. The bytes from a damaged delimiter to the next good one are a frame
/// too.
std::vector<std::span<const std::uint8_t>> split_aggregate(std::span<const std::uint8_t> bytes);

}  // namespace twiddle::wifi
