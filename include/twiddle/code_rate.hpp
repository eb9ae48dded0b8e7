#pragma once

/// @file
/// The rates of the convolutional code that protects OFDM packets.

#include <cstdint>
#include <string_view>

namespace twiddle {

/// The fraction of the transmitted bits that are data, with 802.11's convolutional code. Rates
/// above 1/2 puncture the code in the standard's patterns.
enum class CodeRate : std::uint8_t { half, two_thirds, three_quarters, five_sixths };

/// Parses "1/2", "2/3", "3/4" or "5/6". Throws `ArgumentError` for any other text.
CodeRate parse_code_rate(std::string_view name);
/// Returns the text that `parse_code_rate` accepts, such as "3/4".
std::string_view to_string(CodeRate rate);

}  // namespace twiddle
