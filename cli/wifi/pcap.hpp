// Frames as pcap, each behind a radiotap header.
#pragma once

#include <optional>
#include <string>

#include "twiddle/wifi.hpp"

namespace twiddle::cli {

std::string pcap_header();
/// The times are in seconds: since 1970 for the recording's start, and from there to the frame.
std::string pcap_record(const WifiFrame& frame, double origin, double time,
                        std::optional<double> center);

}  // namespace twiddle::cli
