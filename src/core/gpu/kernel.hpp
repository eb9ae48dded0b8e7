// The one handle for kernels that transform rows, whoever wrote them.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <optional>

#include "core/gpu/gpu_backend.hpp"
#include "core/gpu/stream_queue.hpp"

namespace twiddle::gpu {

/// A kernel whose blocks, or clusters of blocks, stride over rows, so that any grid covers them.
struct Kernel {
    const void* function;
    int block_threads;
    int rows_at_once;  ///< in a block or a cluster
    std::size_t shared_bytes;
    int cluster_blocks = 1;
};

/// The waves of a kernel that keeps nothing from row to row. Fewer blocks balance worse, and more
/// repeat their set-up: 1 or no limit loses up to 8%.
inline constexpr std::size_t streaming_waves = 8;

/// A kernel that is ready on a card.
class LoadedKernel {
public:
    /// It gives nothing if there is no kernel, or if the card has too little shared memory or no
    /// room for the cluster.
    static std::optional<LoadedKernel> load(const std::optional<Kernel>& kernel,
                                            const GpuBackend& backend);

    [[nodiscard]] const Kernel& kernel() const { return kernel_; }
    /// How many rows the whole card works on at once.
    [[nodiscard]] std::size_t resident_rows() const { return resident_rows_; }

    /// Queues the blocks for `rows` rows, at least 1, but no more than fill the card `waves` times.
    /// `operation` is a string literal that names the work in errors.
    void launch(StreamQueue& queue, const char* operation, void** parameters, std::size_t rows,
                std::size_t waves) const;
    /// Queues blocks that wait for each other, and so must all be on the card at once. It returns
    /// false if this context cannot promise that.
    [[nodiscard]] bool launch_together(StreamQueue& queue, const char* operation, void** parameters,
                                       std::size_t blocks) const;

private:
    LoadedKernel(const Kernel& kernel, std::size_t resident_rows)
        : kernel_(kernel), resident_rows_(resident_rows) {}

    Kernel kernel_;
    std::size_t resident_rows_;
};

}  // namespace twiddle::gpu
