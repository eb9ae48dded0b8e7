// What the kernels of plain transforms are given.
#pragma once

#include <cstddef>
#include <cstdint>

#include "twiddle/detail/complex.hpp"

namespace twiddle::gpu {

using detail::Complex;

/// A real transform is a complex one of half the length, with a step after it or before it.
enum class Mode : std::uint8_t { complex, real_forward, real_inverse };

struct TransformArguments {
    const std::byte* in;
    std::byte* out;
    std::size_t in_pitch;  ///< bytes from one row to the next
    std::size_t out_pitch;
    float sign;  ///< -1 conjugates the input and the output, which makes the transform an inverse
    float scale;

    // For Bluestein's algorithm alone.
    Mode mode;
    int length;
    const Complex<float>* chirp;
    const Complex<float>* response;
};

}  // namespace twiddle::gpu
