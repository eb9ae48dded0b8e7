// The load and store stages of plain transforms, for row kernels and cluster kernels alike.
// A thread's points are the elements first, first + Step, ... of a row.
#pragma once

#include "fft/gpu/arguments.hpp"
#include "twiddle/detail/block_fft.cuh"

namespace twiddle::gpu {

/// Data that is touched once is marked so, and leaves the cache first.
__device__ __forceinline__ Complex<float> load_once(const Complex<float>* address) {
    const float2 value = __ldcs(reinterpret_cast<const float2*>(address));
    return {value.x, value.y};
}

__device__ __forceinline__ void store_once(Complex<float>* address, float re, float im) {
    __stcs(reinterpret_cast<float2*>(address), make_float2(re, im));
}

/// For a warp that reads short runs from many places: the L2 cache fetches their neighbours too.
__device__ __forceinline__ Complex<float> load_run(const Complex<float>* address) {
    Complex<float> value;
#if __CUDA_ARCH__ >= 800
    asm volatile("ld.global.L2::256B.v2.f32 {%0, %1}, [%2];"
                 : "=f"(value.re), "=f"(value.im)
                 : "l"(address)
                 : "memory");
#else
    value = *address;
#endif
    return value;
}

/// A tile's rows are read in `ShortRuns`, and its data is better left to age in the cache.
template <Mode Kind, int Points, bool ShortRuns = false>
class PlainIo {
    using Value = Complex<float>;

public:
    __device__ explicit PlainIo(const TransformArguments& arguments) : arguments_(arguments) {}

    [[nodiscard]] __device__ const Value* input(std::size_t row) const {
        return reinterpret_cast<const Value*>(arguments_.in + row * arguments_.in_pitch);
    }

    template <int Step>
    __device__ void load(std::size_t row, int first, Value (&data)[Points]) const {
        const Value* const mine = detail::opaque(input(row) + first);
        if constexpr (Kind == Mode::real_inverse) {
            const Value* const mirror = detail::opaque(input(row) + Step * Points - first);
            tangle<Step>(mine, mirror, first == 0, base_twiddle<Step>(first), data);
        } else {
            const float sign = Kind == Mode::complex ? arguments_.sign : 1;
#pragma unroll
            for (int point = 0; point < Points; ++point) {
                data[point] =
                    ShortRuns ? load_run(mine + point * Step) : load_once(mine + point * Step);
                data[point].im *= sign;
            }
        }
    }

    template <int Step>
    __device__ void store(std::size_t row, int first, const Value* data) const {
        Value* const mine = detail::opaque(output(row) + first);
        const float scale = arguments_.scale;
        const float signed_scale = scale * arguments_.sign;
#pragma unroll
        for (int point = 0; point < Points; ++point) {
            const Value value{data[point].re * scale, data[point].im * signed_scale};
            if constexpr (ShortRuns) {
                mine[point * Step] = value;
            } else {
                store_once(mine + point * Step, value.re, value.im);
            }
        }
    }

    // A real transform's bins k and Size - k come from the same two points. So each thread offers
    // the upper half of its points in shared memory, and after a barrier makes both bins from each
    // of its lower points. Its partner is the thread whose `first` is (Step - first) % Step.

    template <int Pitch>
    __device__ static void offer(const Value (&data)[Points], Value* own_slots) {
#pragma unroll
        for (int point = 0; point < Points / 2; ++point) {
            own_slots[point * Pitch] = data[Points / 2 + point];
        }
    }

    template <int Pitch>
    __device__ static void take(int first, const Value (&data)[Points], const Value* partner_slots,
                                Value (&mirrors)[Points / 2]) {
        // Thread 0 is its own partner, one point further on, and its point 0 mirrors itself.
        const Value* const last = partner_slots + (Points / 2 - (first == 0 ? 0 : 1)) * Pitch;
        mirrors[0] = first == 0 ? data[0] : *last;
#pragma unroll
        for (int point = 1; point < Points / 2; ++point) {
            mirrors[point] = last[-point * Pitch];
        }
    }

    template <int Step>
    __device__ void store_bins(std::size_t row, int first, const Value (&data)[Points],
                               const Value (&mirrors)[Points / 2]) const {
        Value* const mine = detail::opaque(output(row) + first);
        Value* const mirror = detail::opaque(output(row) + Step * Points - first);
        untangle_pairs<Step>(mine, mirror, base_twiddle<Step>(first), data, mirrors);
        if (first == 0) {
            const Value middle = data[Points / 2];
            store_once(mine + Points / 2 * Step, middle.re * arguments_.scale,
                       -middle.im * arguments_.scale);
        }
    }

private:
    [[nodiscard]] __device__ Value* output(std::size_t row) const {
        return reinterpret_cast<Value*>(arguments_.out + row * arguments_.out_pitch);
    }

    /// Hidden from the optimiser, which would otherwise hold all its rotations in registers.
    template <int Step>
    __device__ static Value base_twiddle(int first) {
        Value base = detail::unit_root(static_cast<float>(first) * (0.5F / (Step * Points)));
        asm volatile("" : "+f"(base.re), "+f"(base.im));
        return base;
    }

    template <int Step, int Point = 0>
    __device__ __forceinline__ static void tangle(const Value* mine, const Value* mirror,
                                                  bool has_zero_bin, Value base,
                                                  Value (&data)[Points]) {
        if constexpr (Point < Points) {
            Value low = detail::conjugate(mine[Point * Step]);
            Value high = detail::conjugate(mirror[-Point * Step]);
            if (Point == 0 && has_zero_bin) {
                low.im = 0;
                high.im = 0;
            }
            detail::untangle(low, high, detail::rotate<Point, 2 * Points>(base));
            data[Point] = low;
            tangle<Step, Point + 1>(mine, mirror, has_zero_bin, base, data);
        }
    }

    template <int Step, int Point = 0>
    __device__ __forceinline__ void untangle_pairs(Value* mine, Value* mirror, Value base,
                                                   const Value (&data)[Points],
                                                   const Value (&mirrors)[Points / 2]) const {
        if constexpr (Point < Points / 2) {
            const float half = arguments_.scale / 2;
            Value low = data[Point];
            Value high = mirrors[Point];
            detail::untangle(low, high, detail::rotate<Point, 2 * Points>(base));
            store_once(mine + Point * Step, low.re * half, low.im * half);
            store_once(mirror - Point * Step, high.re * half, high.im * half);
            untangle_pairs<Step, Point + 1>(mine, mirror, base, data, mirrors);
        }
    }

    const TransformArguments& arguments_;
};

}  // namespace twiddle::gpu
