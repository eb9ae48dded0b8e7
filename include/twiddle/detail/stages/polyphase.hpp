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

/// How the threads of so many teams share out the columns of their consecutive frames. A task is
/// one column of the frames of the teams `first`, `first + apart` and so on, which share samples.
template <int Teams, int Threads, int Size, int Taps, int Hops>
struct ColumnTask {
    static constexpr int apart = Hops != 0 && Teams % maximum(Hops, 1) == 0 ? Hops : Teams;
    static constexpr int frames = [] {
        int count = 8;
        while (Teams / apart % count != 0) {
            --count;
        }
        return count;
    }();
    /// The samples of a task.
    static constexpr int rows = frames + Taps - 1;
    static constexpr int tasks = Teams / frames * Size;
    static constexpr int rounds = parts_of(tasks, Teams* Threads);

    __device__ explicit ColumnTask(int round) {
        const int task = round * Teams * Threads + threadIdx.x % (Teams * Threads);
        const int set = Teams == frames ? 0 : task / Size;
        exists = round < rounds && (tasks % (Teams * Threads) == 0 || task < tasks);
        column = task - set * Size;
        first = set / apart * apart * frames + set % apart;
    }

    bool exists;
    int column;
    int first;
};

/// A thread filters one column of up to eight frames into their teams' scratch memory, and so reads
/// and decodes each sample once for all of them.
template <class Form, int Taps, int Hops, class Team>
struct Fused<PolyphaseOf<Form, Taps, Hops>, Team> : FusedForm<Polyphase, Team> {
private:
    using Reader = Fused<Form, Team>;
    using Word = typename Reader::LoneWord;
    static constexpr int size = Team::length;
    template <int Count>
    using TaskOf = ColumnTask<Count, Team::team_threads, size, Taps, Hops>;
    using JointTask = TaskOf<Teams<Team::team_threads, large_block, true>::teams>;

public:
    static constexpr Demand demand{
        .next_frame = JointTask::rounds * JointTask::rows * parts_of(sizeof(Word), 4),
        .scratch = line_scratch<Team>(),
        .is_finite = Reader::demand.is_finite,
        .shares_loads = Hops != 0};

    __device__ Fused(const Polyphase& arguments, const Launch& launch)
        : FusedForm<Polyphase, Team>(arguments, launch), launch_(launch) {}

    __device__ __forceinline__ void fetch(FrameId frame) {
        if constexpr (holds_words) {
            const std::int64_t start = start_of(frame);
            const bool reads = is_inside(start);
#pragma unroll
            for (int round = 0; round < Task::rounds; ++round) {
                const Task task{round};
                const std::byte* const top = opaque(top_of(start, task));
#pragma unroll
                for (int row = 0; row < Task::rows; ++row) {
                    if (reads && task.exists) {
                        words_[round][row] = Reader::read_lone(this->stage, top, row * size);
                    }
                }
            }
        }
    }

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) const {
        const std::int64_t start = start_of(frame);
        if (holds_words && is_inside(start)) {
            filter_rounds<Task::rounds>([&](int round, const Task& task, auto& sums) {
                filter(task, sums, [&](int row) {
                    return Reader::decode_lone(this->stage, words_[holds_words ? round : 0][row]);
                });
            });
        } else {
            if constexpr (Team::is_joint && !holds_words && Task::rounds > 1) {
                prefetch_newest(start);
            }
            // About this many loads in flight hide the memory's latency, and fit the registers.
            constexpr int loads = holds_words ? 1 : 24;
            filter_rounds<minimum(maximum(loads / Task::rows, 1), Task::rounds)>(
                [&](int /*round*/, const Task& task, auto& sums) {
                    !holds_words&& is_inside(start) ? filter_memory<false>(start, task, sums)
                                                    : filter_memory<true>(start, task, sums);
                });
        }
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

    /// Those that filter their frames together.
    static constexpr int teams = Team::is_joint ? Team::teams : 1;
    static constexpr bool holds_words = Team::is_joint && Team::Budget::holds_next_frame;
    using Task = TaskOf<teams>;
    using Sums = Value[Task::frames];

    __device__ __forceinline__ static void synchronize() {
        teams == 1 ? Team::synchronize() : __syncthreads();
    }

    /// Of the first among the frames that are filtered with this one.
    [[nodiscard]] __device__ __forceinline__ std::int64_t start_of(FrameId frame) const {
        frame.index -= static_cast<unsigned>(frame.index - launch_.frames.first) % teams;
        return this->stage.start_of(frame);
    }

    [[nodiscard]] __device__ __forceinline__ bool is_inside(std::int64_t start) const {
        const Polyphase& source = this->stage;
        const std::int64_t end = start + (teams - 1) * source.hop + Taps * size;
        return Team::Budget::demand.has_tracks ||
               (start >= source.piece.begin && end <= source.piece.end);
    }

    [[nodiscard]] __device__ __forceinline__ static int offset_of(const Task& task) {
        return task.first * (size / maximum(Hops, 1)) + task.column;
    }

    [[nodiscard]] __device__ __forceinline__ const std::byte* top_of(std::int64_t start,
                                                                     const Task& task) const {
        const Polyphase& source = this->stage;
        return source.piece.data +
               (start - source.piece.begin + offset_of(task)) * Reader::stride_of(source);
    }

    /// Each team asks for the last block of its frame, which no earlier frame has read. The later
    /// rounds then find their samples in the L2 cache.
    __device__ __forceinline__ void prefetch_newest(std::int64_t start) const {
        const Polyphase& source = this->stage;
        const std::int64_t newest = start + Team::team() * source.hop + (Taps - 1) * size;
        if (source.stride == source.sample_bytes && source.holds(newest, size)) {
            prefetch<Team>(source.address_of(newest), size * source.sample_bytes);
        }
    }

    /// Calls `sum_up(round, task, sums)` for so many rounds at once, and then stores their sums.
    /// The first barrier comes as late as it can, so that a warp that is early has work to do.
    template <int AtOnce, class SumUp>
    __device__ __forceinline__ static void filter_rounds(const SumUp& sum_up) {
#pragma unroll 1
        for (int first = 0; first < Task::rounds; first += AtOnce) {
            Sums sums[AtOnce]{};
#pragma unroll
            for (int round = 0; round < AtOnce; ++round) {
                if (const Task task{first + round}; task.exists) {
                    sum_up(round, task, sums[round]);
                }
            }
            if (first == 0) {
                synchronize();
            }
#pragma unroll
            for (int round = 0; round < AtOnce; ++round) {
                if (const Task task{first + round}; task.exists) {
                    put(task, sums[round]);
                }
            }
        }
        synchronize();
    }

    /// If it `Checks`, it reads zeros outside the piece.
    template <bool Checks>
    __device__ __forceinline__ void filter_memory(std::int64_t start, const Task& task,
                                                  Sums& sums) const {
        const Polyphase& source = this->stage;
        const auto within = [position = start + offset_of(task)](std::int64_t place) {
            constexpr std::int64_t far = Task::rows * size;
            return static_cast<int>(minimum(maximum(place - position, -far), far));
        };
        const int begin = within(source.piece.begin);
        const int end = within(source.piece.end);
        filter(task, sums, [&, top = top_of(start, task)](int row) {
            return !Checks || (row * size >= begin && row * size < end)
                       ? Reader::decode_lone(source, Reader::read_lone(source, top, row * size))
                       : Value{0, 0};
        });
    }

    template <class Read>
    __device__ __forceinline__ void filter(const Task& task, Sums& sums, const Read& read) const {
        float weights[Taps];
#pragma unroll
        for (int tap = 0; tap < Taps; ++tap) {
            weights[tap] = __ldg(this->stage.weights + task.column + tap * size);
        }
#pragma unroll
        for (int row = 0; row < Task::rows; ++row) {
            const Value sample = read(row);
#pragma unroll
            for (int frame = maximum(row - Taps + 1, 0); frame <= minimum(row, Task::frames - 1);
                 ++frame) {
                const float weight = weights[row - frame];
                sums[frame] = frame == row ? sample * weight
                                           : Value{mul_add(sample.re, weight, sums[frame].re),
                                                   mul_add(sample.im, weight, sums[frame].im)};
            }
        }
    }

    __device__ __forceinline__ static void put(const Task& task, const Sums& sums) {
#pragma unroll
        for (int frame = 0; frame < Task::frames; ++frame) {
            const int team = teams == 1 ? Team::team() : task.first + frame * Task::apart;
            Value* const scratch = shared_values() + team * Team::scratch_size;
            if constexpr (Team::content.is_real) {
                reinterpret_cast<float*>(scratch)[task.column] = sums[frame].re;
            } else {
                scratch[task.column] = sums[frame];
            }
        }
    }

    const Launch& launch_;
    Word words_[holds_words ? Task::rounds : 1][Task::rows]{};
};

#endif

}  // namespace twiddle::detail::stages
