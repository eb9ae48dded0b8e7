#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle::cli {

/// Gives a recording's samples to a receiver, and starts a new one at each retune and overflow. Its
/// frames start at samples of the recording.
class Listener {
public:
    /// Throws ArgumentError if no capture of the recording can be received with these options.
    Listener(const Recording& recording, const WifiReceiverOptions& options);

    /// Whether it listens anywhere but at the centre of one tuning.
    [[nodiscard]] bool is_off_center() const { return is_off_center_; }
    [[nodiscard]] std::uint64_t samples() const { return position_; }

    std::vector<WifiFrame> push(std::span<const std::complex<float>> samples);
    std::vector<WifiFrame> finish();

private:
    /// It leaves no receiver if the capture does not hold the band.
    void tune(const Capture& capture);
    void append(std::vector<WifiFrame> found, std::vector<WifiFrame>& frames) const;

    const Recording& recording_;
    WifiReceiverOptions options_;
    std::vector<Capture> retunes_;  // those still to come, with the next one last
    std::optional<WifiReceiver> receiver_;
    bool is_off_center_ = false;
    std::uint64_t position_ = 0;
    std::uint64_t run_start_ = 0;  // the sample from which the receiver counts
};

}  // namespace twiddle::cli
