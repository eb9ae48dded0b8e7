// The sink that keeps the max, sum and min of each bin, over all frames and over groups of frames.
#pragma once

#include <cstring>

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Each keeps what those before it keep.
enum class Keep : std::uint8_t {
    max,
    traces,  ///< the sum and the min
    times,   ///< the frame of each max, and any groups
};

/// What a thread has gathered for one bin from a run of frames, all of them in one group.
struct BinRun {
    float max = 0;
    float sum = 0;
    float min = INFINITY;

    /// Returns whether the max rose.
    template <Keep Kept>
    TWIDDLE_INLINE bool add(float value) {
        const bool rises = value > max;
        max = maximum(value, max);
        if constexpr (Kept != Keep::max) {
            sum += value;
            min = minimum(value, min);
        }
        return rises;
    }
};

/// The max and the sum over groups of consecutive frames: a row of cells for each group. A cell
/// joins 2^column_shift neighbouring bins, after the bins have been rotated.
struct Groups {
    float* max = nullptr;
    double* sum = nullptr;
    Count* frames = nullptr;  ///< that each group has taken
    double per_frame = 0;     ///< groups for each frame, which need not be one over a whole number
    std::size_t count = 0;    ///< of the groups of each track
    std::size_t columns = 0;
    int column_shift = 0;
    int rotation = 0;  ///< the place of bin 0

    [[nodiscard]] TWIDDLE_INLINE std::size_t group_of(std::uint64_t frame) const {
        return static_cast<std::size_t>((static_cast<double>(frame) + 0.5) * per_frame);
    }

    [[nodiscard]] TWIDDLE_INLINE std::size_t bins_in(std::size_t column, std::size_t bins) const {
        return minimum(std::size_t{1} << column_shift, bins - (column << column_shift));
    }

    [[nodiscard]] TWIDDLE_INLINE Groups of_track(std::size_t track) const {
        Groups own = *this;
        own.max += track * count * columns;
        own.sum += track * count * columns;
        own.frames += track * count;
        return own;
    }
};

/// Gives one cell of the groups from `first` on all that `factor` groups have, and clears theirs.
struct JoinGroups {
    Groups groups;
    std::size_t count;  ///< of the groups that are in use
    std::size_t factor;
    std::size_t first;

    TWIDDLE_INLINE void operator()(std::size_t cell) const {
        const std::size_t group = first + cell / groups.columns;
        const std::size_t column = cell % groups.columns;
        float max = 0;
        double sum = 0;
        Count frames = 0;
        for (std::size_t old = group * factor; old < minimum((group + 1) * factor, count); ++old) {
            max = maximum(max, take(groups.max[old * groups.columns + column]));
            sum += take(groups.sum[old * groups.columns + column]);
            frames += column == 0 ? take(groups.frames[old]) : 0;
        }
        groups.max[group * groups.columns + column] = max;
        groups.sum[group * groups.columns + column] = sum;
        if (column == 0) {
            groups.frames[group] = frames;
        }
    }

    template <class T>
    TWIDDLE_INLINE static T take(T& cell) {
        const T value = cell;
        cell = 0;
        return value;
    }
};

/// Its values are not negative. All results start as zeros but the min, whose bits start as all
/// ones. Several pipelines may add to the same results at once. Each array of results has those of
/// all the tracks, one after another.
struct Reduce {
    static constexpr bool takes_real_values = true;
    static constexpr int frame_bits = 40;
    static constexpr Count last_frame = (Count{1} << frame_bits) - 1;

    Keep keep = Keep::max;
    int bins = 0;
    float* max = nullptr;
    double* sum = nullptr;
    float* min = nullptr;
    Count* peaks = nullptr;  ///< a `peak_key` for each bin
    Groups groups{};
    bool has_tracks = false;

    [[nodiscard]] TWIDDLE_INLINE Reduce of_track(unsigned track) const {
        const std::size_t first = std::size_t{track} * static_cast<std::size_t>(bins);
        Reduce own = *this;
        own.max += first;
        own.sum += keep != Keep::max ? first : 0;
        own.min += keep != Keep::max ? first : 0;
        own.peaks += keep == Keep::times ? first : 0;
        own.groups = groups.of_track(track);
        return own;
    }

    /// Keys rise with the leading 24 bits of the value, and then fall with the frame.
    TWIDDLE_INLINE static Count peak_key(float value, std::uint64_t frame) {
        std::uint32_t bits = 0;
        memcpy(&bits, &value, sizeof(bits));
        return Count{bits >> 7} << frame_bits | (frame < last_frame ? last_frame - frame : 0);
    }
    static constexpr std::uint64_t frame_of_key(Count key) {
        return key == 0 ? 0 : ~key & last_frame;
    }

    TWIDDLE_INLINE void publish_traces(int bin, const BinRun& run) const {
        raise_to(max + bin, run.max);
        if (keep != Keep::max) {
            add_to(sum + bin, static_cast<double>(run.sum));
            lower_to(min + bin, run.min);
        }
    }

    TWIDDLE_INLINE void publish_times(int bin, const BinRun& run, std::uint64_t max_frame,
                                      std::size_t group) const {
        raise_to(peaks + bin, peak_key(run.max, max_frame));
        if (groups.max != nullptr) {
            const int rotated = bin + groups.rotation;
            const int place = rotated < bins ? rotated : rotated - bins;
            const std::size_t cell =
                group * groups.columns + static_cast<std::size_t>(place >> groups.column_shift);
            raise_to(groups.max + cell, run.max);
            add_to(groups.sum + cell, static_cast<double>(run.sum));
        }
    }

    /// One thread does it for all the bins of a run.
    TWIDDLE_INLINE void publish_frames(std::size_t group, unsigned frames) const {
        if (groups.frames != nullptr) {
            add_to(groups.frames + group, Count{frames});
        }
    }
};

/// A Reduce that keeps no more than this, for a fused kernel.
template <Keep Kept>
struct ReduceTo : Reduce {};

/// The same for a list whose frames belong to different groups or tracks.
template <Keep Kept>
struct ReduceInRuns : Reduce {};

#ifdef __CUDACC__

/// A thread meets the same bins in every frame, so it keeps their totals in registers. At the end
/// the teams of a block combine theirs in shared memory, and the block updates each bin once.
template <Keep Kept, class Team>
struct Fused<ReduceTo<Kept>, Team> : FusedForm<Reduce, Team> {
    static_assert(Kept != Keep::times);
    using FusedForm<Reduce, Team>::FusedForm;
    static constexpr int kept = Team::points;

    static constexpr int pitch = kept * Team::team_threads;

    static constexpr Demand demand{.accumulators = (Kept == Keep::max ? 1 : 3) * kept,
                                   .scratch = parts_of(pitch, 2)};

    __device__ __forceinline__ void store(const Frame& frame, const typename Team::Points& data) {
        if (frame.valid) {
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                runs_[point].template add<Kept>(data[point].re);
            }
        }
    }

    __device__ __forceinline__ void finish() const {
        const Reduce& reduce = this->stage;
        publish<&BinRun::max>(
            reduce.max, [](float a, float b) { return maximum(a, b); },
            [](float* total, float value) { raise_to(total, value); });
        if (Kept != Keep::max && reduce.keep != Keep::max) {
            publish<&BinRun::sum>(
                reduce.sum, [](double a, double b) { return a + b; },
                [](double* total, double value) { add_to(total, value); });
            publish<&BinRun::min>(
                reduce.min, [](float a, float b) { return minimum(a, b); },
                [](float* total, float value) { lower_to(total, value); });
        }
    }

private:
    template <float BinRun::* Trace, class Total, class Combine, class Update>
    __device__ __forceinline__ void publish(Total* totals, Combine combine, Update update) const {
        const int bins = this->stage.bins;
        if constexpr (Team::teams == 1) {
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                if (point < Team::points / 2 || Team::index(point) < bins) {
                    update(totals + Team::index(point), runs_[point].*Trace);
                }
            }
        } else {
            auto* const table = reinterpret_cast<float*>(shared_values());
            __syncthreads();
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                table[Team::team() * pitch + Team::index(point)] = runs_[point].*Trace;
            }
            __syncthreads();
#pragma unroll
            for (int first = 0; first < Team::length; first += Team::block_threads) {
                if (const int bin = first + threadIdx.x; bin < bins) {
                    Total total = table[bin];
                    for (int team = 1; team < Team::teams; ++team) {
                        total = combine(total, table[team * pitch + bin]);
                    }
                    update(totals + bin, total);
                }
            }
        }
    }

    BinRun runs_[kept];
};

/// A team takes consecutive frames, so that its registers hold the totals of one group at a time,
/// and a byte for when each max came.
template <Keep Kept, class Team>
struct Fused<ReduceInRuns<Kept>, Team> : FusedForm<Reduce, Team> {
    using FusedForm<Reduce, Team>::FusedForm;
    static_assert(float_sum_frames <= 256, "a frame's place in its run must fit a byte");
    static constexpr bool has_times = Kept == Keep::times;
    static constexpr int kept = Team::points;
    static constexpr int step_words = (kept + 3) / 4;
    static constexpr int bookkeeping = has_times ? step_words + 26 : 12;

    static constexpr Demand demand{.accumulators = (Kept == Keep::max ? 1 : 3) * kept + bookkeeping,
                                   .needs_runs = true};

    __device__ __forceinline__ void store(const Frame& frame, const typename Team::Points& data) {
        if (frame.valid) {
            gather(frame.step, data);
        }
        const Groups& groups = this->stage.groups;
        const std::size_t group = has_times ? groups.group_of(frame.index) : 0;
        if constexpr (!has_times && Team::shares_warp) {
            join_teams(frame);
        }
        if (gathered_ != 0 &&
            (frame.ends_run || (has_times && groups.group_of(frame.index + 1) != group))) {
            publish(frame, group);
        }
    }

private:
    /// The teams of a warp mostly end their runs together. The first then takes the totals of all,
    /// since a few bins could not take the atomic operations of so many teams.
    __device__ __forceinline__ void join_teams(const Frame& frame) {
        if (Team::team_threads > 8 || !__all_sync(~0U, frame.ends_run) ||
            !__all_sync(~0U, frame.track == __shfl_sync(~0U, frame.track, 0))) {
            return;
        }
        const bool is_first = threadIdx.x % warp_size < Team::team_threads;
#pragma unroll
        for (BinRun& run : runs_) {
#pragma unroll
            for (int distance = Team::team_threads; distance < warp_size; distance *= 2) {
                run.max = maximum(run.max, __shfl_xor_sync(~0U, run.max, distance));
                if constexpr (Kept != Keep::max) {
                    run.sum += __shfl_xor_sync(~0U, run.sum, distance);
                    run.min = minimum(run.min, __shfl_xor_sync(~0U, run.min, distance));
                }
            }
            run = is_first ? run : BinRun{};
        }
        gathered_ = is_first ? 1 : 0;
    }

    __device__ __forceinline__ void gather(unsigned step, const typename Team::Points& data) {
        if (gathered_++ == 0 && has_times) {
#pragma unroll
            for (unsigned& steps : max_steps_) {
                steps = step * 0x01010101;
            }
        }
#pragma unroll
        for (int point = 0; point < kept; ++point) {
            if (runs_[point].template add<Kept>(data[point].re) && has_times) {
                constexpr unsigned unchanged = 0x3210;
                const int shift = point % 4 * 4;
                max_steps_[point / 4] = __byte_perm(max_steps_[point / 4], step,
                                                    (unchanged & ~(0xF << shift)) | 4 << shift);
            }
        }
    }

    __device__ __forceinline__ void publish(const Frame& last, std::size_t group) {
        Reduce reduce = this->stage;
        reduce.keep = Kept;
        reduce = reduce.of_track(last.track);
        const std::uint64_t first_frame = last.index - last.step;
        // Hidden from the optimiser, which would otherwise keep every address in a register.
        int thread = Team::first();
        asm volatile("" : "+r"(thread));
#pragma unroll
        for (int point = 0; point < kept; ++point) {
            const int bin = thread + Team::offset(point);
            const unsigned step = max_steps_[point / 4] >> (point % 4 * 8) & 0xFF;
            if (point < Team::points / 2 || bin < reduce.bins) {
                reduce.publish_traces(bin, runs_[point]);
                if constexpr (has_times) {
                    reduce.publish_times(bin, runs_[point], first_frame + step, group);
                }
            }
            runs_[point] = {};
        }
        if (has_times && thread == 0) {
            reduce.publish_frames(group, gathered_);
        }
        gathered_ = 0;
    }

    BinRun runs_[kept];
    unsigned max_steps_[step_words]{};
    unsigned gathered_ = 0;
};

#endif

}  // namespace twiddle::detail::stages
