// The modem's kernels, as its engines see them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>

#include "core/gpu/stream_queue.hpp"
#include "modem/symbol.hpp"
#include "modem/trial.hpp"

namespace twiddle::modem {

/// Part of a batch. Its rows are the channels of its first symbol, then of its second, and so on.
struct Launch {
    Tables tables;
    Batch batch;
    unsigned first_symbol;
};

struct TrialLaunch {
    Tables tables;
    Trials trials;
    unsigned* errors;
};

template <class Arguments>
struct FusedKernel {
    /// Readies the kernel on the current card, and finds how many blocks run at once.
    cudaError_t (*prepare)(int& resident_blocks);
    cudaError_t (*launch)(Arguments arguments, std::size_t rows, int max_blocks,
                          cudaStream_t stream);
    std::size_t shared_bytes;
};

// There is one of each for the powers of two from 64 to 4096.
std::optional<FusedKernel<Launch>> find_symbol_kernel(Job job, std::size_t size);
std::optional<FusedKernel<TrialLaunch>> find_trial_kernel(std::size_t size, bool is_faded);
/// A loopback through 2-D transforms, with 64 or 128 of each.
std::optional<FusedKernel<Launch>> find_tile_kernel(std::size_t channels, std::size_t size);

// The steps around a forward FFT in `work`, for every other case. A transmitter's FFT leaves the
// conjugates of the samples.

/// `rows` rows of `size` values.
struct Work {
    Value* values;
    std::size_t rows;
};

void map_step(gpu::StreamQueue& queue, const Launch& launch, Work work);
void emit_step(gpu::StreamQueue& queue, const Launch& launch, Work work);
void conjugate_step(gpu::StreamQueue& queue, const Launch& launch, Work work);
void strip_step(gpu::StreamQueue& queue, const Launch& launch, Work work);
void demap_step(gpu::StreamQueue& queue, const Launch& launch, Work work);

void draw_step(gpu::StreamQueue& queue, const TrialLaunch& launch, Work work);
void noise_step(gpu::StreamQueue& queue, const TrialLaunch& launch, Work work);
void count_step(gpu::StreamQueue& queue, const TrialLaunch& launch, Work work);

}  // namespace twiddle::modem
