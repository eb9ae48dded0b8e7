#include "twiddle/checksum.hpp"

#include <array>

namespace twiddle {

std::uint32_t crc32(std::span<const std::uint8_t> bytes, std::uint32_t so_far) {
    static constexpr auto remainders = [] {
        constexpr std::uint32_t reversed_polynomial = 0xEDB88320;
        std::array<std::uint32_t, 256> table{};
        for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
            table[byte] = byte;
            for (int bit = 0; bit < 8; ++bit) {
                table[byte] = (table[byte] >> 1) ^ (table[byte] % 2 * reversed_polynomial);
            }
        }
        return table;
    }();
    std::uint32_t remainder = ~so_far;
    for (const std::uint8_t byte : bytes) {
        remainder = (remainder >> 8) ^ remainders[(remainder ^ byte) & 0xFF];
    }
    return ~remainder;
}

}  // namespace twiddle
