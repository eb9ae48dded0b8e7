// The small kernels that give cuFFT's results NumPy's meaning.
#pragma once

#include <cstddef>

#include "core/gpu/stream_queue.hpp"
#include "fft/engine.hpp"

namespace twiddle::gpu {

/// Multiplies complex numbers by `factor`. The two sides may be the same.
void scale_values(StreamQueue& queue, bool is_double, const std::byte* in, std::byte* out,
                  std::size_t count, double factor);

/// Of the bins at zero and at half the rate along the last axis, keeps the part that a real signal
/// can have. NumPy ignores the rest, and what cuFFT does with it depends on the length.
void make_hermitian(StreamQueue& queue, const detail::FftProblem& problem, std::byte* bins,
                    std::size_t rows);

/// The transform of one real point, which cuFFT does not have: a copy between the two types.
void copy_single_points(StreamQueue& queue, const detail::FftProblem& problem,
                        const detail::FftCall& call);

}  // namespace twiddle::gpu
