// The vector loops of the CPU spectrum: stages for the two ends of the FFT, and the same work as
// loops of their own for the frames that are not fused.
#pragma once

#include <complex>
#include <cstddef>

#include "fft/cpu/kernels.hpp"
#include "spectrum/product_targets.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/format.hpp"

namespace twiddle::cpu {

/// A frame as it is stored, and a window that is scaled for its type.
struct FrameSource {
    const std::byte* samples;
    const float* window;
};

/// Running totals for each bin. With max-hold alone, `sum` and `min` are null.
struct PowerSink {
    float* max;
    float* sum;
    float* min;

    // With products alone.
    float* max_frame;  ///< gets `frame` where the max rises
    float* power;      ///< gets this frame's
    float frame;
};

struct SpectrumKernels {
    /// For complex frames whose size is a power of two, from 64 up.
    ByRadix<GatherKernel<float, FrameSource>> gather;
    FinishKernel<float, PowerSink> finish;

    /// Converts `count` components and multiplies each by its own entry of the window.
    void (*convert)(const FrameSource& source, float* target, std::size_t count);
    /// Takes the mean off each of the `parts` of the samples, and then applies a window as above.
    void (*detrend)(float* numbers, const float* window, std::size_t count, std::size_t parts);
    void (*reduce)(const std::complex<float>* bins, const PowerSink& sink, std::size_t count);
};

/// Whether the kernels read this format. Any other is decoded to floats first.
constexpr bool has_spectrum_kernels(const Format& format) {
    return !format.big_endian &&
           (format.component == Component::f32 || format.component == Component::i16 ||
            format.component_bytes() == 1);
}

SpectrumKernels spectrum_kernels(Component component, const detail::SpectrumSetup& setup,
                                 Width width);

/// Gives the place of each bin's power among the counts of a persistence.
using FindLevels = void (*)(const detail::ProductTargets& targets, const float* powers,
                            std::int32_t* places);
FindLevels level_kernel();

}  // namespace twiddle::cpu
