// Each queues one launch, for at least one splat.
#pragma once

#include "core/gpu/stream_queue.hpp"
#include "render/engine.hpp"

namespace twiddle::render {

void launch_spread(gpu::StreamQueue& queue, const Splats& splats, const Grids& grids);
void launch_deposit(gpu::StreamQueue& queue, const Splats& splats, int bin, const MassTable& masses,
                    const Canvas& canvas);
void launch_sum(gpu::StreamQueue& queue, const Splats& splats, const DirectSum& terms);

}  // namespace twiddle::render
