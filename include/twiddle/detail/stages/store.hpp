// The sinks that write frames out as a stream.
#pragma once

#include <type_traits>

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Writes `count` values of frame f, from its value `first` on, at the position f * hop. Positions
/// outside the piece are left out. T is float for real frames, and else Value.
template <class T, bool Adds>
struct Output {
    static constexpr bool takes_real_values = std::is_same_v<T, float>;

    /// The values of a frame from `first` up to `last` go to `data[0]` and on.
    struct Part {
        T* data;
        int first;
        int last;
    };

    std::size_t hop;
    int first;
    int count;
    Piece<T> piece{};  ///< of the first track
    TrackPitches pitches{};

    [[nodiscard]] TWIDDLE_INLINE Part part_of(FrameId frame) const {
        const std::int64_t start = static_cast<std::int64_t>(frame.index * hop) - piece.begin;
        const std::int64_t cut = maximum(-start, std::int64_t{0});
        const std::int64_t kept = minimum(piece.end - piece.begin - start, std::int64_t{count});
        if (cut >= kept) {
            return {piece.data, 0, 0};
        }
        return {piece.data + pitches.offset(frame.track) + (start + cut),
                first + static_cast<int>(cut), first + static_cast<int>(kept)};
    }

    TWIDDLE_INLINE static void write(T* target, Value value) {
        if constexpr (takes_real_values) {
            Adds ? add_to(target, value.re) : void(*target = value.re);
        } else {
            Adds ? add_to(target, value) : void(*target = value);
        }
    }

    TWIDDLE_INLINE void store(FrameId frame, int index, Value value) const {
        const Part part = part_of(frame);
        if (index >= part.first && index < part.last) {
            write(part.data + (index - part.first), value);
        }
    }
};

/// Its frames must not overlap: `count` is at most `hop`.
template <class T>
using Store = Output<T, false>;

/// It adds to what is there, so its frames may overlap. The order of the additions is not fixed.
template <class T>
using OverlapAdd = Output<T, true>;

#ifdef __CUDACC__

/// It finds the frame's part once, and not for each point.
template <class T, bool Adds, class Team>
struct Fused<Output<T, Adds>, Team> : FusedForm<Output<T, Adds>, Team> {
    using FusedForm<Output<T, Adds>, Team>::FusedForm;

    __device__ __forceinline__ void store(const Frame& frame,
                                          const typename Team::Points& data) const {
        const auto part = this->stage.part_of(frame);
        const int first = part.first - Team::first();
        const unsigned count = frame.valid ? part.last - part.first : 0;
        T* const mine = opaque(part.data - first);
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            if (static_cast<unsigned>(Team::offset(point) - first) < count) {
                Output<T, Adds>::write(mine + Team::offset(point), data[point]);
            }
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
