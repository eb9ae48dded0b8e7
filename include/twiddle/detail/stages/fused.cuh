// How a stage runs inside a fused kernel, where a team of threads holds a frame in its registers.
#pragma once

#include <cstring>
#include <type_traits>

#include "twiddle/detail/block_fft.cuh"
#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::detail::stages {

/// What a form asks of the kernel. Registers are counted for one thread.
struct Demand {
    static constexpr int more_than_there_are = 256;

    int accumulators = 0;     ///< registers that it needs from one frame to the next
    int next_frame = 0;       ///< registers that it could use to read a frame ahead
    int twiddles = 0;         ///< registers that it could use to hold twiddles
    int tables = 0;           ///< registers that it could use to hold a table
    int scratch = 0;          ///< values of shared memory that its team needs
    int shared_bytes = 0;     ///< shared memory that the block could use besides
    int points = 0;           ///< that a thread holds in a transform
    int passes = 0;           ///< of that transform
    bool needs_runs = false;  ///< each team must take consecutive frames
    bool computes = false;    ///< it writes so little that arithmetic, not memory, is the limit
    bool is_finite = false;   ///< a source that gives no NaN and no infinity
    bool has_tracks = false;
    bool shares_loads = false;  ///< a source that could load a block's consecutive frames at once
    bool has_rows = false;      ///< it reads another row of a table for each track

    TWIDDLE_INLINE constexpr Demand operator+(const Demand& other) const {
        return {accumulators + other.accumulators,  next_frame + other.next_frame,
                maximum(twiddles, other.twiddles),  tables + other.tables,
                maximum(scratch, other.scratch),    shared_bytes + other.shared_bytes,
                maximum(points, other.points),      maximum(passes, other.passes),
                needs_runs || other.needs_runs,     computes || other.computes,
                is_finite || other.is_finite,       has_tracks || other.has_tracks,
                shares_loads || other.shares_loads, has_rows || other.has_rows};
    }
};

/// Teams that take runs need every register that they can have, and share a block of so many
/// threads. So do teams that share their loads.
inline constexpr int large_block = 256;

/// The frame that a team is working on.
struct Frame : FrameId {
    unsigned step;  ///< its place in the team's run, if a stage needs runs
    bool exists;    ///< false for a team that repeats the last frame to keep step with the others
    bool valid;     ///< it exists and no stage has dropped it, so the sinks take it
    bool ends_run;  ///< if a stage needs runs, whether it is the team's last of this track
};

/// A form's place in a kernel: the layout of the threads, the register budget and what comes in.
/// The values go round the team one at a time, or two if they are paired. `WantsPairs` says that
/// the next transform would like them so.
template <class RegisterBudget, Content Input, bool WantsPairs = false>
struct TeamAt : RegisterBudget::Layout {
    using Budget = RegisterBudget;
    using Layout = typename Budget::Layout;
    using Points = Value[Layout::points];
    template <Content Other>
    using With = TeamAt<Budget, Other>;

    static constexpr Content content = Input;
    static constexpr int length = Input.length;
    static constexpr int width = Input.is_paired ? 2 : 1;
    /// The values that the team takes in one round.
    static constexpr int round = width * Layout::team_threads;
    /// Those of `Points` that are in use. The last may lie past the frame's end, and hold anything.
    static constexpr int points = parts_of(length, round) * width;
    static constexpr int registers = points * (Input.is_real ? 1 : 2);

    /// The content with the layout that the next transform would like.
    TWIDDLE_INLINE static constexpr Content laid_out(Content next) {
        return {next.length, next.is_real, WantsPairs && next.is_real && next.length % 2 == 0};
    }

    /// The index of a point is the thread's `first` plus the point's `offset`, which is a constant.
    __device__ static int first() { return Layout::thread() * width; }
    __device__ static constexpr int offset(int point) {
        return point / width * round + point % width;
    }
    __device__ static int index(int point) { return first() + offset(point); }
    __device__ static bool all_hold(int point) { return offset(point) + round - width < length; }
    __device__ static bool holds(int point) { return all_hold(point) || index(point) < length; }
    /// The index of the point or, past the frame's end, of its last value.
    __device__ static int index_within(int point) {
        return all_hold(point) ? index(point) : min(index(point), length - 1);
    }
};

/// The floats from one team's real frame to the next's, if the whole block keeps step. Each team
/// can then use any of the block's scratch memory, and so banks that its neighbours do not.
template <class Team>
TWIDDLE_INLINE constexpr int real_line_pitch(int length) {
    return Team::shares_warp ? 0 : conflict_free_pitch(length, Team::team_threads, warp_size);
}

/// The scratch memory that so many of a frame's values take.
template <class Team>
TWIDDLE_INLINE constexpr int line_scratch(int length = Team::length) {
    return Team::content.is_real ? parts_of(maximum(length, real_line_pitch<Team>(length)), 2)
                                 : length;
}

/// Puts a frame in the team's scratch memory, with zeros after it up to Length. It returns a
/// function that reads any of those values, until the next use of that memory.
template <class Team, int Length = Team::length>
__device__ __forceinline__ auto share(const typename Team::Points& data) {
    using Element = std::conditional_t<Team::content.is_real, float, Value>;
    constexpr int pitch = Team::content.is_real ? real_line_pitch<Team>(Length) : 0;
    auto* const line = reinterpret_cast<Element*>(pitch != 0 ? shared_values() : Team::scratch()) +
                       Team::team() * pitch;
    Team::synchronize();
#pragma unroll
    for (int point = 0; point < Team::points; ++point) {
        if (Team::holds(point)) {
            if constexpr (Team::content.is_real) {
                line[Team::index(point)] = data[point].re;
            } else {
                line[Team::index(point)] = data[point];
            }
        }
    }
#pragma unroll
    for (int first = Team::length; first < Length; first += Team::team_threads) {
        if (first + Team::thread() < Length) {
            line[first + Team::thread()] = {};
        }
    }
    Team::synchronize();
    return [line](int index) -> Value {
        if constexpr (Team::content.is_real) {
            return {line[index], 0};
        } else {
            return line[index];
        }
    };
}

/// Gives each point of `To` the value `gather(index, read)` of the frame.
template <class From, class To, class Gather>
__device__ __forceinline__ void exchange(typename From::Points& data, const Gather& gather) {
    const auto read = share<From>(data);
#pragma unroll
    for (int point = 0; point < To::points; ++point) {
        data[point] = gather(To::index_within(point), read);
    }
}

/// The values of shared memory that `across_team` takes.
template <class Team>
inline constexpr int across_team_scratch = Team::shares_warp ? 0 : Team::team_threads;

/// Combines eight bytes from each thread, in a fixed order, and gives every thread the result.
template <class Team, class T, class Combine>
__device__ __forceinline__ T across_team(T value, const Combine& combine) {
    static_assert(sizeof(T) == sizeof(Value));
    constexpr int threads = Team::team_threads;
    constexpr int lanes = Team::shares_warp ? threads : threads % warp_size == 0 ? warp_size : 1;
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        Count bits = 0;
        memcpy(&bits, &value, sizeof(bits));
        bits = __shfl_xor_sync(~0U, bits, distance);
        T other;
        memcpy(&other, &bits, sizeof(bits));
        value = combine(value, other);
    }
    if constexpr (lanes != threads) {
        // Many shares are first brought down to a few.
        constexpr int shares = threads / lanes;
        constexpr int few = shares > 16 ? 8 : shares;
        T* const line = reinterpret_cast<T*>(Team::scratch());
        const int thread = Team::thread();
        __syncthreads();
        if (thread % lanes == 0) {
            line[thread / lanes] = value;
        }
        __syncthreads();
        if constexpr (few != shares) {
            for (int share = thread + few; thread < few && share < shares; share += few) {
                line[thread] = combine(line[thread], line[share]);
            }
            __syncthreads();
        }
        value = line[0];
        for (int share = 1; share < few; ++share) {
            value = combine(value, line[share]);
        }
    }
    return value;
}

/// What a list with no transform has in its place.
struct NoFft {
    __device__ explicit NoFft(int /*thread*/) {}
};

/// The calls that a kernel makes on a form, of which a form hides those that it needs. Every thread
/// of a team makes the same calls, so a form may use the team's barrier and scratch memory.
template <class Stage, class Team>
struct FusedForm {
    using Points = typename Team::Points;
    using Transformer = NoFft;

    static constexpr Demand demand{};
    static constexpr Content output = Team::content;

    __device__ FusedForm(const Stage& arguments, const Launch& /*launch*/) : stage(arguments) {}

    /// A source may start to read the frame that it will load next.
    __device__ void fetch(FrameId /*frame*/) {}
    __device__ void apply(Frame& /*frame*/, Points& /*data*/) {}
    __device__ void transform(typename Team::Fft& /*fft*/, Points& /*data*/) {}
    __device__ void store(const Frame& /*frame*/, const Points& /*data*/) {}
    /// The whole block ends its work together, and may use all of its shared memory.
    __device__ void finish() {}

    const Stage& stage;
};

/// The content after a stage whose `after`, if it has one, is static.
template <class Stage>
TWIDDLE_INLINE constexpr Content static_content_after(Content before) {
    if constexpr (requires { Stage::after(before); }) {
        return Stage::after(before);
    } else {
        return before;
    }
}

/// The general form, which calls the stage's own arithmetic for each point.
template <class Stage, class Team>
struct Fused : FusedForm<Stage, Team> {
    using FusedForm<Stage, Team>::FusedForm;
    using Points = typename Team::Points;

    static constexpr Content output = static_content_after<Stage>(Team::content);

    __device__ void load(FrameId frame, Points& data) const {
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            data[point] = this->stage.load(frame, Team::index_within(point));
        }
    }

    __device__ void apply(Frame& /*frame*/, Points& data) const {
        if constexpr (requires { &Stage::apply; }) {
#pragma unroll
            for (int point = 0; point < Team::points; ++point) {
                data[point] = this->stage.apply(data[point], Team::index_within(point));
            }
        }
    }

    __device__ void store(const Frame& frame, const Points& data) const {
        if constexpr (requires { &Stage::store; }) {
            if (frame.valid) {
#pragma unroll
                for (int point = 0; point < Team::points; ++point) {
                    if (Team::holds(point)) {
                        this->stage.store(frame, Team::index(point), data[point]);
                    }
                }
            }
        }
    }
};

template <class Source, class Team>
struct Fused<Tracked<Source>, Team> : Fused<Source, Team> {
    using Fused<Source, Team>::Fused;

    static constexpr Demand demand = Fused<Source, Team>::demand + Demand{.has_tracks = true};
};

}  // namespace twiddle::detail::stages
