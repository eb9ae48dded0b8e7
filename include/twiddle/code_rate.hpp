#pragma once

#include <cstdint>
#include <string_view>

namespace twiddle {

/// The share of the transmitted bits that are data, for 802.11's convolutional code. The rates over
/// a half leave out some of the code's bits, in the standard's patterns.
enum class CodeRate : std::uint8_t { half, two_thirds, three_quarters, five_sixths };

/// From 1/2, 2/3, 3/4 or 5/6. Throws ArgumentError for any other text.
CodeRate parse_code_rate(std::string_view name);
std::string_view to_string(CodeRate rate);

}  // namespace twiddle
