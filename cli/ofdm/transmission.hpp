// What a recording from `ofdm tx` says of itself, so that `ofdm rx` needs no flags.
#pragma once

#include <cstdint>

#include "twiddle/modem.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::cli {

struct Transmission {
    ModemOptions modem;
    std::uint64_t payload_bytes = 0;
    std::uint32_t crc32 = 0;

    /// Throws a FileError that names what is missing or impossible.
    static Transmission read(const RecordingInfo& info);
    void write(RecordingInfo& info) const;
};

/// A stream is cut into pieces of this many bytes, which fill whole symbols.
std::size_t piece_bytes(const Modem& modem);

}  // namespace twiddle::cli
