// OFDM packets that a receiver can find and decode after a real channel.
#pragma once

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

struct PacketOptions {
    static constexpr std::size_t max_bytes = 65535;
    static constexpr std::size_t max_samples = std::size_t{1} << 24;  ///< in a packet

    /// If it has no pilots, about one in 16 of its data carriers becomes one.
    OfdmLayout layout = OfdmLayout::plain();
    Constellation constellation{};
    CodeRate code_rate = CodeRate::half;
    /// The payload's bytes in each packet but the last. Zero fills about 128 symbols.
    std::size_t packet_bytes = 0;
};

/// Turns a payload into numbered packets. Their samples have an RMS of 0.2, and none passes 0.8.
/// It serves one thread at a time, and its calls block.
class PacketTransmitter {
public:
    /// Throws ArgumentError for a wrong layout, or for packets that would be too long.
    PacketTransmitter(const Device& device, const PacketOptions& options);
    PacketTransmitter(const PacketTransmitter&) = delete;
    PacketTransmitter& operator=(const PacketTransmitter&) = delete;
    PacketTransmitter(PacketTransmitter&& other) noexcept;
    PacketTransmitter& operator=(PacketTransmitter&& other) noexcept;
    ~PacketTransmitter();

    [[nodiscard]] std::size_t packet_bytes() const;
    /// The samples in all the packets of a payload. An empty payload has one packet.
    [[nodiscard]] std::uint64_t samples_for_bytes(std::uint64_t bytes) const;

    /// Takes the next piece of the payload, and returns the samples of the packets that it
    /// completes. A full packet waits for one more byte, which shows that it is not the last.
    std::vector<std::complex<float>> push(std::span<const std::uint8_t> bytes);
    /// Returns the samples of the last packet. The next push starts a new payload.
    std::vector<std::complex<float>> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

enum class PacketStatus : std::uint8_t {
    ok,
    bad_check,   ///< the header is good, but the bytes fail their CRC
    bad_header,  ///< a preamble with no valid header
    cut_short,   ///< the input ends inside the packet
};
/// Such as "bad-check".
std::string_view to_string(PacketStatus status);

/// What a packet says of itself, under a CRC of its own.
struct PacketHeader {
    Constellation constellation{};
    CodeRate code_rate = CodeRate::half;
    std::uint32_t number = 0;  ///< from 0
    bool is_last = false;
    /// The length of each packet but the last. This one starts at `number` times as many bytes.
    std::size_t packet_bytes = 0;
    std::size_t length = 0;   ///< of this one, in bytes
    std::uint32_t crc32 = 0;  ///< of the payload, from its start to the end of this packet

    bool operator==(const PacketHeader&) const = default;
};

struct Packet {
    std::uint64_t start = 0;    ///< the first sample of its preamble
    std::uint64_t samples = 0;  ///< its length, as it was sent
    PacketStatus status = PacketStatus::ok;
    PacketHeader header{};
    std::vector<std::uint8_t> bytes{};

    double offset = 0;  ///< the carrier frequency offset, in hertz
    double clock_offset =
        0;           ///< how much faster the sender's sample clock is, in parts per million
    double snr = 0;  ///< in decibels, over the whole sampled band
    double evm = 0;  ///< the RMS distance from the nearest points, weighted by the channel
    bool swapped_iq = false;                    ///< whether it was decoded with I and Q exchanged
    std::vector<std::complex<float>> points{};  ///< equalised data carriers, if they are asked for

    bool operator==(const Packet&) const = default;
};

struct PacketReceiverOptions {
    OfdmLayout layout = OfdmLayout::plain();  ///< the one that the transmitter was given
    double sample_rate = 1;                   ///< in hertz; it only sets the unit of `offset`
    std::size_t points = 0;                   ///< the most to keep of each packet
};

/// Finds and decodes the packets in a stream, at any amplitude and in bounded memory. It corrects a
/// carrier offset of up to two carrier spacings, a clock offset of 50 ppm (less above 4096
/// carriers), phase noise, and echoes within the prefix. The result does not depend on how the
/// stream is divided among pushes.
///
/// The transforms run on the device, and the rest on the CPU's threads. Only one thread may use a
/// receiver at a time.
class PacketReceiver {
public:
    /// Throws ArgumentError for a wrong layout or rate.
    PacketReceiver(const Device& device, const PacketReceiverOptions& options);
    PacketReceiver(const PacketReceiver&) = delete;
    PacketReceiver& operator=(const PacketReceiver&) = delete;
    PacketReceiver(PacketReceiver&& other) noexcept;
    PacketReceiver& operator=(PacketReceiver&& other) noexcept;
    ~PacketReceiver();

    /// Returns the packets that are now complete, in order. A sample that is not finite counts as
    /// 0.
    std::vector<Packet> push(std::span<const std::complex<float>> samples);
    /// Ends the stream, and returns its last packets. The next push starts a new one.
    std::vector<Packet> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
