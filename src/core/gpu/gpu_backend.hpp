#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <span>

#include "core/backend.hpp"
#include "core/gpu/cuda.hpp"

namespace twiddle::gpu {

/// One card. It is made at first use and lives as long as the process, like its CUDA context.
///
/// CUDA's plain calls to free memory wait for the whole card. So device memory comes from a
/// stream-ordered pool and pinned blocks are kept for reuse, and no plan's end stalls another.
class GpuBackend final : public detail::Backend {
public:
    GpuBackend(int index, const cudaDeviceProp& properties);

    [[nodiscard]] bool is_gpu() const override { return true; }
    detail::Memory allocate(std::size_t bytes) override;
    detail::Memory allocate_pinned(std::size_t bytes) override;
    detail::Memory upload(std::span<const std::byte> bytes) override;
    void check_ownership(const void* address, std::size_t bytes) override;
    std::shared_ptr<detail::Queue> make_queue(CudaStream stream) override;
    [[nodiscard]] CudaStream default_stream() const override { return cudaStreamLegacy; }

    [[nodiscard]] int index() const { return index_; }
    /// The most shared memory that one block may ask for.
    [[nodiscard]] std::size_t shared_memory_limit() const;
    /// Whether both the card and this build have thread-block clusters.
    [[nodiscard]] bool has_clusters() const;

private:
    void release(std::byte* address) noexcept;
    void release_pinned(std::byte* address, std::size_t bytes) noexcept;

    int index_;
    std::size_t shared_memory_limit_;
    bool has_clusters_ = false;
    cudaMemPool_t pool_ = nullptr;  // null where the driver has no pools
    Stream pool_stream_;            // holds no long work, so waiting for it is quick

    std::mutex pinned_mutex_;
    std::deque<std::span<std::byte>> idle_pinned_;  // the last to be released is first
    std::size_t idle_pinned_bytes_ = 0;
};

inline GpuBackend& gpu_backend(detail::Backend& backend) {
    return dynamic_cast<GpuBackend&>(backend);
}

}  // namespace twiddle::gpu
