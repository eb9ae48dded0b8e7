#include "core/gpu/elementwise.cuh"
#include "dsp/loops.hpp"

namespace twiddle::detail {

void run_loop_on_gpu(Queue& queue, const Loop& loop, std::size_t count) {
    std::visit(
        [&](const auto& body) {
            gpu::for_each_index(gpu::stream_queue(queue), "resample or measure samples", count,
                                body);
        },
        loop);
}

}  // namespace twiddle::detail
