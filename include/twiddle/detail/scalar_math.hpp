// The butterflies for plain numbers, on the host and on a GPU.
#pragma once

#include <cmath>
#include <numbers>
#include <type_traits>

#include "twiddle/detail/complex.hpp"

namespace twiddle::detail {

template <class T>
TWIDDLE_INLINE T constant(double value) {
    return static_cast<T>(value);
}

template <class T>
TWIDDLE_INLINE T negate(T a) {
    return -a;
}

template <class T>
TWIDDLE_INLINE T mul_add(T a, T b, T c) {
#ifdef __CUDA_ARCH__
    return fma(a, b, c);
#else
    return a * b + c;
#endif
}

template <class T>
TWIDDLE_INLINE T neg_mul_add(T a, T b, T c) {
    return mul_add(-a, b, c);
}

template <class T>
TWIDDLE_INLINE T mul_sub(T a, T b, T c) {
    return mul_add(a, b, -c);
}

template <class T>
TWIDDLE_INLINE Complex<T> conjugate(const Complex<T>& a) {
    return {a.re, -a.im};
}

/// If either is a NaN, the CPU gives the second, and a GPU the one that is a number.
template <class T>
TWIDDLE_INLINE constexpr T maximum(T a, T b) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, float>) {
        return fmaxf(a, b);
    }
#endif
    return a > b ? a : b;
}

template <class T>
TWIDDLE_INLINE constexpr T minimum(T a, T b) {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, float>) {
        return fminf(a, b);
    }
#endif
    return a < b ? a : b;
}

TWIDDLE_INLINE constexpr int parts_of(int count, int each) {
    return (count + each - 1) / each;
}

/// Keeps a GPU's compiler from holding in registers, all through a loop, what it derives from this.
TWIDDLE_INLINE void rederive_from([[maybe_unused]] Complex<float>& value) {
#ifdef __CUDA_ARCH__
    asm volatile("" : "+f"(value.re), "+f"(value.im));
#endif
}

/// exp(-2 pi i turns), to one unit in the last place.
TWIDDLE_INLINE Complex<float> unit_root(float turns) {
#ifdef __CUDA_ARCH__
    Complex<float> root;
    sincospif(-2 * turns, &root.im, &root.re);
    return root;
#else
    const double angle = -2 * std::numbers::pi * turns;
    return {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
#endif
}

template <class T>
concept Number = std::is_floating_point_v<T>;

#include "twiddle/detail/butterflies.inl"

}  // namespace twiddle::detail
