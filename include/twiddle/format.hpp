// Sample formats: SigMF's 28 types.
#pragma once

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

/// What to change in a format's usual reading of its numbers, for a source that departs from it.
struct Corrections {
    std::optional<double> full_scale{};  ///< how far from zero the stored number for 1 is
    std::optional<double> zero{};        ///< the stored number for 0
    bool swap_iq = false;                ///< the samples are Q, then I

    /// Throws ArgumentError unless they can apply to samples of this format.
    void validate(const Format& format) const;

    bool operator==(const Corrections&) const = default;
};

/// From a SigMF name, little-endian if it has no suffix, or an alias such as cs16, sc16 or fc32.
Format parse_format(std::string_view name);
/// The SigMF name, such as "ci16_le".
std::string to_string(const Format& format);

/// Stored samples to numbers of full scale 1, one for each component. The sizes must agree.
void decode_samples(const Format& format, std::span<const std::byte> stored, std::span<float> out);
void decode_samples(const Format& format, std::span<const std::byte> stored, std::span<double> out);
/// The reverse, rounding to nearest. Returns how many components had to be clipped.
std::size_t encode_samples(const Format& format, std::span<const double> components,
                           std::span<std::byte> stored);

namespace detail {

/// What a C++ element type says about the samples in an array. Bytes say nothing.
struct ElementKind {
    std::optional<Component> component;
    bool is_complex = false;

    /// Throws ArgumentError unless such an array holds samples of the format that `taker` takes.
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

/// The element types in which samples can be handed over: bytes, components or complex floats.
template <class T>
concept SampleElement =
    detail::OneOf<std::remove_const_t<T>, std::byte, float, double, std::complex<float>,
                  std::complex<double>, std::int32_t, std::int16_t, std::int8_t, std::uint32_t,
                  std::uint16_t, std::uint8_t>;

/// The element types in which a pipeline gives samples.
template <class T>
concept FloatSample = detail::OneOf<T, float, std::complex<float>>;

}  // namespace twiddle
