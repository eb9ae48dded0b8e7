#define VKFFT_BACKEND 1
#include <vkFFT.h>

#include <memory>

#include "peers.hpp"

namespace twiddle::bench {
namespace {

/// VkFFT keeps the addresses of these.
struct Plan {
    ~Plan() { deleteVkFFT(&application); }

    void* in;
    void* out;
    std::uint64_t bytes;
    cudaStream_t stream;
    CUdevice device = 0;
    VkFFTApplication application{};
};

}  // namespace

void plan_vkfft(void* in, void* out, std::size_t rows, std::size_t length, cudaStream_t stream,
                std::function<void()>& run) {
    const auto plan = std::make_shared<Plan>(in, out, rows * length * 8, stream);
    VkFFTConfiguration wanted{};
    wanted.FFTdim = 1;
    wanted.size[0] = length;
    wanted.numberBatches = rows;
    wanted.makeForwardPlanOnly = 1;
    wanted.device = &plan->device;
    wanted.stream = &plan->stream;
    wanted.num_streams = 1;
    wanted.isInputFormatted = 1;
    wanted.inputBuffer = &plan->in;
    wanted.inputBufferSize = wanted.bufferSize = &plan->bytes;
    wanted.buffer = &plan->out;
    if (initializeVkFFT(&plan->application, wanted) == VKFFT_SUCCESS) {
        run = [plan] {
            VkFFTLaunchParams launch{};
            VkFFTAppend(&plan->application, -1, &launch);
        };
    }
}

}  // namespace twiddle::bench
