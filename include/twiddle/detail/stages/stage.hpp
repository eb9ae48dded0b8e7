// What all stages of a pipeline share.
//
// A stage is a plain struct of its run-time arguments, with its arithmetic for one value:
//
//     a source has     Value load(FrameId frame, int index)
//     a map has        Value apply(Value value, int index)
//     a reshape has    Value gather(int index, read), where read(index) gives a value of its input
//     a sink has       void store(FrameId frame, int index, Value value), and says whether it
//                      `takes_real_values`
//
// Every executor can run a stage from that alone. A stage that works on a whole frame, or that is
// faster another way, also has a form of `Fused` in its own file.
#pragma once

#include <cstddef>
#include <cstdint>

#include "twiddle/detail/scalar_math.hpp"

namespace twiddle::detail::stages {

using Value = Complex<float>;
using Count = unsigned long long;  // the type of CUDA's 64-bit atomics

/// What a frame holds between two stages. A real value has an imaginary part of zero.
struct Content {
    int length;
    bool is_real;
    /// In a fused kernel, whether each thread holds pairs of neighbours, as a real transform needs.
    bool is_paired = false;
};

/// A stage that changes the content says how in `after`.
template <class Stage>
TWIDDLE_INLINE constexpr Content content_after(const Stage& stage, Content before) {
    if constexpr (requires { stage.after(before); }) {
        return stage.after(before);
    } else {
        return before;
    }
}

/// Divides numbers under 2^31 by a multiplication.
class Divisor {
public:
    static constexpr unsigned largest = (1U << 31) - 1;

    Divisor() = default;
    TWIDDLE_INLINE constexpr explicit Divisor(std::size_t value)
        : value_(static_cast<unsigned>(value)) {
        while ((std::uint64_t{1} << (shift_ - 31)) < value) {
            ++shift_;
        }
        factor_ = static_cast<unsigned>((std::uint64_t{1} << shift_) / value + 1);
    }

    [[nodiscard]] TWIDDLE_INLINE constexpr unsigned value() const { return value_; }
    [[nodiscard]] TWIDDLE_INLINE unsigned quotient(unsigned number) const {
        return static_cast<unsigned>(std::uint64_t{number} * factor_ >> shift_);
    }
    [[nodiscard]] TWIDDLE_INLINE unsigned remainder(unsigned number) const {
        return number - quotient(number) * value_;
    }

private:
    unsigned value_ = 1;
    unsigned factor_ = 1U << 31;
    unsigned shift_ = 31;
};

/// A list may run the same frames of several tracks at once. A track is a stream of its own: a row
/// of the input, taken with one row of each table that has several. A stage that never meets tracks
/// may take the index alone.
struct FrameId {
    std::uint64_t index;
    unsigned track = 0;

    TWIDDLE_INLINE operator std::uint64_t() const { return index; }
};

/// The rows of a run. Without tracks a row is the frame of that index. With them, there are all the
/// frames of the first track, then those of the second, and so on, and under 2^31 in all.
struct Tracks {
    bool are_used = false;
    std::uint64_t first_frame = 0;
    Divisor frames{};

    [[nodiscard]] TWIDDLE_INLINE FrameId in_track(std::uint64_t row) const {
        const auto place = static_cast<unsigned>(row);
        return {first_frame + frames.remainder(place), frames.quotient(place)};
    }
    [[nodiscard]] TWIDDLE_INLINE FrameId frame_of(std::uint64_t row) const {
        return are_used ? in_track(row) : FrameId{row};
    }
};

/// Where each track's results start. The tracks are a matrix with so many `columns`.
struct TrackPitches {
    std::size_t row = 0;
    std::size_t column = 0;
    Divisor columns{};

    [[nodiscard]] TWIDDLE_INLINE std::size_t offset(unsigned track) const {
        return columns.quotient(track) * row + columns.remainder(track) * column;
    }
};

/// Executors add in float for at most about this many frames, and then go on in double. The error
/// of such a sum stays under 4e-6 even for a steady signal, whose roundings do not cancel.
inline constexpr unsigned float_sum_frames = 256;

/// Consecutive frames of a stream, whose first frame has the index 0.
struct Frames {
    std::uint64_t first;
    std::uint64_t count;

    [[nodiscard]] TWIDDLE_INLINE std::uint64_t end() const { return first + count; }
};

/// The part of a stream that is in memory: `data` holds the positions from `begin` up to `end`.
template <class T>
struct Piece {
    T* data = nullptr;
    std::int64_t begin = 0;
    std::int64_t end = 0;
    std::size_t pitch = 0;  ///< the positions from one row of a source to the next, if it has rows
};

// Updates of a result that many frames share. On a GPU they are atomic, and on the CPU the caller
// holds a lock.

template <class T>
TWIDDLE_INLINE void add_to(T* total, T value) {
#ifdef __CUDA_ARCH__
    atomicAdd(total, value);
#else
    *total += value;
#endif
}

TWIDDLE_INLINE void add_to(Value* total, Value value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    atomicAdd(reinterpret_cast<float2*>(total), make_float2(value.re, value.im));
#else
    add_to(&total->re, value.re);
    add_to(&total->im, value.im);
#endif
}

TWIDDLE_INLINE void raise_to(Count* largest, Count value) {
#ifdef __CUDA_ARCH__
    atomicMax(largest, value);
#else
    *largest = *largest > value ? *largest : value;
#endif
}

/// Neither float is negative, so their bits order as integers do.
TWIDDLE_INLINE void raise_to(float* largest, float value) {
#ifdef __CUDA_ARCH__
    atomicMax(reinterpret_cast<unsigned*>(largest), __float_as_uint(value));
#else
    *largest = maximum(value, *largest);
#endif
}

/// The least so far may be the NaN whose bits are all ones, which any value replaces.
TWIDDLE_INLINE void lower_to(float* least, float value) {
#ifdef __CUDA_ARCH__
    atomicMin(reinterpret_cast<unsigned*>(least), __float_as_uint(value));
#else
    *least = minimum(*least, value);
#endif
}

/// The arguments of a fused kernel that belong to no stage.
struct Launch {
    Frames frames{};                  ///< the rows of `tracks` that it takes
    std::size_t rows = 0;             ///< their number, rounded up to whole runs if there are runs
    unsigned run = 0;                 ///< frames for each team, if a team takes consecutive ones
    unsigned enabled = 0;             ///< a bit for each stage after the source; see `Optional`
    unsigned spare_shared_bytes = 0;  ///< after the scratch memory of the teams
    Tracks tracks{};
};

/// What the host must know of a fused kernel. A mask has a bit for each stage, the source's first.
struct KernelTraits {
    int team_threads = 0;
    int teams = 0;
    int shared_bytes = 0;
    int min_blocks = 1;  ///< that share a multiprocessor
    bool is_persistent = false;
    bool needs_runs = false;
    std::uint64_t optional = 0;
    std::uint64_t paired = 0;  ///< the stages whose input is
    std::uint64_t wants_shared = 0;
    int wanted_shared_bytes = 0;  ///< by those stages, beyond the teams' scratch memory
};

/// A stage that is switched off has this many zero bytes for its arguments.
inline constexpr std::size_t largest_optional_stage = 256;

/// In the list of a fused kernel, a stage that a launch may switch off. One kernel then serves the
/// lists with the stage and without it.
template <class Stage>
struct Optional : Stage {
    static_assert(sizeof(Stage) <= largest_optional_stage);
};

/// In the list of a fused kernel, a source whose frames belong to tracks.
template <class Source>
struct Tracked : Source {};

}  // namespace twiddle::detail::stages
