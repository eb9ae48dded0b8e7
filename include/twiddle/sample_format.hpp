#pragma once

/// @file
/// The type that says how samples are stored. It is separate from format.hpp so that GPU kernels
/// can include it.

#include <cstddef>
#include <cstdint>

namespace twiddle {

/// The type of one number: a real sample, or the I or Q half of a complex one.
enum class Component : std::uint8_t { f32, f64, i32, i16, i8, u32, u16, u8 };

/// How samples are stored. A complex sample is I and then Q.
///
/// Integers are divided by `2^(bits-1)`, so that full scale is 1. Unsigned integers are centred on
/// `2^(bits-1)`, except u8, which is centred on 127.5. Floats are not scaled.
struct Format {
    Component component = Component::f32;
    bool is_complex = true;
    bool big_endian = false;

    /// The common little-endian formats. `parse_format` gives the others.
    static const Format cf32, cf64, ci16, ci8, cu8, rf32, rf64, ri16;

    /// Returns the size in bytes of one component.
    [[nodiscard]] constexpr std::size_t component_bytes() const {
        switch (component) {
            case Component::f64: return 8;
            case Component::i16:
            case Component::u16: return 2;
            case Component::i8:
            case Component::u8: return 1;
            default: return 4;
        }
    }
    /// Returns the number of components in a sample: 2 if it is complex, and otherwise 1.
    [[nodiscard]] constexpr std::size_t components() const { return is_complex ? 2 : 1; }
    /// Returns true if a `float` holds every value of a component exactly.
    [[nodiscard]] bool fits_a_float() const {
        return component == Component::f32 || component_bytes() <= 2;
    }
    /// Returns the size in bytes of one sample, with both I and Q if it is complex.
    [[nodiscard]] constexpr std::size_t sample_bytes() const {
        return component_bytes() * components();
    }
    /// Returns true if the components are floating-point numbers, of either precision.
    [[nodiscard]] constexpr bool is_float() const {
        return component == Component::f32 || component == Component::f64;
    }

    bool operator==(const Format&) const = default;
};

inline constexpr Format Format::cf32{Component::f32, true};
inline constexpr Format Format::cf64{Component::f64, true};
inline constexpr Format Format::ci16{Component::i16, true};
inline constexpr Format Format::ci8{Component::i8, true};
inline constexpr Format Format::cu8{Component::u8, true};
inline constexpr Format Format::rf32{Component::f32, false};
inline constexpr Format Format::rf64{Component::f64, false};
inline constexpr Format Format::ri16{Component::i16, false};

}  // namespace twiddle
