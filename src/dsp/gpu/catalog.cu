#include "dsp/catalog.hpp"
#include "dsp/stages.hpp"
#include "pipeline/gpu/catalog.cuh"

namespace twiddle::pipeline {

/// A thread for each run of a frame's delays.
template <>
struct Staged<stages::Cells> {
    static constexpr int run = 64;

    stages::Cells stage;
    Tile tile;

    [[nodiscard]] unsigned rows() const { return tile.rows; }
    [[nodiscard]] int tasks() const { return detail::parts_of(static_cast<int>(stage.hop), run); }

    __device__ void operator()(unsigned row, int task) const {
        const stages::Cells::Place place = stage.place_of(tile.frame(row));
        const float sum = stage.take(place, task * run, (task + 1) * run,
                                     [&](int index) { return tile.read(row, index).re; });
        stages::add_to(stage.sum_of(task, tile.frame(row)), static_cast<double>(sum));
    }
};

}  // namespace twiddle::pipeline

namespace twiddle::detail {

const pipeline::Catalog& dsp_catalog() {
    static const pipeline::Catalog catalog = [] {
        using namespace stages;
        using pipeline::add_fused;
        constexpr int smallest = smallest_fused_filter;
        constexpr int largest = largest_fused_filter;
        pipeline::Catalog kernels{"filter, STFT or search", "dsp/stages.hpp"};
        add_fused<smallest, largest, Samples, Fft, Multiply<Value>, Ifft, Store<Value>>(kernels);
        add_fused<256, 4096, Samples, Multiply<float>, Fft, Store<Value>>(kernels);
        add_fused<256, 4096, Samples, Ifft, Multiply<float>, OverlapAdd<Value>>(kernels);
        pipeline::add_staged<Cells, PickChannels>(kernels);
        return kernels;
    }();
    return catalog;
}

}  // namespace twiddle::detail
