// The source at the front of a polyphase filter bank.
#pragma once

#include "twiddle/detail/stages/samples.hpp"

namespace twiddle::detail::stages {

/// Samples, a Multiply by a real table and a Fold in one, which a List puts in their place. The
/// long frame is then never held, and neighbouring frames can share their loads.
struct Polyphase : Samples {
    const float* weights = nullptr;  ///< on the device: `size` for each tap
    int taps = 0;
    int size = 0;

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): executors know the type
    [[nodiscard]] TWIDDLE_INLINE Value load(FrameId frame, int index) const {
        const std::int64_t start = start_of(frame);
        return visit_component(format.component, [&](auto zero) {
            Value sum{0, 0};
            for (int place = index; place < taps * size; place += size) {
                sum = sum + at<decltype(zero)>(start + place) * weights[place];
            }
            return Value{sum.re, format.is_complex ? sum.im : 0};
        });
    }
};

/// In the list of a fused kernel, a Polyphase whose samples have this form: a PlainSamples or a
/// TypedSamples. So many `Hops` make up its size, or else they are 0.
template <class Form, int Taps, int Hops>
struct PolyphaseOf : Polyphase {
    TWIDDLE_INLINE static constexpr Content after(Content before) { return Form::after(before); }
};

#ifdef __CUDACC__

/// A thread filters one column of up to eight frames into their teams' scratch memory, and so reads
/// and decodes each sample once for all of them.
template <class Form, int Taps, int Hops, class Team>
struct Fused<PolyphaseOf<Form, Taps, Hops>, Team> : FusedForm<Polyphase, Team> {
    static constexpr Demand demand{.scratch = line_scratch<Team>(),
                                   .is_finite = Fused<Form, Team>::demand.is_finite,
                                   .shares_loads = Hops != 0};

    __device__ Fused(const Polyphase& arguments, const Launch& launch)
        : FusedForm<Polyphase, Team>(arguments, launch), launch_(launch) {}

    /// The frames before this one bring the rest of it into the cache.
    __device__ __forceinline__ void fetch(FrameId frame) const {
        const Polyphase& source = this->stage;
        const std::int64_t newest = source.start_of(frame) + (Taps - 1) * size;
        if (Team::Budget::is_persistent && source.stride == source.sample_bytes &&
            source.holds(newest, size)) {
            prefetch<Team>(source.address_of(newest), size * source.sample_bytes);
        }
    }

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) const {
        const Polyphase& source = this->stage;
        frame.index -= static_cast<unsigned>(frame.index - launch_.frames.first) % teams;
        const std::int64_t start = source.start_of(frame);
        const std::int64_t end = start + (teams - 1) * source.hop + Taps * size;
        const bool is_inside = Team::Budget::demand.has_tracks ||
                               (start >= source.piece.begin && end <= source.piece.end);
        // The first barrier comes as late as it can, so that a warp that is early has work to do.
#pragma unroll 1
        for (int round = 0; round < rounds; round += rounds_at_once) {
            Value sums[rounds_at_once][frames]{};
            if (is_inside) {
                filter_columns<false>(start, round, sums);
            } else {
                filter_columns<true>(start, round, sums);
            }
            if (round == 0) {
                synchronize();
            }
            store_columns(round, sums);
        }
        synchronize();
        const auto* const line = reinterpret_cast<const Element*>(Team::scratch());
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            if constexpr (Team::content.is_real) {
                data[point] = {line[Team::index_within(point)], 0};
            } else {
                data[point] = line[Team::index_within(point)];
            }
        }
    }

private:
    using Element = std::conditional_t<Team::content.is_real, float, Value>;

    static constexpr int size = Team::length;
    /// Those that filter their frames together.
    static constexpr int teams = Team::is_joint ? Team::teams : 1;
    /// The frames that share a column's samples are so many apart.
    static constexpr int apart = Hops != 0 && teams % maximum(Hops, 1) == 0 ? Hops : teams;

    /// The frames that share each load.
    static constexpr int frames = [] {
        int count = 8;
        while (teams / apart % count != 0) {
            --count;
        }
        return count;
    }();
    static constexpr int tasks = teams / frames * size;
    static constexpr int rounds = parts_of(tasks, teams* Team::team_threads);
    /// About this many loads in flight hide the memory's latency, and fit the registers.
    static constexpr int loads_at_once = 24;
    static constexpr int rounds_at_once =
        minimum(maximum(loads_at_once / (frames + Taps - 1), 1), rounds);
    using Sums = Value[rounds_at_once][frames];

    /// One column of the frames of the teams `first`, `first + apart` and so on.
    struct Task {
        __device__ explicit Task(int round) {
            constexpr int threads = teams * Team::team_threads;
            const int task = round * threads + (teams == 1 ? Team::thread() : threadIdx.x);
            const int set = teams == frames ? 0 : task / size;
            exists = tasks % (threads * rounds_at_once) == 0 || task < tasks;
            column = task - set * size;
            first = set / apart * apart * frames + set % apart;
        }

        bool exists;
        int column;
        int first;
    };

    __device__ __forceinline__ static void synchronize() {
        teams == 1 ? Team::synchronize() : __syncthreads();
    }

    /// If it `Checks`, it reads zeros outside the piece.
    template <bool Checks>
    __device__ __forceinline__ void filter_columns(std::int64_t start, int first_round,
                                                   Sums& sums) const {
#pragma unroll
        for (int round = 0; round < rounds_at_once; ++round) {
            if (const Task task{first_round + round}; task.exists) {
                filter_column<Checks>(start + task.first * this->stage.hop + task.column,
                                      task.column, sums[round]);
            }
        }
    }

    template <bool Checks>
    __device__ __forceinline__ void filter_column(std::int64_t position, int column,
                                                  Value (&sums)[frames]) const {
        const Polyphase& source = this->stage;
        float weights[Taps];
#pragma unroll
        for (int tap = 0; tap < Taps; ++tap) {
            weights[tap] = __ldg(source.weights + column + tap * size);
        }
        const std::byte* const top = source.piece.data + (position - source.piece.begin) *
                                                             Fused<Form, Team>::stride_of(source);
        const auto offset_of = [=](std::int64_t place) {
            constexpr std::int64_t far = (frames + Taps) * size;
            return static_cast<int>(minimum(maximum(place - position, -far), far));
        };
        const int begin = offset_of(source.piece.begin);
        const int end = offset_of(source.piece.end);
#pragma unroll
        for (int row = 0; row < frames + Taps - 1; ++row) {
            const Value sample = !Checks || (row * size >= begin && row * size < end)
                                     ? Fused<Form, Team>::read_one(source, top, row * size)
                                     : Value{0, 0};
#pragma unroll
            for (int frame = maximum(row - Taps + 1, 0); frame <= minimum(row, frames - 1);
                 ++frame) {
                const float weight = weights[row - frame];
                sums[frame] = frame == row ? sample * weight
                                           : Value{mul_add(sample.re, weight, sums[frame].re),
                                                   mul_add(sample.im, weight, sums[frame].im)};
            }
        }
    }

    __device__ __forceinline__ static void store_columns(int first_round, const Sums& sums) {
#pragma unroll
        for (int number = 0; number < rounds_at_once * frames; ++number) {
            const Task task{first_round + number / frames};
            const Value sum = sums[number / frames][number % frames];
            const int team = teams == 1 ? Team::team() : task.first + number % frames * apart;
            Value* const scratch = shared_values() + team * Team::scratch_size;
            if (task.exists && Team::content.is_real) {
                reinterpret_cast<float*>(scratch)[task.column] = sum.re;
            } else if (task.exists) {
                scratch[task.column] = sum;
            }
        }
    }

    const Launch& launch_;
};

#endif

}  // namespace twiddle::detail::stages
