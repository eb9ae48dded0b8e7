// The sink that counts how often each bin is at each level.
#pragma once

#include <cstring>

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// The base-2 logarithm of a magnitude, good to 3e-5 dB. The CPU's is a series that vectorises.
TWIDDLE_INLINE float approximate_log2(float value) {
#ifdef __CUDA_ARCH__
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
#else
    constexpr std::int32_t root_of_a_half = 0x3F3504F3;
    constexpr int mantissa_bits = 23;
    constexpr float scale = 2 / std::numbers::ln2_v<float>;
    std::int32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    bits &= INT32_MAX;
    const std::int32_t exponent = (bits - root_of_a_half) >> mantissa_bits;
    bits -= exponent << mantissa_bits;
    float rest = 0;
    memcpy(&rest, &bits, sizeof(rest));
    const float ratio = (rest - 1) / (rest + 1);
    const float square = ratio * ratio;
    return static_cast<float>(exponent) +
           ratio * (scale + square * (scale / 3 + square * (scale / 5)));
#endif
}

/// Its values are not negative, and its levels are evenly spaced in their logarithm.
/// Values outside the range are counted in the first or the last level. Several pipelines may add
/// to the same counts at once.
struct Histogram {
    static constexpr bool takes_real_values = true;

    Count* counts = nullptr;  ///< by track, then by level, and then by bin
    int bins = 0;
    int levels = 0;
    float levels_per_octave = 0;
    float level_of_one = 0;  ///< its whole part is the level of the value 1
    bool has_tracks = false;

    [[nodiscard]] TWIDDLE_INLINE Histogram of_track(unsigned track) const {
        Histogram own = *this;
        own.counts += std::size_t{track} * static_cast<std::size_t>(levels * bins);
        return own;
    }

    [[nodiscard]] TWIDDLE_INLINE int level_of(float value) const {
        const float exact = approximate_log2(value) * levels_per_octave + level_of_one;
        const float level = minimum(maximum(exact, 0.0F), static_cast<float>(levels - 1));
#ifdef __CUDA_ARCH__
        // A sum with 2^23 holds the whole part in its lowest bits, which spares a conversion.
        return __float_as_int(__fadd_rd(level, 0x1p23F)) & 0xFFFF;
#else
        return static_cast<int>(level);
#endif
    }

    TWIDDLE_INLINE void add(int level, int bin, unsigned frames) const {
        if (frames != 0 && bin < bins) {
            add_to(counts + level * bins + bin, Count{frames});
        }
    }

    TWIDDLE_INLINE void store(FrameId frame, int index, Value value) const {
        of_track(frame.track).add(level_of(value.re), index, 1);
    }
};

/// In the list of a fused kernel, a Histogram that counts straight into device memory.
struct DirectHistogram : Histogram {};

#ifdef __CUDACC__

/// A block counts in shared memory, in 16 bits, for the levels around those of its first frame.
/// Only the rare level outside them goes straight to device memory. A list has one Histogram.
template <class Team>
    requires(!Team::spans_blocks)
struct Fused<Histogram, Team> : FusedForm<Histogram, Team> {
    using Points = typename Team::Points;
    static constexpr int kept = Team::points;
    static constexpr int columns = kept * Team::team_threads;
    static constexpr int most_pairs = 32;
    static constexpr int pair_bytes = columns * sizeof(unsigned);

    static constexpr Demand demand{
        .accumulators = 2, .shared_bytes = (most_pairs + 1) * pair_bytes + 4, .needs_runs = true};

    __device__ Fused(const Histogram& arguments, const Launch& launch)
        : FusedForm<Histogram, Team>(arguments, launch) {
        const int room = (static_cast<int>(launch.spare_shared_bytes) - 4) / pair_bytes - 1;
        shared_levels_ = 2 * max(min(room, (arguments.levels + 1) / 2), 0);
        for (int word = threadIdx.x; word < table_words(); word += Team::block_threads) {
            table()[word] = 0;
        }
    }

    /// Every thread of the block comes here as often as every other.
    __device__ __forceinline__ void store(const Frame& frame, const Points& data) {
        if (frame.step == 0 && shared_levels_ != 0) {
            place_table(data);
        }
        if (frame.valid) {
            count(data);
        }
    }

    __device__ void finish() const {
        __syncthreads();
        for (int word = threadIdx.x; word < table_words(); word += Team::block_threads) {
            const unsigned pair = table()[word];
            const int level = lowest_shared_ + word / columns * 2;
            this->stage.add(level, word % columns, pair & 0xFFFF);
            this->stage.add(level + 1, word % columns, pair >> 16);
        }
    }

private:
    /// The counts of two levels in each word, by level and then by bin, and after them a spare pair
    /// and a word for the lowest level.
    __device__ static unsigned* table() {
        return reinterpret_cast<unsigned*>(shared_values() + Team::teams * Team::scratch_size);
    }
    [[nodiscard]] __device__ int table_words() const { return shared_levels_ / 2 * columns; }

    __device__ __forceinline__ void place_table(const Points& data) {
        unsigned& lowest = table()[table_words() + columns];
        if (threadIdx.x == 0) {
            int sum = 0;
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                sum += this->stage.level_of(data[point].re);
            }
            // Noise reaches further under its mean than over it.
            lowest = max(sum / kept - shared_levels_ * 5 / 8, 0);
        }
        __syncthreads();
        lowest_shared_ = static_cast<int>(lowest);
    }

    /// It has no branch for each point: levels outside the table go to the spare pair, and are then
    /// looked for again.
    __device__ __forceinline__ void count(const Points& data) const {
        const Histogram& histogram = this->stage;
        const auto levels = static_cast<unsigned>(shared_levels_);
        unsigned farthest = 0;
        if (levels != 0) {
            unsigned* const column = table() + Team::first();
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                const unsigned within =
                    min(static_cast<unsigned>(histogram.level_of(data[point].re) - lowest_shared_),
                        levels);
                atomicAdd(column + within / 2 * columns + Team::offset(point),
                          1 + within % 2 * 0xFFFF);
                farthest = max(farthest, within);
            }
        }
        if (farthest == levels) {
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                float value = data[point].re;
                asm volatile("" : "+f"(value));  // so that the levels above are not kept
                const int level = histogram.level_of(value);
                if (static_cast<unsigned>(level - lowest_shared_) >= levels) {
                    histogram.add(level, Team::index(point), 1);
                }
            }
        }
    }

    int shared_levels_ = 0;
    int lowest_shared_ = 0;
};

#endif

}  // namespace twiddle::detail::stages
