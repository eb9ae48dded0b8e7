// The loops of the CPU executor over one frame, compiled for each instruction set. They hold no
// arithmetic of their own: that is the stages'. Counts are of values, and `in` may be `out`.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>

#include "twiddle/detail/stages/bands.hpp"
#include "twiddle/detail/stages/histogram.hpp"
#include "twiddle/detail/stages/reduce.hpp"
#include "twiddle/detail/stages/samples.hpp"

namespace twiddle::pipeline {

using Decoder = void (*)(const detail::stages::Samples& stage, const std::byte* first, float* out,
                         std::size_t count);

/// A thread's totals for each bin. Those that the reducer does not keep are not touched.
struct RunningTotals {
    float* max;
    float* sum;
    float* min;
    float* max_step;  ///< gets `step` where the max rises
};
using ReduceKernel = void (*)(const float* values, const RunningTotals& totals, float step,
                              std::size_t count);

using CombineKernel = void (*)(const float* values, float* totals, std::size_t count);

/// The loops that differ between a lone frame and a bundle of frames. Values have 1 or 2 `parts`.
struct StepKernels {
    std::size_t frames;  ///< that each call takes
    void (*multiply)(const float* in, const float* table, float* out, std::size_t count,
                     std::size_t parts);
    void (*multiply_complex)(const float* in, const std::complex<float>* table, float* out,
                             std::size_t count);
    void (*make_complex)(const float* in, float* out, std::size_t count);
    void (*power)(const float* in, float* out, std::size_t count);
    std::size_t band_group;  ///< So many bands share their start, and are written together.
    /// `out` is apart from `in`.
    void (*bands)(const detail::stages::Bands<float>& stage, const float* in, float* out);
};

struct FrameKernels {
    StepKernels lone;
    StepKernels bundled;
    Decoder (*find_decoder)(const detail::stages::Samples& stage);
    /// out[i] = in[i ^ flips], for whole samples
    void (*reorder)(const std::byte* in, std::size_t flips, std::byte* out, std::size_t bytes);
    /// `out` is apart from `in`, and is the sum of so many `taps`: blocks of `count` floats, each
    /// times its weights.
    void (*filter)(const float* in, const float* weights, float* out, std::size_t count,
                   std::size_t taps);
    /// Multiplies a lone frame by an oscillator that starts at `first`, and turns by `step`.
    void (*mix)(const float* in, std::complex<double> first, std::complex<double> step, float* out,
                std::size_t count);
    /// The conjugate of `first` times `second`, in place of `first`.
    void (*cross)(float* first, const float* second, std::size_t count);
    /// Each of the `width` numbers of a value has a mean of its own. `width` divides 32.
    void (*detrend)(float* numbers, std::size_t count, std::size_t width);
    /// From the transform of `half` pairs of real samples to the power of their half + 1 bins.
    void (*untangle_as_power)(const std::complex<float>* pairs, const std::complex<float>* twiddles,
                              float* out, std::size_t half);
    std::array<ReduceKernel, 3> reduce;  ///< by Keep
    /// Adds a thread's traces to the stage's.
    void (*publish_traces)(const detail::stages::Reduce& stage, const RunningTotals& totals);
    /// Gives the place of each value among a histogram's counts.
    void (*find_levels)(const detail::stages::Histogram& stage, const float* values,
                        std::int32_t* places);
    std::array<CombineKernel, 3> combine;  ///< by Reduction
    std::size_t (*find_peak)(const float* values, std::size_t count);
};

/// The kernels for the best instruction set of this machine.
const FrameKernels& frame_kernels();

}  // namespace twiddle::pipeline
