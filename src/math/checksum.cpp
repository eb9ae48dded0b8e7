#include "twiddle/checksum.hpp"

#include <array>
#include <utility>

namespace twiddle {

std::uint32_t crc32(std::span<const std::uint8_t> bytes, std::uint32_t so_far) {
    constexpr std::size_t stride = 8;
    // Table n has the remainder of each byte that n zeros follow.
    static constexpr auto remainders = [] {
        constexpr std::uint32_t reversed_polynomial = 0xEDB88320;
        std::array<std::array<std::uint32_t, 256>, stride> tables{};
        for (std::uint32_t byte = 0; byte < 256; ++byte) {
            std::uint32_t remainder = byte;
            for (std::size_t bit = 0; bit < 8 * stride; ++bit) {
                remainder = (remainder >> 1) ^ (remainder % 2 * reversed_polynomial);
                tables[bit / 8][byte] = remainder;
            }
        }
        return tables;
    }();
    std::uint32_t remainder = ~so_far;
    for (; bytes.size() >= stride; bytes = bytes.subspan(stride)) {
        const std::uint64_t before = std::exchange(remainder, 0);
        for (std::size_t index = 0; index < stride; ++index) {
            remainder ^=
                remainders[stride - 1 - index][(before >> 8 * index ^ bytes[index]) & 0xFF];
        }
    }
    for (const std::uint8_t byte : bytes) {
        remainder = (remainder >> 8) ^ remainders[0][(remainder ^ byte) & 0xFF];
    }
    return ~remainder;
}

}  // namespace twiddle
