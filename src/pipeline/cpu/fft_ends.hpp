// The two ends of a complex FFT, with the neighbouring steps in them. The products need a size that
// is a power of two.
#pragma once

#include <array>
#include <complex>

#include "fft/cpu/kernels.hpp"
#include "twiddle/sample_format.hpp"

namespace twiddle::pipeline {

/// Stored complex samples, and a table of floats to multiply them by.
struct WindowedSource {
    const void* samples;
    const float* window;
};
using WindowedGather = cpu::ByRadix<cpu::GatherKernel<float, WindowedSource>>;

constexpr bool has_gather(Component component) {
    return component == Component::f32 || component == Component::i16 ||
           component == Component::i8 || component == Component::u8;
}

/// The bins between the two transforms of a convolution, times a table and conjugated. They are
/// laid out as a work area is, which spares the shuffles into pairs and back.
struct Product {
    float* vectors;
    const std::complex<float>* table;
    /// The memory that the second transform brings into the cache, since its own input is there.
    const void* wanted;
};

/// The bins of a transform that decimates, times a table and added up in blocks. The table and the
/// sums are laid out as a work area is.
struct FoldedProduct {
    float* sums;
    const float* table;
    std::size_t size;  ///< of a block: a power of two, and whole vectors
};

struct FftEnds {
    std::array<WindowedGather, 8> gather;  ///< by Component, for those that have one
    WindowedGather gather_real;            ///< for real floats, taken in pairs
    cpu::FinishKernel<float, float*> finish_as_power;
    cpu::FinishKernel<float, Product> finish_as_product;
    cpu::FinishKernel<float, FoldedProduct> finish_as_folded;
    cpu::ByRadix<cpu::GatherKernel<float, Product>> gather_product;
};

const FftEnds& fft_ends(cpu::Width width);

}  // namespace twiddle::pipeline
