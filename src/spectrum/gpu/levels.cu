#include "core/gpu/elementwise.cuh"
#include "spectrum/levels.hpp"

namespace twiddle::detail {

void write_levels_on_gpu(Queue& queue, const WriteLevels& write) {
    gpu::for_each_index(gpu::stream_queue(queue), "fetch a spectrum's levels", write.tasks(),
                        write);
}

}  // namespace twiddle::detail
