// Your own load and store stages around the block FFT, as one kernel. For CUDA C++.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <limits>

#include "twiddle/detail/block_fft.cuh"

namespace twiddle {
namespace detail {

template <int Size, bool Inverse, class Load, class Store>
class FunctorStages : public PlainStages<RowLayout<Size>> {
    static_assert(Size >= 64 && Size <= 16384 && (Size & (Size - 1)) == 0,
                  "the size must be a power of two from 64 to 16384");

public:
    using Layout = RowLayout<Size>;
    struct Arguments {
        Load load;
        Store store;
    };
    static constexpr int min_blocks = blocks_at_full_registers<Layout>;

    __device__ explicit FunctorStages(const Arguments& arguments) : functors_(arguments) {}

    __device__ void load(std::size_t row, Complex<float> (&data)[Layout::points]) const {
#pragma unroll
        for (int point = 0; point < Layout::points; ++point) {
            const float2 value = functors_.load(row, Layout::index(point));
            data[point] = {value.x, Inverse ? -value.y : value.y};
        }
    }

    __device__ void store(std::size_t row, const Complex<float> (&data)[Layout::points],
                          bool valid) const {
        if (valid) {
#pragma unroll
            for (int point = 0; point < Layout::points; ++point) {
                const Complex<float> value = data[point];
                functors_.store(row, Layout::index(point),
                                make_float2(value.re, Inverse ? -value.im : value.im));
            }
        }
    }

private:
    const Arguments& functors_;
};

template <class Stages>
cudaError_t run_rows(const typename Stages::Arguments& arguments, std::size_t rows,
                     cudaStream_t stream) {
    int resident_blocks = 0;
    const cudaError_t status = prepare_row_kernel<Stages>(resident_blocks);
    if (status != cudaSuccess || rows == 0) {
        return status;
    }
    return launch_row_kernel<Stages>(arguments, rows, std::numeric_limits<int>::max(), stream);
}

}  // namespace detail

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
    return detail::run_rows<detail::FunctorStages<Size, false, Load, Store>>({load, store}, rows,
                                                                             stream);
}

template <int Size, class Load, class Store>
[[nodiscard]] cudaError_t inverse_rows(std::size_t rows, Load load, Store store,
                                       cudaStream_t stream) {
    return detail::run_rows<detail::FunctorStages<Size, true, Load, Store>>({load, store}, rows,
                                                                            stream);
}

}  // namespace twiddle
