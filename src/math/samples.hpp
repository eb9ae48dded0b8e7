// Stored numbers to floats of full scale 1, on the host and on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "twiddle/detail/complex.hpp"
#include "twiddle/format.hpp"

namespace twiddle::detail {

/// The stored value that means 1.
template <class Stored>
inline constexpr double full_scale =
    std::is_floating_point_v<Stored>
        ? 1
        : static_cast<double>(std::uint64_t{1} << (8 * sizeof(Stored) - 1));

/// The stored value that means 0.
template <class Stored>
inline constexpr double zero_point = std::is_same_v<Stored, std::uint8_t> ? 127.5
                                     : std::is_unsigned_v<Stored>         ? full_scale<Stored>
                                                                          : 0;

/// Calls `visit` with a zero of the C++ type that stores a component.
template <class Visit>
auto visit_component(Component component, const Visit& visit) {
    switch (component) {
        case Component::f32: return visit(float{});
        case Component::f64: return visit(double{});
        case Component::i32: return visit(std::int32_t{});
        case Component::i16: return visit(std::int16_t{});
        case Component::i8: return visit(std::int8_t{});
        case Component::u32: return visit(std::uint32_t{});
        case Component::u16: return visit(std::uint16_t{});
        case Component::u8: break;
    }
    return visit(std::uint8_t{});
}

/// Copies one number, which need not be aligned, and reverses its bytes if asked.
template <std::size_t Bytes>
TWIDDLE_INLINE void copy_number(void* target, const void* source, bool reverse) {
    if (reverse) {
        TWIDDLE_UNROLL
        for (std::size_t index = 0; index < Bytes; ++index) {
            static_cast<std::byte*>(target)[index] =
                static_cast<const std::byte*>(source)[Bytes - 1 - index];
        }
    } else {
        memcpy(target, source, Bytes);
    }
}

template <class Real, class Stored>
TWIDDLE_INLINE Real decode_component(const std::byte* address, bool big_endian) {
    // A float cannot hold the difference of two 32-bit integers exactly.
    using Wide =
        std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, Real, double>;
    Stored stored;
    copy_number<sizeof(Stored)>(&stored, address, big_endian);
    const Wide centred = static_cast<Wide>(stored) - static_cast<Wide>(zero_point<Stored>);
    return static_cast<Real>(centred * static_cast<Wide>(1 / full_scale<Stored>));
}

}  // namespace twiddle::detail
