// A payload of any length to an OFDM recording, and back. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/modem.hpp"
#include "twiddle/output_file.hpp"
#include "twiddle/packets.hpp"
#include "twiddle/recording.hpp"

namespace twiddle {

/// What a recording's metadata says of its waveform, so that a receiver needs no options.
struct OfdmTransmission {
    ModemOptions modem;
    std::uint64_t payload_bytes = 0;
    std::uint32_t crc32 = 0;  ///< of the payload

    struct Packets {
        CodeRate code_rate = CodeRate::half;
        std::size_t packet_bytes = 1;
    };
    std::optional<Packets> packets{};  ///< none for a plain stream of symbols

    /// The symbols that carry the payload, without any training or headers. An empty payload has at
    /// least one.
    [[nodiscard]] std::uint64_t symbols() const;
    /// Zero for a plain stream.
    [[nodiscard]] std::uint64_t packet_count() const;

    /// Throws a FileError that names what is missing or impossible.
    static OfdmTransmission read(const RecordingInfo& info);
    /// Adds it to the fields that `sigmf_metadata` writes.
    void write(RecordingInfo& info) const;
};

/// Fills the start of a buffer with the next bytes, and returns their count. A count under the
/// buffer's size ends the payload.
using PayloadReader = std::function<std::size_t(std::span<std::uint8_t> buffer)>;

/// Appends a payload's waveform to `samples` as cf32. The caller commits the file. Throws
/// ArgumentError unless the modem has one channel and no spreading, and FileError if a write fails
/// or the disk has no room for the waveform of `expected_bytes`.
OfdmTransmission transmit_ofdm(const Device& device, const ModemOptions& options,
                               const PayloadReader& read, OutputFile& samples,
                               std::uint64_t expected_bytes = 0);

/// Gives `write` the samples of a payload's packets, in pieces and in this format. Throws
/// ArgumentError as PacketTransmitter does, and if the format is not complex.
OfdmTransmission transmit_packets(const Device& device, const PacketOptions& options,
                                  const PayloadReader& read, const Format& format,
                                  const std::function<void(std::span<const std::byte>)>& write);

struct OfdmReceiveOptions {
    /// Takes the payload, unless it is null. The caller commits the file.
    OutputFile* output = nullptr;
    /// Is given each piece of the payload in order. If it returns false, the reception ends.
    std::function<bool(std::span<const std::uint8_t> piece)> on_payload{};
    /// Receives packets of this layout, whatever the recording's metadata says.
    std::optional<OfdmLayout> packet_layout{};
    /// Is given the number of samples so far, while packets are looked for. If it returns false,
    /// the reception ends.
    std::function<bool(std::uint64_t samples)> progress{};
};

/// Packets in a row that did not come, and the bytes of the payload that are zeros in their place.
struct LostPackets {
    std::uint64_t first_packet = 0;
    std::uint64_t packets = 0;
    std::uint64_t first_byte = 0;
    std::uint64_t bytes = 0;
};

struct PacketReport {
    std::uint64_t samples = 0;   ///< that were read
    std::uint64_t received = 0;  ///< good packets of the payload, each counted once
    std::uint64_t lost = 0;
    std::uint64_t damaged = 0;  ///< preambles that gave no good packet
    std::uint64_t foreign = 0;  ///< good packets of another payload, which are left out
    std::vector<LostPackets> lost_ranges{};
    /// If false, the last packet did not come, and more may be lost than is counted.
    bool knows_length = false;

    // As in Packet, over all those whose headers were good.
    double snr = 0;
    double offset = 0;
    double clock_offset = 0;
    bool swapped_iq = false;
};

struct OfdmReception {
    OfdmTransmission sent;
    std::uint64_t unused_samples = 0;  ///< after the last symbol
    bool intact = false;               ///< whether the payload has the checksum that was sent
    /// Up to about 65536 equalised data carriers, taken from all through the recording.
    std::vector<Modem::Sample> points;
    double evm = 0;  ///< their RMS error, as a share of the constellation's RMS amplitude
    std::optional<PacketReport> packets{};  ///< none for a plain stream of symbols
};

/// Gets the payload back from a recording. Bit errors and lost packets do not throw.
///
/// Packets may lie anywhere, come in any order, and repeat. Up to 256 MiB of them wait for an
/// earlier one. A lost packet's bytes are given as zeros, but over 1 GiB of those is a FileError. A
/// stream of unknown length is read until the payload is whole.
///
/// A plain stream of symbols is demodulated in pieces of about 2^20 samples. Its first symbol must
/// start at the first sample, and any pilots give each piece its own channel estimate.
///
/// Throws FileError if the recording has no layout, is a plain stream that is cut short, or is not
/// one channel of complex samples, and ArgumentError if the output would replace the recording.
OfdmReception receive_ofdm(const Device& device, Recording& recording,
                           const OfdmReceiveOptions& options = {});

}  // namespace twiddle
