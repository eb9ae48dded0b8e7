#include "core/gpu/cuda.hpp"

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {

void check(cudaError_t status, std::string_view action) {
    if (status == cudaSuccess) {
        return;
    }
    cudaGetLastError();  // Reported here, so it must not surface again at an unrelated call.
    const std::string message =
        detail::concat("CUDA failed to ", action, ": ", cudaGetErrorString(status));
    if (status == cudaErrorMemoryAllocation) {
        throw MemoryError(message + "; free some GPU memory or use the CPU");
    }
    throw DeviceError(message);
}

CurrentDevice::CurrentDevice(int index) : index_(index) {
    check(cudaGetDevice(&previous_), "find the current card");
    if (previous_ != index_) {
        check(cudaSetDevice(index_), "start the card");
    }
}

CurrentDevice::~CurrentDevice() {
    if (previous_ != index_) {
        cudaSetDevice(previous_);
    }
}

Stream make_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    return Stream{stream};
}

Event make_event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "create an event");
    return Event{event};
}

}  // namespace twiddle::gpu
