// The stages that change each value of a frame by itself.
#pragma once

#include <type_traits>

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Multiplies by a table of floats or of complex values, with an entry for each value of a frame.
/// If the table has several rows, the tracks take them in turn, `repeats` tracks to a row.
template <class T>
struct Multiply {
    /// A thread of a fused kernel reads this many entries at once, so that kernel takes each row in
    /// the order of `fused_place`.
    static constexpr int entries_per_load = 16 / sizeof(T);

    const T* table;
    int pitch = 0;
    Divisor rows{};
    Divisor repeats{};

    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {before.length, before.is_real && std::is_same_v<T, float>, before.is_paired};
    }

    [[nodiscard]] TWIDDLE_INLINE const T* row_of(unsigned track) const {
        return table + std::size_t{rows.remainder(repeats.quotient(track))} *
                           static_cast<std::size_t>(pitch);
    }

    /// Real values stay real, even if an entry is not finite.
    [[nodiscard]] TWIDDLE_INLINE static Value product(Value value, T entry, bool is_real) {
        if constexpr (std::is_same_v<T, float>) {
            return {value.re * entry, is_real ? 0 : value.im * entry};
        } else {
            return is_real ? entry * value.re : value * entry;
        }
    }

    /// `width` is 2 if the values are paired, and else 1.
    static constexpr std::size_t fused_place(std::size_t index, std::size_t team_threads,
                                             std::size_t width) {
        const std::size_t point = index / width / team_threads * width + index % width;
        const std::size_t thread = index / width % team_threads;
        return (point / entries_per_load * team_threads + thread) * entries_per_load +
               point % entries_per_load;
    }
};

/// In the list of a fused kernel, a Multiply whose table has several rows.
template <class T>
struct MultiplyByRow : Multiply<T> {};

/// The squared magnitude.
struct Power {
    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return {before.length, true, before.is_paired};
    }

    TWIDDLE_INLINE static Value apply(Value value, int /*index*/) {
        return {squared_magnitude(value), 0};
    }
};

/// Halves the powers at zero frequency and at half the rate. They are the only bins of a real
/// signal with no mirror image, so twice the result is the one-sided spectrum.
struct HalveEnds {
    int size;

    [[nodiscard]] TWIDDLE_INLINE Value apply(Value value, int index) const {
        return {index == 0 || 2 * index == size ? value.re / 2 : value.re, 0};
    }
};

#ifdef __CUDACC__

template <class T, class Team, bool HasRows>
struct MultiplyForm : FusedForm<Multiply<T>, Team> {
    static constexpr Demand demand{
        .tables = HasRows ? 0 : Team::points * static_cast<int>(sizeof(T) / 4),
        .has_rows = HasRows};
    static constexpr Content output = Multiply<T>::after(Team::content);
    static constexpr bool holds_table = !HasRows && Team::Budget::holds_tables;

    __device__ MultiplyForm(const Multiply<T>& arguments, const Launch& launch)
        : FusedForm<Multiply<T>, Team>(arguments, launch) {
        if constexpr (holds_table) {
            read_row(arguments.table);
        }
    }

    __device__ __forceinline__ void apply(Frame& frame, typename Team::Points& data) {
        if constexpr (!holds_table) {
            read_row(HasRows ? this->stage.row_of(frame.track) : this->stage.table);
        }
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            data[point] = Multiply<T>::product(data[point], entries_[point], Team::content.is_real);
        }
    }

private:
    static constexpr int each = Multiply<T>::entries_per_load;

    __device__ __forceinline__ void read_row(const T* row) {
        const float4* const mine = reinterpret_cast<const float4*>(row) + Team::thread();
#pragma unroll
        for (int point = 0; point < Team::points; point += each) {
            const float4 four = __ldca(mine + point / each * Team::team_threads);
            if constexpr (std::is_same_v<T, float>) {
                entries_[point] = four.x;
                entries_[point + 1] = four.y;
                entries_[point + 2] = four.z;
                entries_[point + 3] = four.w;
            } else {
                entries_[point] = {four.x, four.y};
                entries_[point + 1] = {four.z, four.w};
            }
        }
    }

    T entries_[parts_of(Team::points, each) * each];
};

template <class T, class Team>
struct Fused<Multiply<T>, Team> : MultiplyForm<T, Team, false> {
    using MultiplyForm<T, Team, false>::MultiplyForm;
};

template <class T, class Team>
struct Fused<MultiplyByRow<T>, Team> : MultiplyForm<T, Team, true> {
    using MultiplyForm<T, Team, true>::MultiplyForm;
};

/// Only three of a thread's points can be ends: the middle one, if the transform was complex.
template <class Team>
struct Fused<HalveEnds, Team> : FusedForm<HalveEnds, Team> {
    using FusedForm<HalveEnds, Team>::FusedForm;

    __device__ void apply(Frame& /*frame*/, typename Team::Points& data) const {
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            if (point == 0 || point == Team::points - 1 ||
                2 * Team::offset(point) == Team::length) {
                data[point] = this->stage.apply(data[point], Team::index(point));
            }
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
