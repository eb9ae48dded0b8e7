#pragma once

/// @file
/// OFDM packets with a preamble, a header and error correction, which a receiver can find and
/// decode after a real channel.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "twiddle/code_rate.hpp"
#include "twiddle/constellation.hpp"
#include "twiddle/device.hpp"
#include "twiddle/ofdm_layout.hpp"

namespace twiddle {

/// The options of a `PacketTransmitter`.
struct PacketOptions {
    static constexpr std::size_t max_bytes = 65535;  ///< The limit on `packet_bytes`.
    /// The limit on the samples in one packet.
    static constexpr std::size_t max_samples = std::size_t{1} << 24;

    /// The layout of the symbols. If it has no pilots, about one in 16 of its data carriers becomes
    /// a pilot.
    OfdmLayout layout = OfdmLayout::plain();
    Constellation constellation{};
    CodeRate code_rate = CodeRate::half;
    /// The number of payload bytes in each packet except the last. Zero chooses enough to fill
    /// about 128 symbols.
    std::size_t packet_bytes = 0;
};

/// Turns a payload into the samples of numbered packets. The samples have an RMS of 0.2, and none
/// exceeds 0.8. Only one thread may use a transmitter at a time, and its calls return when the work
/// is done.
///
///     tw::PacketTransmitter transmitter{device, {.layout = tw::OfdmLayout::wifi()}};
///     const auto samples = transmitter.push(payload);
///     const auto last_packet = transmitter.finish();
class PacketTransmitter {
public:
    /// Throws `ArgumentError` for an invalid layout, or if the packets would be too long.
    PacketTransmitter(const Device& device, const PacketOptions& options);
    PacketTransmitter(const PacketTransmitter&) = delete;
    PacketTransmitter& operator=(const PacketTransmitter&) = delete;
    PacketTransmitter(PacketTransmitter&& other) noexcept;
    PacketTransmitter& operator=(PacketTransmitter&& other) noexcept;
    ~PacketTransmitter();

    /// Returns the number of payload bytes in each packet except the last.
    [[nodiscard]] std::size_t packet_bytes() const;
    /// Returns the total number of samples in the packets of a payload of this size. An empty
    /// payload has one packet.
    [[nodiscard]] std::uint64_t samples_for_bytes(std::uint64_t bytes) const;

    /// Adds the next piece of the payload, and returns the samples of the packets that it
    /// completes. A full packet is held back until one more byte shows that it is not the last.
    std::vector<std::complex<float>> push(std::span<const std::uint8_t> bytes);
    /// Returns the samples of the last packet. The next push starts a new payload.
    std::vector<std::complex<float>> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// The outcome of decoding a packet.
enum class PacketStatus : std::uint8_t {
    ok,          ///< The header and the bytes pass their CRCs.
    bad_check,   ///< The header is good, but the bytes fail their CRC.
    bad_header,  ///< A preamble was found, with no valid header.
    cut_short,   ///< The input ends inside the packet.
};
/// Returns the name of a status, such as "bad-check".
std::string_view to_string(PacketStatus status);

/// The header of a packet, which has its own CRC.
struct PacketHeader {
    Constellation constellation{};
    CodeRate code_rate = CodeRate::half;
    std::uint32_t number = 0;  ///< The packet's index in the payload, from 0.
    bool is_last = false;      ///< Whether this packet ends the payload.
    /// The number of bytes in each packet except the last. This packet starts at byte
    /// `number * packet_bytes` of the payload.
    std::size_t packet_bytes = 0;
    std::size_t length = 0;  ///< The number of bytes in this packet.
    /// The CRC-32 of the payload, from its start to the end of this packet.
    std::uint32_t crc32 = 0;

    bool operator==(const PacketHeader&) const = default;
};

/// A packet that a `PacketReceiver` found.
struct Packet {
    std::uint64_t start = 0;    ///< The first sample of its preamble.
    std::uint64_t samples = 0;  ///< Its length in samples, as it was sent.
    PacketStatus status = PacketStatus::ok;
    PacketHeader header{};
    std::vector<std::uint8_t> bytes{};  ///< Its part of the payload.

    double offset = 0;  ///< The carrier frequency offset, in hertz.
    /// How much faster the sender's sample clock is, in parts per million.
    double clock_offset = 0;
    double snr = 0;  ///< The signal-to-noise ratio over the whole sampled band, in decibels.
    /// The RMS distance from the nearest constellation points, weighted by the channel response.
    double evm = 0;
    bool swapped_iq = false;  ///< Whether it was decoded with I and Q exchanged.
    /// Equalised data carriers, if `PacketReceiverOptions::points` asks for them.
    std::vector<std::complex<float>> points{};

    bool operator==(const Packet&) const = default;
};

/// The options of a `PacketReceiver`.
struct PacketReceiverOptions {
    /// The layout that the transmitter was given.
    OfdmLayout layout = OfdmLayout::plain();
    double sample_rate = 1;  ///< In hertz. It only sets the unit of `Packet::offset`.
    /// How many equalised data carriers to keep from each packet, at most.
    std::size_t points = 0;
};

/// Finds and decodes the packets in a stream, at any amplitude and in bounded memory. It corrects a
/// carrier offset of up to two carrier spacings, a clock offset of 50 ppm (less above 4096
/// carriers), phase noise, and echoes within the prefix. The result does not depend on how the
/// stream is divided among pushes.
///
/// The transforms run on the device, and everything else on the CPU's threads. Only one thread may
/// use a receiver at a time.
class PacketReceiver {
public:
    /// Throws `ArgumentError` for an invalid layout or sample rate.
    PacketReceiver(const Device& device, const PacketReceiverOptions& options);
    PacketReceiver(const PacketReceiver&) = delete;
    PacketReceiver& operator=(const PacketReceiver&) = delete;
    PacketReceiver(PacketReceiver&& other) noexcept;
    PacketReceiver& operator=(PacketReceiver&& other) noexcept;
    ~PacketReceiver();

    /// Adds samples, and returns the packets that are now complete, in order. A sample that is not
    /// finite counts as zero.
    std::vector<Packet> push(std::span<const std::complex<float>> samples);
    /// Ends the stream, and returns its last packets. The next push starts a new stream.
    std::vector<Packet> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
