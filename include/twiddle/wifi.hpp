// 802.11a/g and 802.11n frames, sent and received on the CPU.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twiddle/error.hpp"
#include "twiddle/traces.hpp"

namespace twiddle {

struct WifiFrameOptions {
    /// The length of the longest frame, with its check sequence.
    static constexpr std::size_t max_bytes = 4095;

    unsigned mbps = 6;   ///< 6, 9, 12, 18, 24, 36, 48 or 54, at 20 MS/s
    unsigned seed = 93;  ///< the scrambler's first state, from 1 to 127
    /// Whether the bytes already end in a check sequence, so that none is added.
    bool has_fcs = false;
    /// From 0 to 7. It makes an 802.11n frame in the mixed format, and `mbps` is then not used.
    std::optional<unsigned> mcs{};
    bool short_guard = false;  ///< whether an 802.11n frame has the short guard interval

    /// Throws ArgumentError if no frame can be made with these options.
    void validate() const;
    /// In Mbit/s, from `mbps` or `mcs`. It throws in the same way.
    [[nodiscard]] double data_rate() const;
};

/// A frame's samples as the standard's worked example has them: at an RMS of 0.113, and with one
/// sample of overlap at each edge of a symbol.
std::vector<std::complex<float>> make_wifi_frame(std::span<const std::uint8_t> bytes,
                                                 const WifiFrameOptions& options = {});

enum class WifiStatus : std::uint8_t {
    ok,
    bad_check,        ///< the bytes were decoded, but fail the frame check sequence
    bad_header,       ///< a preamble with no valid SIGNAL field, and so no rate or length
    high_throughput,  ///< 802.11n or ac of a kind that is not decoded; `unsupported` names it
    cut_short,        ///< the input ends inside the frame
};
/// Such as "bad-check".
std::string_view to_string(WifiStatus status);

struct WifiFrame {
    std::uint64_t start = 0;  ///< the first sample of its preamble
    WifiStatus status = WifiStatus::ok;
    double mbps = 0;         ///< the data rate; a 10 or 5 MHz channel halves or quarters it
    std::size_t length = 0;  ///< in bytes, with the check sequence
    double offset = 0;       ///< the carrier frequency offset, in hertz
    double snr = 0;          ///< in decibels over the whole sampled band, from the long training
    double evm = 0;          ///< the RMS distance from the nearest points, weighted by the channel
    std::vector<std::uint8_t> psdu;  ///< its bytes, with the check sequence

    double center = 0;              ///< of its channel, in hertz
    double header_seconds = 0;      ///< from its start to its first symbol of data
    std::optional<unsigned> mcs{};  ///< of an 802.11n frame
    bool short_guard = false;
    /// Its place in an A-MPDU, from 0. The frames of one A-MPDU have the same start.
    std::optional<std::size_t> subframe{};
    /// Why a high-throughput frame is not decoded: "802.11ac", "damaged HT-SIG", or a list such as
    /// "40 MHz, 2 streams, STBC, LDPC". Its rate and length then stand only for its duration.
    std::string unsupported{};
    bool swapped_iq = false;  ///< whether it was decoded with I and Q exchanged

    bool operator==(const WifiFrame&) const = default;
};

/// Without a band, a receiver listens to every standard channel of 20 MHz whose occupied 16.6 MHz
/// lies within the recording. If there is none, or the rate is 20 MS/s, it listens at the centre.
struct WifiReceiverOptions {
    static constexpr double max_rate = 1e10;

    double sample_rate = 20e6;  ///< 20e6 or more, or 10e6 or 5e6 for a narrow channel
    unsigned threads = 0;       ///< zero uses every core
    double center = 0;          ///< the frequency that the samples' zero stands for, in hertz
    /// The one channel to listen to. Its width is taken as the nearest of 20, 10 and 5 MHz.
    std::optional<Band> band{};
};

/// Finds and decodes the frames in a stream, in bounded memory. The result does not depend on how
/// the stream is divided among pushes. Only one thread may use a receiver at a time.
class WifiReceiver {
public:
    /// Throws ArgumentError if no channel can be received with these options.
    explicit WifiReceiver(const WifiReceiverOptions& options = {});
    WifiReceiver(const WifiReceiver&) = delete;
    WifiReceiver& operator=(const WifiReceiver&) = delete;
    WifiReceiver(WifiReceiver&& other) noexcept;
    WifiReceiver& operator=(WifiReceiver&& other) noexcept;
    ~WifiReceiver();

    /// The centres of the channels that it listens to, in hertz, from the lowest.
    [[nodiscard]] std::vector<double> channels() const;

    /// Returns the frames that are now complete, in order. A sample that is not finite counts as 0.
    std::vector<WifiFrame> push(std::span<const std::complex<float>> samples);
    /// Ends the stream, and returns its last frames. The next push starts a new one.
    std::vector<WifiFrame> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
