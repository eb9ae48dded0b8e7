#include "core/gpu/cuda.hpp"
#include "core/gpu/probe.hpp"

namespace twiddle::gpu {
namespace {

/// Never launched. Every kernel is built for the same architectures as this one.
__global__ void probe_kernel() {}

}  // namespace

int kernel_architecture() {
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel);
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
        status == cudaErrorUnsupportedPtxVersion) {
        cudaGetLastError();
        return 0;
    }
    check(status, "load the kernels");
    return attributes.ptxVersion;
}

}  // namespace twiddle::gpu
