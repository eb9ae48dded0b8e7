// The stages that pad, crop or fold a frame.
#pragma once

#include "twiddle/detail/stages/stage.hpp"

#ifdef __CUDACC__
#include "twiddle/detail/stages/fused.cuh"
#endif

namespace twiddle::detail::stages {

/// Appends zeros to `from` values.
struct Pad {
    int from;
    int size;

    [[nodiscard]] TWIDDLE_INLINE constexpr Content after(Content before) const {
        return {size, before.is_real};
    }
    /// Whether each value stays with its thread, in a team that takes so many in each round.
    [[nodiscard]] TWIDDLE_INLINE static constexpr bool stays(int /*round*/) { return true; }

    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value gather(int index, const Read& read) const {
        return index < from ? read(index) : Value{0, 0};
    }
};

struct Crop {
    int start;
    int size;

    [[nodiscard]] TWIDDLE_INLINE constexpr Content after(Content before) const {
        return {size, before.is_real};
    }
    [[nodiscard]] TWIDDLE_INLINE constexpr bool stays(int round) const {
        return start % round == 0;
    }

    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value gather(int index, const Read& read) const {
        return read(start + index);
    }
};

/// Adds up so many blocks of `size` values.
struct Fold {
    /// Sums of this many blocks are added up in double.
    static constexpr int float_sum_blocks = 64;

    int blocks;
    int size;

    [[nodiscard]] TWIDDLE_INLINE constexpr Content after(Content before) const {
        return {size, before.is_real};
    }
    [[nodiscard]] TWIDDLE_INLINE constexpr bool stays(int round) const {
        return size % round == 0 && blocks <= float_sum_blocks;
    }

    template <class Read>
    [[nodiscard]] TWIDDLE_INLINE Value gather(int index, const Read& read) const {
        const auto sum_from = [&](int first) {
            Value sum = read(first * size + index);
#ifdef __CUDACC_RTC__  // Only a kernel that is compiled at run time knows the count.
#pragma unroll
#endif
            for (int block = 1; block < minimum(blocks - first, float_sum_blocks); ++block) {
                sum = sum + read((first + block) * size + index);
            }
            return sum;
        };
        if (blocks <= float_sum_blocks) {
            return sum_from(0);
        }
        Complex<double> total{0, 0};
        for (int first = 0; first < blocks; first += float_sum_blocks) {
            const Value sum = sum_from(first);
            total = total + Complex<double>{sum.re, sum.im};
        }
        return {static_cast<float>(total.re), static_cast<float>(total.im)};
    }
};

/// In the list of a fused kernel, a stage whose first two members are constants.
template <class Stage, int First, int Second>
struct Sized : Stage {};

#ifdef __CUDACC__

/// Values that stay with their threads are only given other registers.
template <class Stage, int First, int Second, class Team>
struct Fused<Sized<Stage, First, Second>, Team> : FusedForm<Stage, Team> {
    using FusedForm<Stage, Team>::FusedForm;
    using Points = typename Team::Points;

    static constexpr bool stays = Stage{First, Second}.stays(Team::round);
    static constexpr Content plain = Stage{First, Second}.after(Team::content);
    static constexpr Content output =
        stays ? Content{plain.length, plain.is_real, Team::content.is_paired}
              : Team::laid_out(plain);
    using Out = typename Team::template With<output>;

    static constexpr Demand demand{.scratch = stays ? 0 : line_scratch<Team>()};

    __device__ __forceinline__ void apply(Frame& /*frame*/, Points& data) const {
        constexpr Stage sized{First, Second};
        if constexpr (stays) {
            move_in_registers(sized, data);
        } else {
            exchange<Team, Out>(data, [&](int index, const auto& read) {
                const Value value = sized.gather(index, read);
                return Value{value.re, output.is_real ? 0 : value.im};
            });
        }
    }

private:
    /// Each thread does what the first would, so every index is a constant.
    __device__ __forceinline__ static void move_in_registers(const Stage& sized, Points& data) {
#pragma unroll
        for (int point = 0; point < Out::points; ++point) {
            const Value value = sized.gather(Out::offset(point), [&](int index) {
                const int source = index / Team::round * Team::width + index % Team::width;
                return source < Team::points && Team::holds(source) ? data[source] : Value{0, 0};
            });
            data[point] = {value.re, output.is_real ? 0 : value.im};
        }
    }
};

#endif

}  // namespace twiddle::detail::stages
