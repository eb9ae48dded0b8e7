// From a size at run time to the kernel that was compiled for it.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

namespace twiddle::gpu {

/// If `size` is a power of two from Lowest to Highest, returns `make(size as an
/// integral_constant)`.
template <int Lowest, int Highest, class Make>
auto for_power_of_two(std::size_t size, const Make& make)
    -> std::optional<decltype(make(std::integral_constant<int, Lowest>{}))> {
    if (size == Lowest) {
        return make(std::integral_constant<int, Lowest>{});
    }
    if constexpr (Lowest < Highest) {
        return for_power_of_two<2 * Lowest, Highest>(size, make);
    } else {
        return std::nullopt;
    }
}

}  // namespace twiddle::gpu
