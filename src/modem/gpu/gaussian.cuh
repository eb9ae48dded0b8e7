#pragma once

#include "modem/trial.hpp"

namespace twiddle::modem {

struct GaussianPair {
    Value first;
    Value second;
};

/// One draw's two complex Gaussian numbers, of power 1. The hardware's logarithm keeps its relative
/// accuracy in the tail, where the uniform number is small.
__device__ __forceinline__ GaussianPair draw_gaussians(const Trials& trials, Draw kind,
                                                       unsigned symbol, int index) {
    const auto gaussian = [](std::uint32_t radius_word, std::uint32_t angle_word) {
        float radius = uniform(radius_word);
        asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(radius));
        radius = fabsf(radius) * std::numbers::ln2_v<float>;
        asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(radius));
        return Value{radius * __cosf(angle(angle_word)), radius * __sinf(angle(angle_word))};
    };
    const auto words = trials.words(kind, symbol, index);
    return {gaussian(words.v[0], words.v[1]), gaussian(words.v[2], words.v[3])};
}

/// A transmitter's FFT leaves the conjugate of a sample. This gives the sample with its noise.
__device__ __forceinline__ Value with_noise(Value conjugate, Value noise, float deviation) {
    return {fmaf(noise.re, deviation, conjugate.re), fmaf(noise.im, deviation, -conjugate.im)};
}

}  // namespace twiddle::modem
