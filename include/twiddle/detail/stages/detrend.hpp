#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Takes a whole frame's mean off each of its values. Each executor finds the sum in its own way.
struct Detrend {
    template <class Real>
    TWIDDLE_INLINE static Value mean(Complex<Real> sum, int size) {
        const Real share = 1 / static_cast<Real>(size);
        return {static_cast<float>(sum.re * share), static_cast<float>(sum.im * share)};
    }
};

#ifdef __CUDACC__

template <class Team>
struct Fused<Detrend, Team> : FusedForm<Detrend, Team> {
    using FusedForm<Detrend, Team>::FusedForm;

    static constexpr Demand demand{.scratch = across_team_scratch<Team>};

    __device__ __forceinline__ void apply(Frame& /*frame*/, typename Team::Points& data) const {
        Value sum{0, 0};
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            sum = sum + (Team::holds(point) ? data[point] : Value{0, 0});
        }
        sum = across_team<Team>(sum, [](Value a, Value b) { return a + b; });
        const Value mean = Detrend::mean(sum, Team::length);
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            data[point] = {data[point].re - mean.re,
                           Team::content.is_real ? 0 : data[point].im - mean.im};
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
