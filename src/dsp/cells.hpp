// The correlator's sink: the highest power in each cell of delays, and the sum of all the powers.
#pragma once

#include <cstring>

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// `raise_to` for a total that CPU threads share without a lock, and that seldom rises.
TWIDDLE_INLINE void raise_shared(Count* largest, Count value) {
#ifdef __CUDA_ARCH__
    if (value > *largest) {
        atomicMax(largest, value);
    }
#else
    Count seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
    while (value > seen && !__atomic_compare_exchange_n(largest, &seen, value, true,
                                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
#endif
}

/// A frame holds the powers of `hop` consecutive delays, for one template at one Doppler shift.
/// The tracks go by shift, then by so many `frames`, and then by template. So the templates of one
/// frame run together, while its spectrum is in the cache.
struct Cells {
    static constexpr bool takes_real_values = true;
    /// Each template has so many sums, since one address could not take every frame's atomic.
    static constexpr unsigned shards = 64;
    static constexpr int one_cell = 31;

    unsigned hop = 0;
    Divisor templates{};
    Divisor frames{};
    std::uint64_t first_frame = 0;
    // Delays count from the start of the first cell, and are under 2^31.
    unsigned first_delay = 0;  ///< of the first frame
    unsigned end_delay = 0;
    int cell_shift = one_cell;
    unsigned cells = 1;
    Count* keys = nullptr;   ///< by shift, template and cell
    double* sums = nullptr;  ///< by shard and template

    /// Where a frame's powers belong.
    struct Place {
        Count* keys;
        double* sum;
        unsigned delay;
        int count;
    };

    /// One of the sums of a frame's template, chosen by any number.
    [[nodiscard]] TWIDDLE_INLINE double* sum_of(unsigned number, FrameId frame) const {
        return sums + (number % shards * templates.value() + templates.remainder(frame.track));
    }

    [[nodiscard]] TWIDDLE_INLINE Place place_of(FrameId frame) const {
        const unsigned row = templates.quotient(frame.track);
        const unsigned own = templates.remainder(frame.track);
        const unsigned step =
            static_cast<unsigned>(frame.index - first_frame) + frames.remainder(row);
        const unsigned delay = first_delay + step * hop;
        return {keys + (std::size_t{frames.quotient(row)} * templates.value() + own) * cells,
                sum_of(step + frames.quotient(row), frame), delay,
                static_cast<int>(minimum(hop, end_delay - delay))};
    }

    /// Keys rise with the power, and then fall with the delay.
    TWIDDLE_INLINE static Count key(float power, unsigned delay) {
        std::uint32_t bits = 0;
        memcpy(&bits, &power, sizeof(bits));
        return Count{bits} << 32 | ~delay;
    }
    TWIDDLE_INLINE static float power_of(Count key) {
        const auto bits = static_cast<std::uint32_t>(key >> 32);
        float power = 0;
        memcpy(&power, &bits, sizeof(bits));
        return power;
    }
    TWIDDLE_INLINE static unsigned delay_of(Count key) { return ~static_cast<unsigned>(key); }

    /// Takes a frame's powers from `first` up to `last`, and returns their sum.
    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE float take(const Place& place, int first, int last,
                                            const Read& read) const {
        float sum = 0;
        Count highest = 0;
        last = minimum(last, place.count);
        for (int index = first; index < last; ++index) {
            const float power = read(index);
            const unsigned delay = place.delay + static_cast<unsigned>(index);
            sum += power;
            highest = maximum(highest, key(power, delay));
            if (index + 1 == last || (delay + 1) >> cell_shift != delay >> cell_shift) {
                raise_shared(place.keys + (delay >> cell_shift), highest);
                highest = 0;
            }
        }
        return sum;
    }
};

/// In the list of a fused kernel, Cells with one cell for all the delays.
struct OneCell : Cells {};

#ifdef __CUDACC__

/// Each warp adds its own part of a team's sum, which spares a barrier.
template <class Team>
__device__ __forceinline__ void add_team_sum(float sum, const Frame& frame, double* total) {
    constexpr int threads = Team::team_threads;
    constexpr int lanes = Team::shares_warp ? threads : threads % warp_size == 0 ? warp_size : 1;
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        sum += __shfl_xor_sync(~0U, sum, distance);
    }
    if (frame.valid && Team::thread() % lanes == 0) {
        add_to(total, static_cast<double>(sum));
    }
}

/// Each thread takes a run of neighbouring delays, and so meets few cells. The runs are of an odd
/// length, which puts their starts in different banks.
template <class Team>
struct Fused<Cells, Team> : FusedForm<Cells, Team> {
    using FusedForm<Cells, Team>::FusedForm;

    static constexpr Demand demand{.scratch = line_scratch<Team>(), .computes = true};

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        const auto read = share<Team>(data);
        const Cells::Place place = this->stage.place_of(frame);
        const int run = frame.valid ? parts_of(place.count, Team::team_threads) | 1 : 0;
        const float sum = this->stage.take(place, Team::thread() * run, (Team::thread() + 1) * run,
                                           [&](int index) { return read(index).re; });
        add_team_sum<Team>(sum, frame, place.sum);
    }
};

/// No power exceeds a sum that it is part of. So a thread looks for its largest power only if one
/// of its partial sums reaches the best so far, which soon becomes rare.
template <class Team>
struct Fused<OneCell, Team> : FusedForm<Cells, Team> {
    using FusedForm<Cells, Team>::FusedForm;

    static constexpr Demand demand{.computes = true};

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        const Cells::Place place = this->stage.place_of(frame);
        const Count best = *place.keys;
        const auto is_kept = [&](int point) {
            return Team::offset(point) < place.count - Team::first();
        };
        // A hop is mostly three quarters of a frame or more, and those points then need no test.
        constexpr int usual = Team::points * 3 / 4;
        constexpr int chains = minimum(Team::points, 8);
        float sums[chains];
        const auto take = [&](int first, int last, bool checks) {
#pragma unroll
            for (int point = first; point < last; ++point) {
                const bool counts = !checks || is_kept(point);
                if (point < chains) {
                    sums[point] = counts ? data[point].re : 0;
                } else if (counts) {
                    sums[point % chains] += data[point].re;
                }
            }
        };
        Team::offset(usual) <= place.count ? take(0, usual, false) : take(0, usual, true);
        take(usual, Team::points, true);
        float bound = sums[0];
        float sum = sums[0];
#pragma unroll
        for (int chain = 1; chain < chains; ++chain) {
            bound = maximum(bound, sums[chain]);
            sum += sums[chain];
        }
        if (frame.valid && Cells::key(bound, place.delay) > best) {
            float largest = -1;
            int offset = 0;
#pragma unroll
            for (int point = 0; point < Team::points; ++point) {
                if (is_kept(point) && data[point].re > largest) {
                    largest = data[point].re;
                    offset = Team::offset(point);
                }
            }
            const Count key = Cells::key(largest, place.delay + Team::first() + offset);
            if (largest >= 0 && key > best) {
                raise_to(place.keys, key);
            }
        }
        add_team_sum<Team>(sum, frame, place.sum);
    }
};

#endif

}  // namespace twiddle::detail::stages
