#pragma once

#include <cstdint>
#include <span>

namespace twiddle {

/// The CRC-32 of zlib and of 802.11. To go on with more bytes, pass the result so far.
std::uint32_t crc32(std::span<const std::uint8_t> bytes, std::uint32_t so_far = 0);

}  // namespace twiddle
