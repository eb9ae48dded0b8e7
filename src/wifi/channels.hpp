// Which channels a receiver listens to.
#pragma once

#include <optional>
#include <vector>

#include "twiddle/tuner.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle::wifi {

struct Channel {
    double offset;                      ///< of its middle from the recording's centre, in hertz
    double rate;                        ///< at which it is decoded, which is also its width
    std::optional<TunerOptions> tuner;  ///< none if the recording is the channel already
};

/// At least one, in the order of their frequencies. Throws ArgumentError for a wrong option.
std::vector<Channel> choose_channels(const WifiReceiverOptions& options);

}  // namespace twiddle::wifi
