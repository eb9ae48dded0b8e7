// What `wifi rx` says of a frame.
#pragma once

#include <cstdint>
#include <string>

#include "console.hpp"
#include "twiddle/wifi.hpp"

namespace twiddle::cli {

/// The table of frames has a column for the channel only if `shows_center`.
std::string table_heading(bool shows_center);
/// `start` is the frame's first sample in the file.
std::string table_row(const WifiFrame& frame, std::uint64_t start, bool shows_center);
Json to_json(const WifiFrame& frame, std::uint64_t start, double sample_rate);

}  // namespace twiddle::cli
