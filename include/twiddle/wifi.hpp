#pragma once

/// @file
/// Generates and decodes 802.11a/g and 802.11n frames, on the CPU.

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

/// The options of `make_wifi_frame`.
struct WifiFrameOptions {
    /// The limit on a frame's length, including its frame check sequence (FCS).
    static constexpr std::size_t max_bytes = 4095;

    unsigned mbps = 6;     ///< The rate in Mbit/s at 20 MS/s: 6, 9, 12, 18, 24, 36, 48 or 54.
    unsigned seed = 93;    ///< The scrambler's initial state, from 1 to 127.
    bool has_fcs = false;  ///< Whether the bytes already end in an FCS, so that none is added.
    /// The modulation and coding scheme, from 0 to 7. Setting it makes an 802.11n frame in the
    /// mixed format, and `mbps` is then not used.
    std::optional<unsigned> mcs{};
    bool short_guard = false;  ///< Uses 802.11n's short guard interval. It needs `mcs`.

    /// Throws `ArgumentError` if no frame can be made with these options.
    void validate() const;
    /// Returns the data rate in Mbit/s, from `mbps` or `mcs`. Throws as `validate` does.
    [[nodiscard]] double data_rate() const;
};

/// Returns the samples of a frame that carries `bytes`, at 20 MS/s. As in the standard's worked
/// example, they have an RMS of 0.113, and symbols overlap by one sample at each edge. Throws
/// `ArgumentError` for an invalid option, or if the frame would be too long.
std::vector<std::complex<float>> make_wifi_frame(std::span<const std::uint8_t> bytes,
                                                 const WifiFrameOptions& options = {});

/// The outcome of decoding a frame.
enum class WifiStatus : std::uint8_t {
    ok,          ///< The bytes pass the frame check sequence.
    bad_check,   ///< The bytes were decoded, but fail the frame check sequence.
    bad_header,  ///< A preamble with no valid SIGNAL field, and so no rate or length.
    /// A kind of 802.11n or 802.11ac frame that is not decoded; see `WifiFrame::unsupported`.
    high_throughput,
    cut_short,  ///< The input ends inside the frame.
};
/// Returns the name of a status, such as "bad-check".
std::string_view to_string(WifiStatus status);

/// A frame that a `WifiReceiver` found.
struct WifiFrame {
    std::uint64_t start = 0;  ///< The first sample of its preamble.
    WifiStatus status = WifiStatus::ok;
    /// The data rate in Mbit/s. A 10 MHz channel halves it, and a 5 MHz channel quarters it.
    double mbps = 0;
    std::size_t length = 0;  ///< In bytes, including the frame check sequence.
    double offset = 0;       ///< The carrier frequency offset, in hertz.
    /// The signal-to-noise ratio in decibels over the whole sampled band, measured on the long
    /// training field.
    double snr = 0;
    /// The RMS distance from the nearest constellation points, weighted by the channel response.
    double evm = 0;
    std::vector<std::uint8_t> psdu;  ///< The frame's bytes, including the frame check sequence.

    double center = 0;              ///< The centre frequency of its channel, in hertz.
    double header_seconds = 0;      ///< The time from its start to its first data symbol.
    std::optional<unsigned> mcs{};  ///< The modulation and coding scheme of an 802.11n frame.
    bool short_guard = false;       ///< Whether it has 802.11n's short guard interval.
    /// The frame's index within an A-MPDU, from 0. All frames of one A-MPDU have the same `start`.
    std::optional<std::size_t> subframe{};
    /// Why a high-throughput frame was not decoded: "802.11ac", "damaged HT-SIG", or a list such as
    /// "40 MHz, 2 streams, STBC, LDPC". `mbps` and `length` then indicate only the frame's
    /// duration.
    std::string unsupported{};
    bool swapped_iq = false;  ///< Whether it was decoded with I and Q exchanged.

    bool operator==(const WifiFrame&) const = default;
};

/// The options of a `WifiReceiver`. With no `band`, the receiver listens to every standard 20 MHz
/// channel whose occupied 16.6 MHz lies within the sampled band. If there is no such channel, or
/// the sample rate is 20 MS/s, it listens at `center`.
struct WifiReceiverOptions {
    static constexpr double max_rate = 1e10;  ///< The limit on `sample_rate`.

    double sample_rate = 20e6;  ///< In hertz: 20e6 or more, or 10e6 or 5e6 for a narrow channel.
    unsigned threads = 0;       ///< Zero uses every core.
    double center = 0;          ///< The centre frequency of the samples, in hertz.
    /// A single channel to listen to, in hertz. Its width is rounded to the nearest of 20, 10 and 5
    /// MHz.
    std::optional<Band> band{};
};

/// Finds and decodes the frames in a stream, in bounded memory. The result does not depend on how
/// the stream is divided among pushes. Only one thread may use a receiver at a time.
class WifiReceiver {
public:
    /// Throws `ArgumentError` if no channel can be received with these options.
    explicit WifiReceiver(const WifiReceiverOptions& options = {});
    WifiReceiver(const WifiReceiver&) = delete;
    WifiReceiver& operator=(const WifiReceiver&) = delete;
    WifiReceiver(WifiReceiver&& other) noexcept;
    WifiReceiver& operator=(WifiReceiver&& other) noexcept;
    ~WifiReceiver();

    /// Returns the centre frequencies of the channels that it listens to, in hertz, lowest first.
    [[nodiscard]] std::vector<double> channels() const;

    /// Adds samples, and returns the frames that are now complete, in order. A sample that is not
    /// finite counts as zero.
    std::vector<WifiFrame> push(std::span<const std::complex<float>> samples);
    /// Ends the stream, and returns its last frames. The next push starts a new stream.
    std::vector<WifiFrame> finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
