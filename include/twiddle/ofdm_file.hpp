#pragma once

/// @file
/// Writes a payload of any length as an OFDM recording, and recovers the payload from one. Link
/// with `twiddle::io`.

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

/// The description of a waveform that is stored in a recording's metadata, so that a receiver needs
/// no options.
struct OfdmTransmission {
    ModemOptions modem;
    std::uint64_t payload_bytes = 0;
    std::uint32_t crc32 = 0;  ///< The CRC-32 of the payload.

    /// The settings of a payload that is sent as packets.
    struct Packets {
        CodeRate code_rate = CodeRate::half;
        std::size_t packet_bytes = 1;  ///< The payload bytes in each packet except the last.
    };
    std::optional<Packets> packets{};  ///< Unset for a plain stream of symbols.

    /// Returns the number of symbols that carry the payload, not counting training symbols or
    /// headers. Even an empty payload has at least one.
    [[nodiscard]] std::uint64_t symbols() const;
    /// Returns the number of packets, or zero for a plain stream of symbols.
    [[nodiscard]] std::uint64_t packet_count() const;

    /// Reads the description from a recording's metadata. Throws a `FileError` that names what is
    /// missing or invalid.
    static OfdmTransmission read(const RecordingInfo& info);
    /// Stores the description in `info.extensions`, which `sigmf_metadata` writes out.
    void write(RecordingInfo& info) const;
};

/// A callback that supplies the payload. It fills the start of `buffer` with the next bytes, and
/// returns their number. Returning fewer bytes than the buffer holds ends the payload.
using PayloadReader = std::function<std::size_t(std::span<std::uint8_t> buffer)>;

/// Modulates a payload as a plain stream of symbols, and appends it to `samples` as cf32. The
/// caller commits the file. Throws `ArgumentError` unless the modem has one channel and no
/// spreading. Throws `FileError` if a write fails, or if the disk has no room for the waveform of a
/// payload of `expected_bytes`.
OfdmTransmission transmit_ofdm(const Device& device, const ModemOptions& options,
                               const PayloadReader& read, OutputFile& samples,
                               std::uint64_t expected_bytes = 0);

/// Modulates a payload as packets, and passes the samples to `write` in pieces, stored as `format`.
/// Throws `ArgumentError` if the format is not complex, or if `PacketTransmitter` refuses the
/// options.
OfdmTransmission transmit_packets(const Device& device, const PacketOptions& options,
                                  const PayloadReader& read, const Format& format,
                                  const std::function<void(std::span<const std::byte>)>& write);

/// The options of `receive_ofdm`.
struct OfdmReceiveOptions {
    /// The file to write the payload to, or null. The caller commits the file.
    OutputFile* output = nullptr;
    /// Called with each piece of the payload, in order. Return false to stop receiving.
    std::function<bool(std::span<const std::uint8_t> piece)> on_payload{};
    /// If set, the receiver looks for packets of this layout, whatever the recording's metadata
    /// says.
    std::optional<OfdmLayout> packet_layout{};
    /// Called with the number of samples read so far, during a search for packets. Return false to
    /// stop receiving.
    std::function<bool(std::uint64_t samples)> progress{};
};

/// A run of consecutive packets that were not received, and the bytes of the payload that were
/// filled with zeros in their place.
struct LostPackets {
    std::uint64_t first_packet = 0;
    std::uint64_t packets = 0;
    std::uint64_t first_byte = 0;
    std::uint64_t bytes = 0;
};

/// The counts and the measurements from receiving packets. The measurements cover all packets that
/// had a good header.
struct PacketReport {
    std::uint64_t samples = 0;   ///< The number of samples read.
    std::uint64_t received = 0;  ///< The good packets of the payload, each counted once.
    std::uint64_t lost = 0;      ///< The packets of the payload that were not received.
    std::uint64_t damaged = 0;   ///< The preambles that gave no good packet.
    std::uint64_t foreign = 0;   ///< The good packets of another payload, which are ignored.
    std::vector<LostPackets> lost_ranges{};
    /// Whether the payload's length is known. If false, the last packet was not received, and more
    /// packets may be lost than are counted.
    bool length_is_known = false;

    double snr = 0;           ///< The mean signal-to-noise ratio in decibels; see `Packet::snr`.
    double offset = 0;        ///< The mean carrier frequency offset, in hertz.
    double clock_offset = 0;  ///< The mean sample clock offset, in parts per million.
    bool swapped_iq = false;  ///< Whether the last such packet had I and Q exchanged.
};

/// The result of `receive_ofdm`.
struct OfdmReception {
    OfdmTransmission sent;  ///< What was sent, according to the metadata or the packets' headers.
    std::uint64_t unused_samples = 0;  ///< The samples after the last symbol.
    bool intact = false;               ///< Whether the payload matches the checksum that was sent.
    /// Up to about 65536 equalised data carriers, sampled from the whole recording.
    std::vector<Modem::Sample> points;
    /// The RMS error of the data carriers, as a fraction of the constellation's RMS amplitude.
    double evm = 0;
    std::optional<PacketReport> packets{};  ///< Unset for a plain stream of symbols.
};

/// Recovers the payload from a recording. Bit errors and lost packets are reported in the result,
/// and do not throw.
///
/// Packets may lie anywhere in the recording, come in any order, and repeat. Up to 256 MiB of
/// packets are buffered while an earlier packet is missing. A lost packet's bytes are written as
/// zeros, but more than 1 GiB of lost bytes throws `FileError`. A stream of unknown length is read
/// until the payload is complete.
///
/// A plain stream of symbols is demodulated in pieces of about 2^20 samples. Its first symbol must
/// start at the first sample. If the layout has pilots, each piece gets its own channel estimate.
///
/// Throws `FileError` if the recording has no layout, is a plain stream that is cut short, or is
/// not one channel of complex samples. Throws `ArgumentError` if the output would overwrite the
/// recording.
OfdmReception receive_ofdm(const Device& device, Recording& recording,
                           const OfdmReceiveOptions& options = {});

}  // namespace twiddle
