// Status checks and owners for CUDA's handles.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

namespace twiddle::gpu {

/// Throws MemoryError or DeviceError for a failure. `action` completes "CUDA failed to ...".
void check(cudaError_t status, std::string_view action);

/// Makes a card current for this thread, and puts the caller's own choice back afterwards.
class CurrentDevice {
public:
    explicit CurrentDevice(int index);
    CurrentDevice(const CurrentDevice&) = delete;
    CurrentDevice& operator=(const CurrentDevice&) = delete;
    ~CurrentDevice();

private:
    int index_;
    int previous_ = 0;
};

/// While any thread captures a graph, CUDA by default refuses to let the others allocate or wait.
/// Such calls on our own streams cannot disturb a capture, so this lifts the ban for a scope.
class RelaxedCapture {
public:
    RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
    RelaxedCapture(const RelaxedCapture&) = delete;
    RelaxedCapture& operator=(const RelaxedCapture&) = delete;
    ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

private:
    cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

struct Destroy {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
    void operator()(cudaEvent_t event) const { cudaEventDestroy(event); }
};
using Stream = std::unique_ptr<CUstream_st, Destroy>;
using Event = std::unique_ptr<CUevent_st, Destroy>;

/// A stream on the current card that never waits for the default stream.
Stream make_stream();
/// An event on the current card, for ordering alone.
Event make_event();

/// cudaLaunchKernel, which before CUDA 12.6 does not take a kernel by its own type.
template <class... Parameters>
cudaError_t launch_kernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                          void** parameters, std::size_t shared_bytes, cudaStream_t stream) {
    return cudaLaunchKernel(reinterpret_cast<const void*>(kernel), blocks, threads, parameters,
                            shared_bytes, stream);
}

}  // namespace twiddle::gpu
