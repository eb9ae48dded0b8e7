// Your own load and store stages around the block FFT, as one kernel. For CUDA C++.
#pragma once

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

/// Queues unnormalised transforms of `rows` rows of Size points, on the current card.
///
///     float2 load(std::size_t row, int index)           gives a sample
///     void store(std::size_t row, int bin, float2 x)    takes a bin, exactly once
///
/// Both are const device functors, and are copied to the card. Neighbouring threads get
/// neighbouring indices. A row is loaded whole before any of it is stored, so it may be transformed
/// in place. `load` may be called more than once for the last row. Neither may use a barrier.
///
/// A block takes 8.5 bytes of shared memory for each point. So 8192 needs sm_80 or later, and 16384
/// one of sm_80, 87, 90 and 100. Other cards return cudaErrorInvalidValue.
template <int Size, class Load, class Store>
[[nodiscard]] cudaError_t forward_rows(std::size_t rows, Load load, Store store,
                                       cudaStream_t stream) {
    return detail::stages::run_rows<Size, detail::stages::Fft, Load, Store>(rows, {load}, {store},
                                                                            stream);
}

template <int Size, class Load, class Store>
[[nodiscard]] cudaError_t inverse_rows(std::size_t rows, Load load, Store store,
                                       cudaStream_t stream) {
    return detail::stages::run_rows<Size, detail::stages::Ifft, Load, Store>(rows, {load}, {store},
                                                                             stream);
}

}  // namespace twiddle
