#pragma once

/// @file
/// The CRC-32 checksum.

#include <cstdint>
#include <span>

namespace twiddle {

/// Returns the CRC-32 of `bytes`, as zlib and 802.11 define it. To continue a checksum over more
/// bytes, pass the previous result as `so_far`.
std::uint32_t crc32(std::span<const std::uint8_t> bytes, std::uint32_t so_far = 0);

}  // namespace twiddle
