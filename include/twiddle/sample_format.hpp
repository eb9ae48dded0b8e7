// How samples are stored. It stands apart from format.hpp so that kernels can include it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace twiddle {

/// The type of one number: a real sample, or the I or Q half of a complex one.
enum class Component : std::uint8_t { f32, f64, i32, i16, i8, u32, u16, u8 };

/// How samples are stored. Complex samples are I, then Q.
///
/// Integers are divided by 2^(bits-1). Unsigned ones are centred on 2^(bits-1), but for u8, which
/// is centred on 127.5. Floats are taken as they are.
struct Format {
    Component component = Component::f32;
    bool is_complex = true;
    bool big_endian = false;

    // The common little-endian formats. `parse_format` gives the others.
    static const Format cf32, cf64, ci16, ci8, cu8, rf32, rf64, ri16;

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
    [[nodiscard]] constexpr std::size_t components() const { return is_complex ? 2 : 1; }
    /// Whether a float holds each of its numbers exactly.
    [[nodiscard]] bool fits_a_float() const {
        return component == Component::f32 || component_bytes() <= 2;
    }
    [[nodiscard]] constexpr std::size_t sample_bytes() const {
        return component_bytes() * components();
    }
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
