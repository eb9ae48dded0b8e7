#pragma once

/// @file
/// Runs your own device functor as a stage of a `Pipeline`. This header needs CUDA C++.

#include <cuda_runtime.h>

#include <type_traits>

#include "twiddle/pipeline_plan.hpp"

namespace twiddle {
namespace detail {

inline constexpr unsigned functor_threads = 256;

/// A thread for each value.
template <class In, class Out, class Functor, class... Entries>
__global__ void __launch_bounds__(functor_threads)
    functor_kernel(const DeviceFrames frames, const Functor functor, const Entries*... tables) {
    const unsigned element = blockIdx.x * functor_threads + threadIdx.x;
    const unsigned frame = element / frames.length;
    const auto index = static_cast<int>(element % frames.length);
    if (frame < frames.count) {
        float2& value = static_cast<float2*>(frames.values)[frame * frames.pitch + index];
        Out result;
        if constexpr (std::is_same_v<In, float>) {
            result = functor(value.x, index, tables[index]...);
        } else {
            result = functor(value, index, tables[index]...);
        }
        if constexpr (std::is_same_v<Out, float>) {
            value = make_float2(result, 0);
        } else {
            value = result;
        }
    }
}

template <class T>
using DeviceEntry = std::conditional_t<std::is_same_v<std::remove_const_t<T>, std::complex<float>>,
                                       float2, std::remove_const_t<T>>;

}  // namespace detail

/// Returns a stage for `Pipeline::map` that calls a device functor on each value. The call is
/// `Out functor(In value, int index, entries...)`, where `In` and `Out` are `float` or `float2`,
/// and `index` is the value's position in its frame.
///
///     const auto calibrate = tw::device_map<float2, float>(Calibrate{}, gains);
///     tw::PipelinePlan plan{device, tw::Pipeline{1024}.fft().map(calibrate)};
///
/// Each table is a view with one entry for each value of a frame. The functor is passed each
/// table's entry at `index`, so it needs no pointers; a `std::complex<float>` entry arrives as a
/// `float2`. The pipeline keeps the tables alive, and runs after any work that is pending on them.
///
/// nvcc compiles the functor, so it cannot be fused into a kernel that is compiled at run time. A
/// pipeline with such a stage runs only on a GPU, in the staged executor.
template <class In, class Out = In, class Functor, class... Entries>
    requires detail::OneOf<In, float, float2> && detail::OneOf<Out, float, float2>
[[nodiscard]] detail::DeviceMap device_map(const Functor& functor, const View<Entries>&... tables) {
    const auto launch = [=](detail::DeviceFrames frames, CudaStream stream) {
        const unsigned blocks = (frames.count * frames.length - 1) / detail::functor_threads + 1;
        detail::functor_kernel<In, Out><<<blocks, detail::functor_threads, 0, stream>>>(
            frames, functor, static_cast<const detail::DeviceEntry<Entries>*>(tables.address())...);
        return static_cast<int>(cudaGetLastError());
    };
    return {launch, std::is_same_v<In, float>, std::is_same_v<Out, float>, {tables.region()...}};
}

}  // namespace twiddle
