// A plain complex transform in two phases. It is compiled at run time, for one split.
#pragma once

#include "fft/gpu/plain_io.cuh"
#include "twiddle/detail/two_phase.cuh"

namespace twiddle::gpu {

template <class Split>
class LongInput {
    using First = typename Split::First;
    using Value = Complex<float>;
    static constexpr int elements = First::elements;
    static constexpr int spare = detail::PhaseRegisters<Split, 0>::first_spare;
    static constexpr bool holds_next = spare >= 2 * elements;

public:
    static constexpr int spare_registers = spare - (holds_next ? 2 * elements : 0);

    __device__ explicit LongInput(const TransformArguments& arguments)
        : io_(arguments), sign_(arguments.sign) {}

    __device__ __forceinline__ void fetch(unsigned row) {
        if constexpr (holds_next) {
            read(row);
        }
    }

    __device__ __forceinline__ void load(unsigned row, typename First::Points& data) {
        if constexpr (!holds_next) {
            read(row);
        }
#pragma unroll
        for (int point = 0; point < elements; ++point) {
            data[point] = {stored_[point].re, stored_[point].im * sign_};
        }
    }

private:
    __device__ __forceinline__ void read(unsigned row) {
        const Value* const mine = detail::opaque(io_.input(row) + First::first_element());
#pragma unroll
        for (int point = 0; point < elements; ++point) {
            stored_[point] = load_once(mine + point * First::step);
        }
    }

    PlainIo<Mode::complex, elements> io_;
    const float& sign_;
    Value stored_[elements];
};

template <class Split>
class LongOutput {
    using Second = typename Split::Second;

public:
    static constexpr int spare_registers = detail::PhaseRegisters<Split, 0>::second_spare;

    __device__ explicit LongOutput(const TransformArguments& arguments) : io_(arguments) {}

    __device__ __forceinline__ void store(unsigned row, const typename Second::Points& data,
                                          bool writes) const {
        if (writes) {
            io_.template store<Second::step>(row, Second::first_element(), data);
        }
    }
    __device__ void finish() const {}

private:
    PlainIo<Mode::complex, Second::elements> io_;
};

template <class Split>
__global__ void __launch_bounds__(Split::block_threads,
                                  detail::PhaseRegisters<Split, 0>::min_blocks)
    long_kernel(const __grid_constant__ detail::Ring ring,
                const __grid_constant__ TransformArguments arguments) {
    if (Split::starts_first_phase(ring)) {
        LongInput<Split> input{arguments};
        detail::run_first_phase<Split>(ring, input);
    } else {
        LongOutput<Split> output{arguments};
        detail::run_second_phase<Split>(ring, output);
    }
}

}  // namespace twiddle::gpu
