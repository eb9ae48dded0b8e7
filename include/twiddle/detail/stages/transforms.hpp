// The transforms of a pipeline. None of them divides by the size.
#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// The spectrum of n real samples is symmetric, so only its first n / 2 + 1 bins are kept. The way
/// back `IsOdd` if n is. A complex transform also takes real values.
template <bool Inverse, bool IsReal, bool IsOdd = false>
struct Transform {
    static constexpr bool is_inverse = Inverse;
    static constexpr bool is_real = IsReal;
    static constexpr bool takes_pairs = IsReal && !Inverse;

    /// The number of samples.
    TWIDDLE_INLINE static constexpr int size(Content before) {
        return IsReal && Inverse ? 2 * before.length - (IsOdd ? 1 : 2) : before.length;
    }
    /// The length of the complex transform that does the work in a fused kernel.
    TWIDDLE_INLINE static constexpr int complex_size(Content before) {
        return IsReal && size(before) % 2 == 0 ? size(before) / 2 : size(before);
    }
    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {takes_pairs ? before.length / 2 + 1 : size(before), IsReal && Inverse};
    }
};

using Fft = Transform<false, false>;
using Ifft = Transform<true, false>;
using Rfft = Transform<false, true>;
/// These ignore the imaginary parts at zero frequency and at half the rate.
using Irfft = Transform<true, true>;
using OddIrfft = Transform<true, true, true>;

/// In the list of a fused kernel, a transform with the passes of a MixedFft. One that is listed by
/// itself must be of a power of two, with the usual points for each thread.
template <class Stage, int... Radices>
struct WithRadices : Stage {};

#ifdef __CUDACC__

/// An inverse transform is a forward one between two conjugations. An even number of real samples
/// is transformed as half as many complex pairs, and an odd number as complex values.
template <class Stage, class Team, class Block>
struct TransformForm : FusedForm<Stage, Team> {
    using Points = typename Team::Points;
    using Transformer = Block;

    static constexpr int size = Stage::size(Team::content);
    static constexpr bool is_halved = Block::size != size;
    static constexpr bool needs_pairs = is_halved && !Stage::is_inverse;
    static constexpr Content output{Stage::after(Team::content).length,
                                    Stage::after(Team::content).is_real,
                                    is_halved && Stage::is_inverse};
    using In =
        typename Team::template With<Content{Team::length, Team::content.is_real, needs_pairs}>;
    using Out = typename Team::template With<output>;
    /// The complex values that are transformed.
    using Inner = typename Team::template With<Content{Block::size, false}>;

    static constexpr bool lays_out = Team::content.is_paired != needs_pairs;
    static constexpr Demand demand{
        .twiddles = Block::twiddle_registers + (is_halved ? 2 * Inner::points : 0),
        .scratch = maximum(maximum(Block::scratch_size, lays_out ? line_scratch<Team>() : 0),
                           Stage::is_real ? Block::size + Team::team_threads : 0),
        .points = Block::points,
        .passes = Block::passes};

    __device__ TransformForm(const Stage& arguments, const Launch& launch)
        : FusedForm<Stage, Team>(arguments, launch), own_(Team::thread()) {
        if constexpr (is_halved) {
            const Value root = unit_root(static_cast<float>(Team::thread()) / size);
            first_root_ = {root.im / 2, -root.re / 2};
        }
    }

    /// Transforms of the list's first size share their twiddles.
    __device__ __forceinline__ void transform(typename Team::Fft& shared, Points& data) {
        if constexpr (lays_out) {
            exchange<Team, In>(data, [](int index, const auto& read) { return read(index); });
        }
        if constexpr (std::is_same_v<Block, typename Team::Fft>) {
            transform_with(shared, data);
        } else {
            transform_with(own_, data);
        }
    }

private:
    using Values = Value[Block::points];

    /// Teams that share half a warp cannot both write forwards and read backwards in distinct
    /// banks.
    static constexpr bool shuffles = Team::is_within_warp && Team::team_threads % 16 != 0 &&
                                     Block::size % Team::team_threads == 0;

    __device__ __forceinline__ void transform_with(Block& fft, Points& data) {
        if constexpr (!Team::Budget::holds_twiddles) {
            fft.rederive_twiddles();
            if constexpr (is_halved) {
                rederive_from(first_root_);
            }
        }
        Values values{};
        if constexpr (Stage::is_real && Stage::is_inverse) {
            take_bins(data, values);
        } else {
#pragma unroll
            for (int point = 0; point < Inner::points; ++point) {
                values[point] = is_halved ? Value{data[In::width * point].re,
                                                  data[In::width * point + In::width - 1].re}
                                          : oriented(data[point]);
            }
        }
        fft.forward(values, Team::scratch());
        if constexpr (needs_pairs && shuffles) {
            give_bins_by_shuffles(values, data);
        } else if constexpr (needs_pairs) {
            give_bins(values, data);
        } else {
#pragma unroll
            for (int point = 0; point < Out::points; ++point) {
                const Value value = oriented(values[point / Out::width]);
                data[point] = is_halved ? Value{2 * (point % 2 == 0 ? value.re : value.im), 0}
                              : output.is_real ? Value{value.re, 0}
                                               : value;
            }
        }
    }

    __device__ static Value oriented(Value value) {
        return Stage::is_inverse ? conjugate(value) : value;
    }

    /// One side of `untangle`, halved, in six operations on the data.
    [[nodiscard]] __device__ __forceinline__ Value untangled(Value low, Value high,
                                                             int point) const {
        constexpr auto steps = root_table<Inner::points + 1, Team::team_threads, size>;
        const Value step = steps.roots[point];
        const Value share{
            mul_add(first_root_.re, step.re, neg_mul_add(first_root_.im, step.im, 0.5F)),
            mul_add(first_root_.re, step.im, first_root_.im * step.re)};
        const Value difference{low.re - high.re, low.im + high.im};
        return {mul_add(share.re, difference.re, neg_mul_add(share.im, difference.im, high.re)),
                mul_add(share.re, difference.im, mul_sub(share.im, difference.re, high.im))};
    }

    /// From the transform of the pairs to the bins of the real samples.
    __device__ __forceinline__ void give_bins(const Values& values, Points& data) const {
        constexpr int half = Block::size;
        Value* const line = Team::scratch();
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < Inner::points; ++point) {
            if (Inner::holds(point)) {
                line[Inner::index(point)] = values[point];
            }
        }
        line[half + Team::thread()] = values[0];
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            const int bin = Out::index_within(point);
            if (Out::offset(point) == half) {
                data[point] = {values[0].re - values[0].im, 0};
            } else {
                const Value low =
                    Inner::all_hold(point) ? values[minimum(point, Block::points - 1)] : line[bin];
                data[point] = untangled(low, line[half - bin], point);
            }
        }
    }

    /// The mirror images of a thread's bins are all with one other thread.
    __device__ __forceinline__ void give_bins_by_shuffles(const Values& values,
                                                          Points& data) const {
        constexpr int points = Inner::points;
        const bool is_first = Team::thread() == 0;
        const int partner = threadIdx.x + (is_first ? 0 : Team::team_threads - 2 * Team::thread());
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const Value ours = values[(points - point) % points];
            const Value theirs = values[points - 1 - point];
            const Value high{__shfl_sync(Team::lanes, is_first ? ours.re : theirs.re, partner),
                             __shfl_sync(Team::lanes, is_first ? ours.im : theirs.im, partner)};
            data[point] = untangled(values[point], high, point);
        }
        data[points] = {values[0].re - values[0].im, 0};
    }

    /// From the bins of real samples to the conjugate of what the inverse transform takes.
    __device__ __forceinline__ void take_bins(const Points& data, Values& values) const {
        constexpr int last = In::length - 1;
        Value* const line = Team::scratch();
        Value bins[In::points];
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < In::points; ++point) {
            const int bin = In::index(point);
            const bool is_end =
                (point == 0 && bin == 0) || (is_halved && point == In::points - 1 && bin == last);
            bins[point] = {data[point].re, is_end ? 0 : -data[point].im};
            if (In::holds(point)) {
                line[bin] = bins[point];
            }
        }
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < Inner::points; ++point) {
            const int bin = Inner::index_within(point);
            if constexpr (is_halved) {
                values[point] = untangled(bins[point], line[last - bin], point);
            } else {
                values[point] = bin <= last ? line[bin] : conjugate(line[size - bin]);
            }
        }
    }

    std::conditional_t<std::is_same_v<Block, typename Team::Fft>, NoFft, Block> own_;
    Value first_root_{};  // -i / 2 times the twiddle of the thread's first bin
};

template <class Stage, class Team>
using UsualTransformForm =
    TransformForm<Stage, Team,
                  BlockFft<Stage::complex_size(Team::content),
                           Stage::complex_size(Team::content) / Team::team_threads>>;

template <bool Inverse, bool IsReal, class Team>
struct Fused<Transform<Inverse, IsReal>, Team>
    : UsualTransformForm<Transform<Inverse, IsReal>, Team> {
    using Base = UsualTransformForm<Transform<Inverse, IsReal>, Team>;
    using Base::Base;
};

template <class Stage, class Team, int... Radices>
using MixedTransformForm =
    TransformForm<Stage, Team,
                  MixedFft<Stage::complex_size(Team::content), Team::team_threads, Radices...>>;

template <class Stage, int... Radices, class Team>
struct Fused<WithRadices<Stage, Radices...>, Team> : MixedTransformForm<Stage, Team, Radices...> {
    using Base = MixedTransformForm<Stage, Team, Radices...>;
    using Base::Base;
};

#endif

}  // namespace twiddle::detail::stages
