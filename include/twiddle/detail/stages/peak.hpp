// The sink that finds the largest value of each frame.
#pragma once

#include "twiddle/detail/stages/accumulate.hpp"

namespace twiddle::detail::stages {

/// The first of equal values wins, and a NaN beats any number. Frame f goes to the place
/// (f - first_frame) * hop in its track. Each executor finds the highest key in its own way.
struct Peak {
    static constexpr bool takes_real_values = true;

    std::uint64_t first_frame = 0;
    std::size_t hop = 1;
    TrackPitches pitches{};
    float* values = nullptr;
    Count* indices = nullptr;

    TWIDDLE_INLINE static Count key(float value, int index) {
        return Count{order_key(value)} << 32 | ~static_cast<std::uint32_t>(index);
    }

    [[nodiscard]] TWIDDLE_INLINE std::size_t place_of(FrameId frame) const {
        return pitches.offset(frame.track) + (frame.index - first_frame) * hop;
    }

    TWIDDLE_INLINE void publish(std::size_t place, Count highest) const {
        values[place] = number_of_key(static_cast<std::uint32_t>(highest >> 32));
        indices[place] = ~static_cast<std::uint32_t>(highest);
    }
};

#ifdef __CUDACC__

/// A thread finds its largest value and then looks for where that is, which spares it the keys.
template <class Team>
struct Fused<Peak, Team> : FusedForm<Peak, Team> {
    using FusedForm<Peak, Team>::FusedForm;

    static constexpr Demand demand{.scratch = across_team_scratch<Team>, .computes = true};

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        float largest = -INFINITY;
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            largest = extreme<true>(largest, Team::holds(point) ? data[point].re : -INFINITY);
        }
        int offset = Team::length;
        const auto find = [&](const auto& is_it) {
#pragma unroll
            for (int point = Team::points - 1; point >= 0; --point) {
                offset = Team::holds(point) && is_it(data[point].re) ? Team::offset(point) : offset;
            }
        };
        if (isnan(largest)) {
            find([](float value) { return isnan(value); });
        } else {
            find([=](float value) { return value == largest; });
        }
        const Count highest = across_team<Team>(Peak::key(largest, Team::first() + offset),
                                                [](Count a, Count b) { return maximum(a, b); });
        if (frame.valid && Team::thread() == 0) {
            this->stage.publish(this->stage.place_of(frame), highest);
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
