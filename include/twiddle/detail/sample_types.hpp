// Stored numbers to floats of full scale 1, on the host and on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "twiddle/detail/complex.hpp"
#include "twiddle/sample_format.hpp"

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
TWIDDLE_INLINE auto visit_component(Component component, const Visit& visit) {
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

/// The full scale and the zero point of a format that is known only at run time.
struct UsualLevels {
    double full_scale;
    double zero;
};

TWIDDLE_INLINE UsualLevels usual_levels(const Format& format) {
    return visit_component(format.component, []<class Stored>(Stored /*zero*/) {
        return UsualLevels{full_scale<Stored>, zero_point<Stored>};
    });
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

/// A stored number less its type's zero point. It is a Real, or a double if a float could not hold
/// it exactly.
template <class Real, class Stored>
TWIDDLE_INLINE auto centred(const void* address, bool big_endian) {
    using Wide =
        std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, Real, double>;
    Stored stored;
    copy_number<sizeof(Stored)>(&stored, address, big_endian);
    return static_cast<Wide>(stored) - static_cast<Wide>(zero_point<Stored>);
}

}  // namespace twiddle::detail
