#pragma once

/// @file
/// Names and conversions for SigMF's 28 sample formats. `Format` itself is in sample_format.hpp.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "twiddle/sample_format.hpp"

namespace twiddle {

/// Overrides how a format's stored numbers are read, for a source that does not follow the usual
/// convention.
struct Corrections {
    std::optional<double> full_scale{};  ///< The stored amplitude, from `zero`, that reads as 1.
    std::optional<double> zero{};        ///< The stored number that reads as 0.
    bool swap_iq = false;                ///< Whether the samples are stored as Q and then I.

    /// Throws `ArgumentError` unless these corrections can apply to samples of `format`.
    void validate(const Format& format) const;

    bool operator==(const Corrections&) const = default;
};

/// Parses a SigMF name such as "ci16_le", or an alias such as "cs16", "sc16" or "fc32". A name with
/// no suffix is little-endian. Throws `ArgumentError` for an unknown name.
Format parse_format(std::string_view name);
/// Returns the SigMF name, such as "ci16_le".
std::string to_string(const Format& format);

/// Converts stored samples to floats, scaled so that full scale is 1. A complex sample gives two
/// numbers. Throws `ArgumentError` unless `out` has exactly one number for each component.
void decode_samples(const Format& format, std::span<const std::byte> stored, std::span<float> out);
/// Converts stored samples to doubles, in the same way as to floats.
void decode_samples(const Format& format, std::span<const std::byte> stored, std::span<double> out);
/// Converts numbers with a full scale of 1 to stored samples, rounding to nearest. Returns how many
/// components were clipped. Throws `ArgumentError` unless `stored` has exactly the room for them.
std::size_t encode_samples(const Format& format, std::span<const double> components,
                           std::span<std::byte> stored);

namespace detail {

/// What a C++ element type says about the samples in an array. Bytes say nothing.
struct ElementKind {
    std::optional<Component> component;
    bool is_complex = false;

    /// Throws `ArgumentError` unless such an array holds samples of the format that `taker` takes.
    void check(const Format& format, std::string_view taker) const;
};

template <class T>
constexpr ElementKind element_kind() {
    if constexpr (std::is_same_v<T, std::byte>) {
        return {};
    } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, std::complex<float>>) {
        return {Component::f32, std::is_class_v<T>};
    } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, std::complex<double>>) {
        return {Component::f64, std::is_class_v<T>};
    } else if constexpr (sizeof(T) == 4) {
        return {std::is_signed_v<T> ? Component::i32 : Component::u32};
    } else if constexpr (sizeof(T) == 2) {
        return {std::is_signed_v<T> ? Component::i16 : Component::u16};
    } else {
        return {std::is_signed_v<T> ? Component::i8 : Component::u8};
    }
}

template <class T, class... Choices>
concept OneOf = (std::is_same_v<T, Choices> || ...);

}  // namespace detail

/// The element types of an array of input samples. They are raw bytes, the format's own component
/// type, or `std::complex` of a floating-point component.
template <class T>
concept SampleElement =
    detail::OneOf<std::remove_const_t<T>, std::byte, float, double, std::complex<float>,
                  std::complex<double>, std::int32_t, std::int16_t, std::int8_t, std::uint32_t,
                  std::uint16_t, std::uint8_t>;

/// The element types of an array of output samples: `float` or `std::complex<float>`.
template <class T>
concept FloatSample = detail::OneOf<T, float, std::complex<float>>;

}  // namespace twiddle
