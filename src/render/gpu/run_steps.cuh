// What the engines of images and of power spectra share on a card.
#pragma once

#include <algorithm>
#include <cub/util_device.cuh>
#include <variant>

#include "core/gpu/elementwise.cuh"

namespace twiddle::render {

template <class Body>
struct ByRowAndColumn {
    __device__ void operator()(std::size_t offset) const {
        const unsigned index = first + static_cast<unsigned>(offset);
        body(static_cast<int>(index / columns), static_cast<int>(index % columns));
    }

    Body body;
    unsigned first;
    unsigned columns;
};

/// Queues a step for each row and column, in launches of a few milliseconds. `cost` is its work for
/// one, in multiply-adds.
template <class... Bodies>
void run_steps(gpu::StreamQueue& queue, int rows, int columns, const std::variant<Bodies...>& step,
               int cost) {
    const std::size_t count = std::size_t{1} * rows * columns;
    const std::size_t each = std::min(std::size_t{1} << 28, (std::size_t{1} << 33) / cost);
    const auto run = [&]<class Body>(const Body& body) {
        for (std::size_t first = 0; first < count; first += each) {
            gpu::for_each_index(queue, Body::name, std::min(each, count - first),
                                ByRowAndColumn<Body>{body, static_cast<unsigned>(first),
                                                     static_cast<unsigned>(columns)});
        }
    };
    std::visit(run, step);
}

/// Call it before any sort. CUB remembers its first answer to this question for good, even if that
/// answer is a card out of memory.
inline void load_cub(const gpu::StreamQueue& queue) {
    const gpu::CurrentDevice current{queue.device()};
    int version = 0;
    gpu::check(cub::PtxVersionUncached(version), "load the sort");
}

}  // namespace twiddle::render
