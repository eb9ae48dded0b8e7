// The sink that reduces groups of consecutive frames as NumPy does: any values, and a NaN spreads.
#pragma once

#include <cstring>
#include <type_traits>

#include "twiddle/detail/stages/formula.hpp"

namespace twiddle::detail::stages {

enum class Reduction : std::uint8_t { max, min, sum };

template <Reduction How>
TWIDDLE_INLINE float combine(float a, float b) {
    if constexpr (How == Reduction::sum) {
        return a + b;
    } else {
        return extreme<How == Reduction::max>(a, b);
    }
}

/// A key that rises with the number. That of a NaN is the highest, and none is zero.
TWIDDLE_INLINE std::uint32_t order_key(float number) {
    number += 0.0F;  // which makes both zeros one
    std::uint32_t bits = 0;
    memcpy(&bits, &number, sizeof(bits));
    constexpr std::uint32_t sign = 1U << 31;
    constexpr std::uint32_t infinity = 0x7F800000;
    return (bits & ~sign) > infinity ? ~0U : (bits & sign) != 0 ? ~bits : bits | sign;
}

TWIDDLE_INLINE float number_of_key(std::uint32_t key) {
    constexpr std::uint32_t sign = 1U << 31;
    const std::uint32_t bits = (key & sign) != 0 ? key & ~sign : ~key;
    float number = 0;
    memcpy(&number, &bits, sizeof(bits));
    return number;
}

/// What has been gathered of one number: a double for a sum, and else an order key. It starts as
/// zero bytes.
union Total {
    Count key;
    double sum;
};

/// Group g has `every` frames from `first_frame` + g * every on, and its row starts g * hop values
/// into its track. T is float for real frames, and else Value, which can only be summed.
///
/// If it `gathers_whole` groups, it writes each to `results`. The list's granule must then be
/// `every`. Otherwise parts of groups are added to `totals`, which `FinishTotals` reads.
template <class T>
struct Accumulate {
    static constexpr bool takes_real_values = std::is_same_v<T, float>;
    static constexpr int parts = takes_real_values ? 1 : 2;

    Reduction how = Reduction::sum;
    bool gathers_whole = false;
    Divisor every{};
    std::uint64_t first_frame = 0;
    std::size_t hop = 0;
    TrackPitches pitches{};
    float scale = 1;  ///< for the results
    float* results = nullptr;
    Total* totals = nullptr;

    [[nodiscard]] TWIDDLE_INLINE std::size_t row_of(FrameId frame) const {
        return pitches.offset(frame.track) +
               every.quotient(static_cast<unsigned>(frame.index - first_frame)) * hop;
    }

    /// `number` counts floats from the start of the row.
    template <Reduction How>
    TWIDDLE_INLINE void publish(std::size_t row, int number, float value) const {
        const std::size_t place = row * parts + static_cast<std::size_t>(number);
        if (gathers_whole) {
            results[place] = value * scale;
        } else if constexpr (How == Reduction::sum) {
            add_to(&totals[place].sum, static_cast<double>(value));
        } else {
            raise_to(&totals[place].key, Count{order_key(How == Reduction::max ? value : -value)});
        }
    }
};

/// Calls `visit.template operator()<How>()`.
template <class Visit>
TWIDDLE_INLINE auto visit_reduction(Reduction how, const Visit& visit) {
    return how == Reduction::max   ? visit.template operator()<Reduction::max>()
           : how == Reduction::min ? visit.template operator()<Reduction::min>()
                                   : visit.template operator()<Reduction::sum>();
}

/// Turns the totals of so many groups of each track into results. All counts are of floats.
struct FinishTotals {
    Reduction how;
    double scale;
    const Total* totals;
    std::size_t track_pitch;  ///< of the totals, whose rows are packed
    std::size_t tracks;
    std::size_t groups;
    std::size_t length;
    float* results;
    std::size_t hop;
    TrackPitches pitches;

    TWIDDLE_INLINE void operator()(std::size_t track, std::size_t group, std::size_t index) const {
        const Total& total = totals[track * track_pitch + group * length + index];
        const float number = how == Reduction::sum
                                 ? static_cast<float>(total.sum * scale)
                                 : number_of_key(static_cast<std::uint32_t>(total.key));
        results[pitches.offset(static_cast<unsigned>(track)) + group * hop + index] =
            how == Reduction::min ? 0 - number : number;
    }

    TWIDDLE_INLINE void operator()(std::size_t element) const {
        (*this)(element / length / groups, element / length % groups, element % length);
    }
};

/// In the list of a fused kernel, an Accumulate of one kind.
template <class T, Reduction How, bool GathersWhole>
struct AccumulateBy : Accumulate<T> {};

#ifdef __CUDACC__

/// A team takes consecutive frames, and its registers hold the totals of one group at a time.
template <class T, Reduction How, bool GathersWhole, class Team>
struct Fused<AccumulateBy<T, How, GathersWhole>, Team> : FusedForm<Accumulate<T>, Team> {
    static constexpr int parts = Accumulate<T>::parts;
    static constexpr int bookkeeping = 12;
    static constexpr Demand demand{.accumulators = Team::registers + bookkeeping,
                                   .needs_runs = true};

    __device__ Fused(const Accumulate<T>& arguments, const Launch& launch)
        : FusedForm<Accumulate<T>, Team>(arguments, launch) {
        clear();
    }

    __device__ __forceinline__ void store(const Frame& frame, const typename Team::Points& data) {
        if (!frame.valid) {
            return;
        }
#pragma unroll
        for (int number = 0; number < Team::registers; ++number) {
            const Value& value = data[number / parts];
            totals_[number] =
                combine<How>(totals_[number], number % parts == 0 ? value.re : value.im);
        }
        const Accumulate<T>& sink = this->stage;
        const auto next = static_cast<unsigned>(frame.index + 1 - sink.first_frame);
        if (sink.every.remainder(next) == 0 || frame.ends_run) {
            publish(sink.row_of(frame));
        }
    }

private:
    __device__ __forceinline__ void clear() {
#pragma unroll
        for (float& total : totals_) {
            total = How == Reduction::sum ? 0 : How == Reduction::max ? -INFINITY : INFINITY;
        }
    }

    __device__ __forceinline__ void publish(std::size_t row) {
        Accumulate<T> sink = this->stage;
        sink.gathers_whole = GathersWhole;
        const std::size_t first = (row + Team::first()) * parts;
        if constexpr (GathersWhole) {
            sink.results = opaque(sink.results + first);
        } else {
            sink.totals = opaque(sink.totals + first);
        }
#pragma unroll
        for (int number = 0; number < Team::registers; ++number) {
            if (Team::holds(number / parts)) {
                sink.template publish<How>(0, Team::offset(number / parts) * parts + number % parts,
                                           totals_[number]);
            }
        }
        clear();
    }

    float totals_[Team::registers];
};

#endif

}  // namespace twiddle::detail::stages
