// The stage that applies a user's expression, as straight-line code on real numbers.
#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

enum class Op : std::uint8_t {
    // These have no operands.
    real_part,
    imaginary_part,
    constant,

    add,
    subtract,
    multiply,
    divide,
    negate,
    abs,
    less,
    less_equal,
    equal,
    select,
    copy_sign,
    minimum,
    maximum,
    sqrt,
    hypot,
    exp,
    log,

    // A GPU's code for each of these is long.
    sin,
    cos,
    sinh,
    atan2,
    pow,
};

/// Its operands are the results of earlier instructions, by their places.
struct Instruction {
    Op op;
    std::uint8_t a = 0;
    std::uint8_t b = 0;
    std::uint8_t c = 0;
    float constant = 0;
};

/// The larger or the smaller, or a NaN if either is one.
template <bool Larger>
TWIDDLE_INLINE float extreme(float a, float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (Larger) {
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    } else {
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    }
    return a;
#else
    const float chosen = (Larger ? a > b : a < b) ? a : b;
    return a == a ? chosen : a;  // NOLINT(misc-redundant-expression)
#endif
}

TWIDDLE_INLINE float magnitude(float a, float b) {
#ifdef __CUDA_ARCH__
    return hypotf(a, b);
#else
    // Unlike a call of hypot, this vectorises.
    const double squares = static_cast<double>(a) * a + static_cast<double>(b) * b;
    const bool is_infinite = maximum(fabsf(a), 0.0F) + maximum(fabsf(b), 0.0F) == INFINITY &&
                             squares != squares;  // NOLINT(misc-redundant-expression)
    return is_infinite ? INFINITY : static_cast<float>(sqrt(squares));
#endif
}

template <Op Which>
TWIDDLE_INLINE float compute(float a, [[maybe_unused]] float b, [[maybe_unused]] float c) {
    // clang-format off
    if constexpr (Which == Op::add) { return a + b; }
    else if constexpr (Which == Op::subtract) { return a - b; }
    else if constexpr (Which == Op::multiply) { return a * b; }
    else if constexpr (Which == Op::divide) { return a / b; }
    else if constexpr (Which == Op::negate) { return -a; }
    else if constexpr (Which == Op::abs) { return fabsf(a); }
    else if constexpr (Which == Op::less) { return a < b ? 1.0F : 0.0F; }
    else if constexpr (Which == Op::less_equal) { return a <= b ? 1.0F : 0.0F; }
    else if constexpr (Which == Op::equal) { return a == b ? 1.0F : 0.0F; }
    else if constexpr (Which == Op::select) { return a != 0 ? b : c; }
    else if constexpr (Which == Op::copy_sign) { return copysignf(a, b); }
    else if constexpr (Which == Op::minimum) { return extreme<false>(a, b); }
    else if constexpr (Which == Op::maximum) { return extreme<true>(a, b); }
    else if constexpr (Which == Op::sqrt) { return sqrtf(a); }
    else if constexpr (Which == Op::hypot) { return magnitude(a, b); }
    else if constexpr (Which == Op::exp) { return expf(a); }
    else if constexpr (Which == Op::log) { return logf(a); }
    else if constexpr (Which == Op::sin) { return sinf(a); }
    else if constexpr (Which == Op::cos) { return cosf(a); }
    else if constexpr (Which == Op::sinh) { return sinhf(a); }
    else if constexpr (Which == Op::atan2) { return atan2f(a, b); }
    else { return powf(a, b); }
    // clang-format on
}

template <Op Which>
struct OpTag {
    static constexpr Op op = Which;
};

/// Calls `visit` with the OpTag of an operation that has operands.
template <Op Which = Op::add, class Visit>
TWIDDLE_INLINE auto visit_op(Op op, const Visit& visit) {
    if constexpr (Which != Op::pow) {
        if (op != Which) {
            return visit_op<static_cast<Op>(static_cast<int>(Which) + 1)>(op, visit);
        }
    }
    return visit(OpTag<Which>{});
}

struct Formula {
    static constexpr int max_instructions = 256;

    const Instruction* code;
    int count;
    int real_part;       ///< the place of the result
    int imaginary_part;  ///< negative if the result is real

    [[nodiscard]] TWIDDLE_INLINE constexpr Content after(Content before) const {
        return {before.length, imaginary_part < 0, before.is_paired};
    }

    [[nodiscard]] TWIDDLE_INLINE Value apply(Value value, int /*index*/) const {
        float results[max_instructions];
        for (int place = 0; place < count; ++place) {
            const Instruction step = code[place];
            results[place] = step.op == Op::real_part        ? value.re
                             : step.op == Op::imaginary_part ? value.im
                             : step.op == Op::constant
                                 ? step.constant
                                 : visit_op(step.op, [&](auto tag) {
                                       return compute<decltype(tag)::op>(
                                           results[step.a], results[step.b], results[step.c]);
                                   });
        }
        return {results[real_part], imaginary_part < 0 ? 0 : results[imaginary_part]};
    }
};

/// In the list of a fused kernel, a Formula whose instructions are types. Its constants are still
/// read at run time, so that other constants need no other kernel.
template <int Place, int Which, int A, int B, int C>
struct Coded {};

template <int RealPart, int ImaginaryPart, class... Code>
struct CompiledFormula : Formula {};

#ifdef __CUDACC__

template <int RealPart, int ImaginaryPart, int... Place, int... Which, int... A, int... B, int... C,
          class Team>
struct Fused<CompiledFormula<RealPart, ImaginaryPart, Coded<Place, Which, A, B, C>...>, Team>
    : FusedForm<Formula, Team> {
    using FusedForm<Formula, Team>::FusedForm;

    static constexpr Content output{Team::length, ImaginaryPart < 0, Team::content.is_paired};

    __device__ __forceinline__ void apply(Frame& /*frame*/, typename Team::Points& data) const {
        // Long code is called for each point. Copied for each, it would take many seconds to
        // compile and would not fit the instruction cache.
        constexpr int weight = ((static_cast<Op>(Which) >= Op::sin    ? 16
                                 : static_cast<Op>(Which) >= Op::sqrt ? 4
                                                                      : 1) +
                                ...);
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            if constexpr (weight > 16) {
                data[point] = call(this->stage.code, data[point]);
            } else {
                data[point] = evaluate(this->stage.code, data[point]);
            }
            data[point].im = output.is_real ? 0 : data[point].im;
        }
    }

private:
    template <Op This>
    __device__ __forceinline__ static float result(const Instruction& step, Value value, float a,
                                                   float b, float c) {
        if constexpr (This == Op::constant) {
            return __ldg(&step.constant);
        } else if constexpr (This < Op::constant) {
            return This == Op::real_part ? value.re : value.im;
        } else {
            return compute<This>(a, b, c);
        }
    }

    __device__ __forceinline__ static Value evaluate(const Instruction* code, Value value) {
        float results[sizeof...(Place)]{};
        ((results[Place] = result<static_cast<Op>(Which)>(code[Place], value, results[A],
                                                          results[B], results[C])),
         ...);
        return {results[RealPart], results[maximum(ImaginaryPart, 0)]};
    }

    __device__ __noinline__ static Value call(const Instruction* code, Value value) {
        return evaluate(code, value);
    }
};

#endif

}  // namespace twiddle::detail::stages
