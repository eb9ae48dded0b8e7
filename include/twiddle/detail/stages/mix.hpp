// The stage that shifts a signal in frequency.
#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// An angle in units of 2^-64 of a turn. Its sums and products wrap as angles do, so an
/// oscillator's phase gathers no rounding error however long it runs.
using Phase = std::uint64_t;

/// Multiplies by an oscillator. Value i of frame f is at the position f * hop + i of its signal.
struct Mix {
    std::uint64_t hop;
    Phase step;            ///< from one position to the next, in the first track
    Phase track_step = 0;  ///< what each further track adds to the step
    Phase start = 0;       ///< at the position 0

    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {before.length, false, before.is_paired};
    }

    [[nodiscard]] TWIDDLE_INLINE Phase step_of(unsigned track) const {
        return step + track * track_step;
    }
    [[nodiscard]] TWIDDLE_INLINE Phase phase_at(FrameId frame, int index) const {
        return start + (frame.index * hop + static_cast<unsigned>(index)) * step_of(frame.track);
    }
    TWIDDLE_INLINE static Value turned(Value value, Phase phase) {
        const auto leading = static_cast<std::int32_t>(phase >> 32);
        return value * unit_root(static_cast<float>(leading) * -0x1p-32F);
    }
};

#ifdef __CUDACC__

template <class Team>
struct Fused<Mix, Team> : FusedForm<Mix, Team> {
    using FusedForm<Mix, Team>::FusedForm;

    static constexpr Content output = Mix::after(Team::content);

    __device__ __forceinline__ void apply(Frame& frame, typename Team::Points& data) const {
        const Phase first = this->stage.phase_at(frame, Team::first());
        const Phase step = this->stage.step_of(frame.track);
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            data[point] = Mix::turned(data[point], first + Team::offset(point) * step);
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
