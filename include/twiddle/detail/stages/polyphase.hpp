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
        synchronize();
        if (Team::Budget::demand.has_tracks ||
            (start >= source.piece.begin && end <= source.piece.end)) {
            filter_columns<false>(start);
        } else {
            filter_columns<true>(start);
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

    TWIDDLE_INLINE static constexpr int sharing_frames() {
        int frames = 8;
        while (teams / apart % frames != 0) {
            --frames;
        }
        return frames;
    }

    __device__ __forceinline__ static void synchronize() {
        teams == 1 ? Team::synchronize() : __syncthreads();
    }

    /// If it `Checks`, it reads zeros outside the piece.
    template <bool Checks>
    __device__ __forceinline__ void filter_columns(std::int64_t start) const {
        constexpr int frames = sharing_frames();
        constexpr int rounds_in_flight = frames * Taps <= 8 ? 4 : 1;
        const Polyphase& source = this->stage;
        const int thread = teams == 1 ? Team::thread() : threadIdx.x;
#pragma unroll rounds_in_flight
        for (int task = thread; task < teams / frames * size; task += teams * Team::team_threads) {
            const int set = teams == frames ? 0 : task / size;
            const int column = task - set * size;
            const int first = set / apart * apart * frames + set % apart;
            const std::int64_t position = start + first * source.hop + column;
            const std::byte* const top = opaque(source.address_of(position));
            const float* const weights = opaque(source.weights + column);
            float taps[Taps];
#pragma unroll
            for (int tap = 0; tap < Taps; ++tap) {
                taps[tap] = __ldg(weights + tap * size);
            }
            Value sums[frames]{};
#pragma unroll
            for (int row = 0; row < frames + Taps - 1; ++row) {
                const std::int64_t place = position + row * size;
                const Value sample =
                    !Checks || (place >= source.piece.begin && place < source.piece.end)
                        ? Fused<Form, Team>::read_one(source, top, row * size)
                        : Value{0, 0};
#pragma unroll
                for (int frame = 0; frame < frames; ++frame) {
                    if (row >= frame && row - frame < Taps) {
                        const float weight = taps[row - frame];
                        sums[frame] = {mul_add(sample.re, weight, sums[frame].re),
                                       mul_add(sample.im, weight, sums[frame].im)};
                    }
                }
            }
#pragma unroll
            for (int frame = 0; frame < frames; ++frame) {
                Value* const scratch =
                    teams == 1 ? Team::scratch()
                               : shared_values() + (first + frame * apart) * Team::scratch_size;
                if constexpr (Team::content.is_real) {
                    reinterpret_cast<float*>(scratch)[column] = sums[frame].re;
                } else {
                    scratch[column] = sums[frame];
                }
            }
        }
    }

    const Launch& launch_;
};

#endif

}  // namespace twiddle::detail::stages
