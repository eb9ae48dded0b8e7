#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "modem/packets/format.hpp"

namespace twiddle::packets {

/// Reads the packets of one layout, for a modem::PacketStream.
class Decoder {
public:
    struct Header {
        modem::Demodulator demodulator;  ///< that has read the header
        bool is_valid = false;
        std::int64_t samples = 0;
        std::int64_t quiet_samples = 0;
        PacketHeader fields{};
        const modem::Interleaver* interleaver = nullptr;
    };
    using Result = Packet;

    Decoder(const Device& device, const PacketReceiverOptions& options, unsigned threads);

    modem::Synchronizer& synchronizer() { return synchronizer_; }
    [[nodiscard]] std::int64_t header_samples() const { return header_samples_; }
    Header read_header(std::span<const Sample> samples, const modem::Preamble& preamble);
    Packet decode(std::span<const Sample> samples, Header& header, std::int64_t missing,
                  unsigned thread);

private:
    const modem::Interleaver& interleaver(const Constellation& constellation, CodeRate rate);

    Format format_;
    double sample_rate_;
    std::size_t points_;
    std::size_t prefix_;
    std::int64_t header_samples_;
    modem::Synchronizer synchronizer_;
    modem::SymbolTransforms transforms_;
    std::map<std::pair<Modulation, CodeRate>, modem::Interleaver> interleavers_;
};

}  // namespace twiddle::packets
