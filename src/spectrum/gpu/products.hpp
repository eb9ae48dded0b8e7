// The fused kernel that makes products beside the traces, and that can detrend.
#pragma once

#include "core/gpu/gpu_backend.hpp"
#include "spectrum/gpu/fused.hpp"

namespace twiddle::gpu {

struct ProductArguments {
    FusedArguments fused;
    Format format;  ///< one of those that the fused kernels read
    bool detrend;
    detail::ProductTargets targets;
    std::uint64_t first_slot;
    unsigned frames;
    unsigned run = 0;       ///< frames for each team
    int shared_levels = 0;  ///< that a block counts in shared memory
};

class ProductKernel {
public:
    /// It gives nothing if the size has no kernel, or the card too little shared memory for it.
    static std::optional<ProductKernel> find(std::size_t size, const GpuBackend& backend);

    [[nodiscard]] int team_threads() const { return team_threads_; }
    [[nodiscard]] std::size_t max_frames() const;
    void launch(StreamQueue& queue, ProductArguments arguments) const;

private:
    const void* function_ = nullptr;
    int team_threads_ = 0;
    std::size_t teams_ = 0;
    std::size_t resident_blocks_ = 0;
    std::size_t scratch_bytes_ = 0;
    std::size_t spare_bytes_ = 0;
};

}  // namespace twiddle::gpu
