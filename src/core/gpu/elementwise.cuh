// Kernels that do a little for each index of a range.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/gpu/stream_queue.hpp"
#include "core/sizes.hpp"

namespace twiddle::gpu {

inline constexpr unsigned elementwise_threads = 256;

template <class Body>
__global__ void __launch_bounds__(elementwise_threads)
    elementwise_kernel(const std::size_t count, const Body body) {
    const std::size_t stride = std::size_t{gridDim.x} * elementwise_threads;
    for (std::size_t index = std::size_t{blockIdx.x} * elementwise_threads + threadIdx.x;
         index < count; index += stride) {
        body(index);
    }
}

/// Queues `body(index)` for each index under `count`, which is at least 1.
template <class Body>
void for_each_index(StreamQueue& queue, const char* operation, std::size_t count, Body body) {
    constexpr std::size_t most_blocks = std::size_t{1} << 16;
    const auto blocks =
        static_cast<unsigned>(std::min(detail::divide_up(count, elementwise_threads), most_blocks));
    queue.submit(operation, [&](cudaStream_t stream) {
        void* parameters[] = {&count, &body};
        return launch_kernel(elementwise_kernel<Body>, blocks, elementwise_threads, parameters, 0,
                             stream);
    });
}

}  // namespace twiddle::gpu
