#pragma once

/// @file
/// Fuses your own load and store functors with an FFT, in one kernel. This header needs CUDA C++.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

#include "twiddle/detail/stages/list_kernel.cuh"
#include "twiddle/detail/stages/transforms.hpp"

namespace twiddle {
namespace detail::stages {

template <class Functor>
struct LoadWith {
    Functor functor;

    [[nodiscard]] __device__ Value load(std::uint64_t frame, int index) const {
        const float2 value = functor(std::size_t{frame}, index);
        return {value.x, value.y};
    }
};

template <class Functor>
struct StoreWith {
    Functor functor;

    __device__ void store(std::uint64_t frame, int index, Value value) const {
        functor(std::size_t{frame}, index, make_float2(value.re, value.im));
    }
};

template <int Size, class Step, class Load, class Store>
cudaError_t run_rows(std::size_t rows, LoadWith<Load> source, StoreWith<Store> sink,
                     cudaStream_t stream) {
    static_assert(Size >= 64 && Size <= 16384 && (Size & (Size - 1)) == 0,
                  "the size must be a power of two from 64 to 16384");
    using Layout = RowLayout<Size>;
    const auto* const kernel = reinterpret_cast<const void*>(
        list_kernel<Size, Layout::team_threads, LoadWith<Load>, Step, StoreWith<Store>>);
    const cudaError_t status =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(Layout::shared_bytes));
    if (status != cudaSuccess || rows == 0) {
        return status;
    }
    const std::size_t blocks =
        minimum<std::size_t>((rows + Layout::teams - 1) / Layout::teams, INT32_MAX);
    Launch launch{.frames = {0, rows}, .rows = rows};
    Step step;
    void* parameters[] = {&launch, &source, &step, &sink};
    return cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), Layout::block_threads,
                            parameters, Layout::shared_bytes, stream);
}

}  // namespace detail::stages

/// Queues unnormalised forward transforms of `rows` rows of `Size` points, on the current card.
/// `Size` is a power of two from 64 to 16384. The function returns the status of the launch, and
/// does not throw. `load` and `store` are const device functors, which are copied to the card:
///
///     float2 load(std::size_t row, int index)           // returns a sample
///     void store(std::size_t row, int bin, float2 x)    // called exactly once for each bin
///
/// Neighbouring threads get neighbouring indices. A row is loaded whole before any of it is stored,
/// so it may be transformed in place. `load` may be called more than once for the last row. Neither
/// functor may use a barrier.
///
/// A thread block takes 8.5 bytes of shared memory for each point, so 8192 points need sm_80 or
/// later, and 16384 need sm_80, sm_87, sm_90 or sm_100. On other cards the result is
/// `cudaErrorInvalidValue`.
template <int Size, class Load, class Store>
[[nodiscard]] cudaError_t forward_rows(std::size_t rows, Load load, Store store,
                                       cudaStream_t stream) {
    return detail::stages::run_rows<Size, detail::stages::Fft, Load, Store>(rows, {load}, {store},
                                                                            stream);
}

/// Queues unnormalised inverse transforms, under the same rules as `forward_rows`.
template <int Size, class Load, class Store>
[[nodiscard]] cudaError_t inverse_rows(std::size_t rows, Load load, Store store,
                                       cudaStream_t stream) {
    return detail::stages::run_rows<Size, detail::stages::Ifft, Load, Store>(rows, {load}, {store},
                                                                             stream);
}

}  // namespace twiddle
