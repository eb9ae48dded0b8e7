// The fused spectrum kernels, as the engine sees them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "spectrum/gpu/steps.hpp"

namespace twiddle::gpu {

struct FusedArguments {
    const std::byte* samples;
    std::size_t hop;
    /// Scaled for the sample type, in groups of four consecutive points of a thread.
    const float* window;
    bool unsigned_bytes;
    DeviceTotals totals;
};

struct FusedKernel {
    cudaError_t (*prepare)(int& resident_blocks);
    cudaError_t (*launch)(FusedArguments arguments, std::size_t frames, int max_blocks,
                          cudaStream_t stream);
    int team_threads;
    int teams;
    std::size_t shared_bytes;
};

/// The kernel for a size, if it is a power of two from 64 to 16384. Each kind of sample is
/// compiled in a file of its own, so that they build in parallel.
template <class Stored, bool IsComplex>
std::optional<FusedKernel> find_fused_kernel(std::size_t size, bool all_traces);

}  // namespace twiddle::gpu
