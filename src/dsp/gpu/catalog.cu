#include "dsp/stream_plan.hpp"
#include "pipeline/gpu/catalog.cuh"

namespace twiddle::detail {

const pipeline::Catalog& dsp_catalog() {
    static const pipeline::Catalog catalog = [] {
        using namespace stages;
        using pipeline::add_fused;
        constexpr int smallest = smallest_fused_filter;
        constexpr int largest = largest_fused_filter;
        pipeline::Catalog kernels{"filter or STFT"};
        add_fused<smallest, largest, Samples, Fft, Multiply<Value>, Ifft, Store<Value>>(kernels);
        add_fused<256, 4096, Samples, Multiply<float>, Fft, Store<Value>>(kernels);
        add_fused<256, 4096, Samples, Ifft, Multiply<float>, OverlapAdd<Value>>(kernels);
        return kernels;
    }();
    return catalog;
}

}  // namespace twiddle::detail
