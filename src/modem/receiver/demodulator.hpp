#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "modem/receiver/equalizer.hpp"

namespace twiddle::modem {

/// One OFDM symbol of a packet.
struct SymbolPlace {
    std::int64_t body;  ///< its first sample after the prefix, from the packet's start
    /// The points of its last carriers: those of the pilots, or of them all in a training symbol.
    std::span<const Sample> known;
};

/// The samples of a packet from its start, and the calling thread's transform.
struct PacketSamples {
    std::span<const Sample> samples;
    SymbolTransform& transform;
};

/// Demodulates the symbols of one packet, which it must be given in order. It takes out DC and the
/// carrier offset, moves each FFT's window with the sample clock, and equalises.
class Demodulator {
public:
    /// `prefix` is the shortest of the packet's. `clock_offset` is as for the Equalizer.
    Demodulator(const UsedCarriers& carriers, Preamble preamble, std::size_t prefix,
                double clock_offset = 0);

    /// One that has read nothing, but starts from the offsets that this one has measured.
    [[nodiscard]] Demodulator restarted(const UsedCarriers& carriers, std::size_t prefix) const;
    /// Whether the sample clock is so far off that the carriers leak, unless it is allowed for.
    [[nodiscard]] bool is_stretched() const;

    /// Learns the channel from the first symbols, whose points are all known.
    void train(const PacketSamples& packet, std::span<const SymbolPlace> places);
    /// Without an alphabet, only the pilots are followed.
    Symbols read(const PacketSamples& packet, std::span<const SymbolPlace> places,
                 const Alphabet* alphabet);
    /// The first `count` data bits of symbols that have been read. The last six are the tail.
    [[nodiscard]] Bits decode(const Symbols& symbols, const Alphabet& alphabet,
                              const Interleaver& interleaver, std::size_t count) const;

    [[nodiscard]] const Preamble& preamble() const { return preamble_; }
    [[nodiscard]] const Equalizer& equalizer() const { return equalizer_; }
    /// The carrier frequency offset, in cycles per sample, once I and Q are the right way round.
    [[nodiscard]] double frequency_offset() const;

private:
    /// Puts a symbol's samples where the transform takes them, and returns the window's shift.
    std::int64_t gather(const PacketSamples& packet, std::int64_t body, std::span<Sample> window);

    Preamble preamble_;
    int back_off_;
    std::vector<Sample> phasors_;  // take the carrier offset out of one symbol
    ReceiverLoops loops_ = receiver_loops();
    Equalizer equalizer_;
    bool is_started_ = false;
};

}  // namespace twiddle::modem
