#include "core/gpu/kernel.hpp"

#include <algorithm>

#include "core/sizes.hpp"

namespace twiddle::gpu {
namespace {

/// A launch of so many clusters. It points into itself, so it stays where it is made.
struct Configuration {
    Configuration(const Kernel& kernel, std::size_t clusters, cudaStream_t stream) {
        const auto blocks = static_cast<unsigned>(kernel.cluster_blocks);
        attribute.id = cudaLaunchAttributeClusterDimension;
        attribute.val.clusterDim = {blocks, 1, 1};
        config.gridDim = static_cast<unsigned>(clusters) * blocks;
        config.blockDim = static_cast<unsigned>(kernel.block_threads);
        config.dynamicSmemBytes = kernel.shared_bytes;
        config.stream = stream;
        config.attrs = &attribute;
        config.numAttrs = blocks > 1 ? 1 : 0;
    }
    Configuration(const Configuration&) = delete;
    Configuration& operator=(const Configuration&) = delete;
    ~Configuration() = default;

    cudaLaunchAttribute attribute{};
    cudaLaunchConfig_t config{};
};

constexpr const char* loading = "load a kernel";

int count_resident_clusters(const Kernel& kernel, const GpuBackend& backend) {
    int count = 0;
    if (kernel.cluster_blocks == 1) {
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                  &count, kernel.function, kernel.block_threads, kernel.shared_bytes),
              loading);
        return count * static_cast<int>(backend.info().processors);
    }
    check(cudaFuncSetAttribute(kernel.function, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
          loading);
    // A card, or a partition of one, that is too small for the cluster fits none.
    const Configuration one{kernel, 1, nullptr};
    if (cudaOccupancyMaxActiveClusters(&count, kernel.function, &one.config) != cudaSuccess) {
        cudaGetLastError();
    }
    return count;
}

}  // namespace

std::optional<LoadedKernel> LoadedKernel::load(const std::optional<Kernel>& kernel,
                                               const GpuBackend& backend) {
    const std::size_t limit = backend.shared_memory_limit();
    if (!kernel || kernel->shared_bytes > limit ||
        (kernel->cluster_blocks > 1 && !backend.has_clusters())) {
        return std::nullopt;
    }
    const CurrentDevice current{backend.index()};
    const RelaxedCapture relaxed;
    // Plans may launch one function with different amounts of shared memory, so it is allowed all.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel->function), loading);
    check(cudaFuncSetAttribute(kernel->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(limit - attributes.sharedSizeBytes)),
          loading);
    const int rows = count_resident_clusters(*kernel, backend) * kernel->rows_at_once;
    if (rows == 0) {
        return std::nullopt;
    }
    return LoadedKernel{*kernel, static_cast<std::size_t>(rows)};
}

void LoadedKernel::launch(StreamQueue& queue, const char* operation, void** parameters,
                          std::size_t rows, std::size_t waves) const {
    const std::size_t clusters = detail::divide_up(std::min(rows, waves * resident_rows_),
                                                   static_cast<std::size_t>(kernel_.rows_at_once));
    queue.submit(operation, [&](cudaStream_t stream) {
        const Configuration launch{kernel_, clusters, stream};
        return cudaLaunchKernelExC(&launch.config, kernel_.function, parameters);
    });
}

bool LoadedKernel::launch_together(StreamQueue& queue, const char* operation, void** parameters,
                                   std::size_t blocks) const {
    bool fits = true;
    queue.submit(operation, [&](cudaStream_t stream) {
        const Configuration launch{kernel_, blocks, stream};
        const cudaError_t status = cudaLaunchCooperativeKernel(
            kernel_.function, launch.config.gridDim, launch.config.blockDim, parameters,
            kernel_.shared_bytes, stream);
        fits = status != cudaErrorCooperativeLaunchTooLarge && status != cudaErrorNotSupported;
        if (!fits) {
            cudaGetLastError();
        }
        return fits ? status : cudaSuccess;
    });
    return fits;
}

}  // namespace twiddle::gpu
