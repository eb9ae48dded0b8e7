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

/// In the list of a long kernel, a Detrend whose sums an earlier kernel has found.
struct DetrendBySums {
    const Complex<double>* sums = nullptr;  ///< by track, and then by frame
    std::uint64_t first_frame = 0;
    std::uint64_t frames = 0;  ///< in each track
};

#ifdef __CUDACC__

template <class Team>
__device__ __forceinline__ void subtract_mean(Value mean, typename Team::Points& data) {
#pragma unroll
    for (int point = 0; point < Team::points; ++point) {
        data[point] = {data[point].re - mean.re,
                       Team::content.is_real ? 0 : data[point].im - mean.im};
    }
}

template <class Team>
struct Fused<DetrendBySums, Team> : FusedForm<DetrendBySums, Team> {
    using FusedForm<DetrendBySums, Team>::FusedForm;

    __device__ __forceinline__ void apply(Frame& frame, typename Team::Points& data) const {
        const DetrendBySums& own = this->stage;
        const std::uint64_t row = frame.track * own.frames + (frame.index - own.first_frame);
        subtract_mean<Team>(Detrend::mean(own.sums[row], Team::length), data);
    }
};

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
        subtract_mean<Team>(Detrend::mean(sum, Team::length), data);
    }
};

#endif

}  // namespace twiddle::detail::stages
