#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "modem/receiver/demodulator.hpp"
#include "twiddle/wifi.hpp"
#include "wifi/coding.hpp"
#include "wifi/symbols.hpp"

namespace twiddle::wifi {

/// Reads the frames of one channel, for a modem::PacketStream.
class Decoder {
public:
    struct Header {
        modem::Demodulator demodulator;  ///< that has read the SIGNAL field
        bool is_valid = false;
        std::int64_t samples = data_start;
        std::int64_t quiet_samples = 0;
        Signal signal{};
        std::optional<HtSignal> ht{};
        std::string unsupported{};
    };

    /// What follows one preamble. An A-MPDU gives several frames.
    struct Result {
        std::uint64_t start = 0;
        double fit = 0;  ///< the preamble's
        std::vector<WifiFrame> frames;
    };

    /// The channel is as wide as the sample rate.
    Decoder(double sample_rate, unsigned threads);

    modem::Synchronizer& synchronizer() { return synchronizer_; }
    static std::int64_t header_samples() { return ht_short_start; }
    Header read_header(std::span<const Sample> samples, const modem::Preamble& preamble);
    Result decode(std::span<const Sample> samples, Header& header, std::int64_t missing,
                  unsigned thread);

private:
    /// Completes the header of a frame at 6 Mbit/s, if it is really one of 802.11n or ac.
    void read_ht_signal(std::span<const Sample> samples, Header& header);
    Bytes read_ht_data(std::span<const Sample> samples, Header& header, unsigned thread);

    double sample_rate_;
    modem::Synchronizer synchronizer_;
    modem::SymbolTransforms transforms_;
    modem::SymbolTransforms ht_transforms_;
};

}  // namespace twiddle::wifi
