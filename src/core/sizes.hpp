// Arithmetic on sizes.
#pragma once

#include <cstddef>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
    return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

inline std::size_t checked_product(std::size_t first, std::size_t second) {
    std::size_t product = 0;
    if (__builtin_mul_overflow(first, second, &product)) {
        throw ArgumentError(concat("the size ", first, " x ", second, " overflows 64 bits"));
    }
    return product;
}

}  // namespace twiddle::detail
