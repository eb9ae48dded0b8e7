// One thread's share of the block FFT of any size with small factors. Like BlockPasses, which is
// tuned for powers of two, it has no barriers and also compiles for the host.
#pragma once

#include "twiddle/detail/block_passes.hpp"

namespace twiddle::detail {

/// The least pitch of at least `size` elements with which each team's run of neighbouring elements
/// carries on in the banks where the team before it stopped.
TWIDDLE_INLINE constexpr int conflict_free_pitch(int size, int threads, int banks = 16) {
    return size + ((threads - size) % banks + banks) % banks;
}

/// A Stockham FFT of Size points by a team of Threads, with a pass for each radix. In a pass,
/// thread t takes the butterflies t, t + Threads and so on, and some threads may sit out the last
/// round.
///
/// Thread t holds the elements t + p * Threads before and after. So in the first and the last pass
/// no thread may sit out, unless its radix is 1: such a pass only moves the data.
template <int Size, int Threads, int... Radices>
class MixedPasses {
public:
    using Value = Complex<float>;

    static constexpr int size = Size;
    static constexpr int threads = Threads;
    static constexpr int passes = sizeof...(Radices);

private:
    struct Pass {
        int radix;
        int span;   ///< the length of the transforms that are complete when it starts
        int count;  ///< of butterflies
        int rounds;
        int first_base;  ///< its place among the thread's stored twiddles

        [[nodiscard]] TWIDDLE_INLINE constexpr bool is_last() const { return span == count; }
        /// It stores the twiddles to the powers 1, 2, 4 and so on. The rest are their products.
        [[nodiscard]] TWIDDLE_INLINE constexpr int bits() const {
            return span == 1 ? 0 : log2_of(radix);
        }
        /// Rounds share their twiddles if those are equal, or differ by constants.
        [[nodiscard]] TWIDDLE_INLINE constexpr int sets() const {
            return Threads % span == 0 || is_last() ? 1 : rounds;
        }
        /// A thread writes two results at once where that puts the writes in distinct banks.
        [[nodiscard]] TWIDDLE_INLINE constexpr bool writes_pairs() const {
            return span == 1 && radix % 4 == 2 && Threads % 2 == 0;
        }
        /// Where in scratch memory it puts a result. The gaps are also for the sake of the banks.
        [[nodiscard]] TWIDDLE_INLINE constexpr int slot(int index) const {
            const int block = span * radix;
            const int pitch = span != 1        ? conflict_free_pitch(block, span)
                              : writes_pairs() ? block
                                               : block | 1;
            return index + index / block * (pitch - block);
        }
    };

    struct Schedule {
        Pass pass[passes]{};
        int points = 0;
        int bases = 0;
        int twiddles = 0;
        int scratch = 0;

        TWIDDLE_INLINE constexpr Schedule() {
            const int radices[] = {Radices...};
            for (int index = 0, span = 1; index < passes; span *= radices[index++]) {
                const int count = Size / radices[index];
                const Pass now{radices[index], span, count, parts_of(count, Threads), bases};
                pass[index] = now;
                points = maximum(points, now.rounds * now.radix);
                bases += now.sets() * now.bits();
                twiddles +=
                    span == 1 ? 0 : (now.radix - 1) * (Threads % span == 0 ? 1 : now.rounds);
                scratch = maximum(scratch, index + 1 < passes ? now.slot(Size - 1) + 1 : 0);
            }
        }
    };

public:
    /// The registers' worth of values that a thread needs, which may be more than its elements.
    static constexpr int points = Schedule{}.points;
    static constexpr int twiddle_registers = 2 * (Schedule{}.twiddles - Schedule{}.bases);
    static constexpr int scratch_size = conflict_free_pitch(Schedule{}.scratch, Threads);

    TWIDDLE_INLINE explicit MixedPasses(int thread) : thread_(thread) { set_bases<0>(); }

    [[nodiscard]] TWIDDLE_INLINE int thread() const { return thread_; }

    template <int Index>
    TWIDDLE_INLINE void butterflies(Value (&data)[points]) const {
        constexpr Pass pass = Schedule{}.pass[Index];
        TWIDDLE_UNROLL
        for (int round = 0; round < pass.rounds; ++round) {
            Value legs[pass.radix];
            TWIDDLE_UNROLL
            for (int leg = 0; leg < pass.radix; ++leg) {
                legs[leg] = data[round + leg * pass.rounds];
            }
            if constexpr (pass.bits() != 0) {
                apply_twiddles<Index>(legs, round);
            }
            dft<pass.radix>(legs);
            TWIDDLE_UNROLL
            for (int leg = 0; leg < pass.radix; ++leg) {
                data[round + leg * pass.rounds] = legs[leg];
            }
        }
    }

    /// Writes the results of a pass to where the next one's `gather` expects them.
    template <int Index>
    TWIDDLE_INLINE void scatter(const Value (&data)[points], Value* scratch) const {
        constexpr Pass pass = Schedule{}.pass[Index];
        constexpr int block_pitch = pass.slot(pass.span * pass.radix);
        TWIDDLE_UNROLL
        for (int round = 0; round < pass.rounds; ++round) {
            const int step = round * Threads;
            // Whole blocks are taken out of the thread's part, so that they become constants.
            const int rest = thread_ + step % pass.span;
            Value* const first = scratch + rest / pass.span * block_pitch + rest % pass.span +
                                 step / pass.span * block_pitch;
            if (step + Threads <= pass.count || thread_ + step < pass.count) {
                TWIDDLE_UNROLL
                for (int leg = 0; leg < pass.radix; leg += pass.writes_pairs() ? 2 : 1) {
                    const Value* const value = data + round + leg * pass.rounds;
                    if constexpr (pass.writes_pairs()) {
                        *reinterpret_cast<ValuePair*>(first + leg) = {*value, value[pass.rounds]};
                    } else {
                        first[leg * pass.span] = *value;
                    }
                }
            }
        }
    }

    /// A thread that sits out a round repeats its last butterfly, and drops the results.
    template <int Index>
    TWIDDLE_INLINE void gather(Value (&data)[points], const Value* scratch) const {
        constexpr Pass pass = Schedule{}.pass[Index];
        constexpr Pass before = Schedule{}.pass[Index - 1];
        TWIDDLE_UNROLL
        for (int round = 0; round < pass.rounds; ++round) {
            const int step = round * Threads;
            const int whole = step / pass.span * pass.span;
            const int rest = step + Threads <= pass.count
                                 ? thread_ + step - whole
                                 : minimum(thread_ + step, pass.count - 1) - whole;
            const Value* const first = scratch + before.slot(rest) + before.slot(whole);
            TWIDDLE_UNROLL
            for (int leg = 0; leg < pass.radix; ++leg) {
                data[round + leg * pass.rounds] = first[before.slot(leg * pass.count)];
            }
        }
    }

    /// As for BlockPasses.
    TWIDDLE_INLINE void rederive_twiddles() {
        TWIDDLE_UNROLL
        for (int base = 0; base < stored_bases; ++base) {
            rederive_from(bases_[base]);
        }
    }

private:
    static_assert((Radices * ...) == Size);
    static constexpr int stored_bases = Schedule{}.bases;

    template <int Index>
    TWIDDLE_INLINE void set_bases() {
        if constexpr (Index < passes) {
            constexpr Pass pass = Schedule{}.pass[Index];
            constexpr int block = pass.span * pass.radix;
            constexpr int sets = pass.sets();
            constexpr int bits = pass.bits();
            TWIDDLE_UNROLL
            for (int set = 0; set < sets; ++set) {
                TWIDDLE_UNROLL
                for (int bit = 0; bit < bits; ++bit) {
                    // Within half a turn of zero, where a float holds the angle best.
                    const int turn = (thread_ + set * Threads) % pass.span << bit;
                    bases_[pass.first_base + set * bits + bit] = unit_root(
                        static_cast<float>(2 * turn > block ? turn - block : turn) / block);
                }
            }
            set_bases<Index + 1>();
        }
    }

    template <int Index>
    TWIDDLE_INLINE void apply_twiddles(Value* legs, int round) const {
        constexpr Pass pass = Schedule{}.pass[Index];
        constexpr bool turns = pass.is_last() && pass.rounds > 1;
        constexpr auto steps = root_table < turns ? (pass.rounds - 1) * (pass.radix - 1) + 1 : 1,
                       Threads, Size > ;
        constexpr int bits = pass.bits();
        const Value* const bases = bases_ + pass.first_base + round % pass.sets() * bits;
        Value powers[pass.radix];
        TWIDDLE_UNROLL
        for (int bit = 0; bit < bits; ++bit) {
            powers[1 << bit] = bases[bit];
        }
        TWIDDLE_UNROLL
        for (int leg = 1; leg < pass.radix; ++leg) {
            if (const int rest = leg & (leg - 1); rest != 0) {
                powers[leg] = powers[rest] * powers[leg - rest];
            }
            legs[leg] = legs[leg] * (turns && round != 0 ? powers[leg] * steps.roots[round * leg]
                                                         : powers[leg]);
        }
    }

    int thread_;
    Value bases_[maximum(stored_bases, 1)]{};
};

}  // namespace twiddle::detail
