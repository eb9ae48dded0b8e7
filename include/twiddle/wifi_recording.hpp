#pragma once

/// @file
/// Receives the Wi-Fi frames of a recording that may have retunes and overflows.

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle {

/// A `WifiReceiver` that follows a recording: it starts afresh at each retune and each overflow,
/// and listens to the channels of the new centre frequency. The caller reads the recording and
/// pushes its samples in order. Each frame's `start` counts from the first sample that was pushed.
class WifiRecordingReceiver {
public:
    /// The recording must outlive the receiver. Its captures take the place of `options.center`.
    /// Throws ArgumentError if none of its captures can be received with these options.
    WifiRecordingReceiver(const Recording& recording, const WifiReceiverOptions& options);

    /// Whether frames may come from a frequency other than the centre of the first capture.
    [[nodiscard]] bool is_off_center() const { return is_off_center_; }
    /// The number of samples that have been pushed.
    [[nodiscard]] std::uint64_t samples() const { return position_; }

    /// Takes the recording's next samples, and returns the frames that are now complete.
    std::vector<WifiFrame> push(std::span<const std::complex<float>> samples);
    /// Returns the last frames, once all the samples have been pushed.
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

}  // namespace twiddle
