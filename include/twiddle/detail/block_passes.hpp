// One thread's share of the block FFT: its arithmetic and its index maps, without the barriers.
// It also compiles for the host, where tests run the threads one after another.
#pragma once

#include "twiddle/detail/scalar_math.hpp"

namespace twiddle::detail {

/// Rounded up.
TWIDDLE_INLINE constexpr int log2_of(int number) {
    int bits = 0;
    while ((1 << bits) < number) {
        ++bits;
    }
    return bits;
}

/// Two neighbours in shared memory, which one instruction can write.
struct alignas(2 * sizeof(Complex<float>)) ValuePair {
    Complex<float> first;
    Complex<float> second;
};

/// How many points of a power of two each thread takes, unless a kernel has reason to choose.
TWIDDLE_INLINE constexpr int usual_points(int size) {
    return size >= 512 ? 32 : size >= 128 ? 16 : 8;
}

/// A Stockham FFT of Size points by a team of Size / Points threads. Thread t holds the elements
/// t + p * threads in registers, both before and after, so that memory accesses coalesce. Each pass
/// is a set of DFTs in registers, and between passes the team trades data through shared memory.
///
/// `Interleave` teams may work on neighbouring columns of an array; their scratch elements then
/// alternate too. With `Shifted`, bin k is taken at frequency k + shift.
template <int Size, int Points, int Interleave = 1, bool Shifted = false>
class BlockPasses {
    static_assert(Size == 1 << log2_of(Size) && Points == 1 << log2_of(Points) && Points <= Size);

    static constexpr int size_bits = log2_of(Size);
    static constexpr int point_bits = log2_of(Points);
    /// Free slots after every Points elements, which put the first pass's writes in distinct banks.
    static constexpr int padding = Interleave == 1 ? 2 : Interleave < 16 ? 1 : 0;
    static constexpr int padded_size = Size + padding * Size / Points;

public:
    using Value = Complex<float>;

    static constexpr int size = Size;
    static constexpr int points = Points;
    static constexpr int threads = Size / Points;
    static constexpr int passes = (size_bits + point_bits - 1) / point_bits;
    /// About how many more registers it takes to hold every twiddle. Three passes are narrower than
    /// two, and so each has fewer.
    static constexpr int twiddle_registers = Points * passes / 2;
    /// Scratch elements for `Interleave` teams. Teams that share half a warp get different banks.
    static constexpr int scratch_size = Interleave == 1 && threads < 16
                                            ? padded_size + (16 + threads - padded_size % 16) % 16
                                            : padded_size * Interleave;

    TWIDDLE_INLINE explicit BlockPasses(int thread, float shift = 0) : thread_(thread) {
        set_bases<Shifted ? 0 : 1>(shift);
    }

    [[nodiscard]] TWIDDLE_INLINE int thread() const { return thread_; }

    template <int Pass, int Group = 0>
    TWIDDLE_INLINE void butterflies(Value (&data)[Points]) const {
        constexpr int groups = Points / radix(Pass);
        if constexpr (Pass == 0 && !Shifted) {
            power_of_two_dft<Points>(data, PlainRoots{});
        } else if constexpr (Group < groups) {
            using Roots = ShiftedRoots<float, Group * threads % span(Pass), span(Pass)>;
            power_of_two_dft<radix(Pass), groups>(data + Group, Roots{bases_ + bits_before(Pass)});
            butterflies<Pass, Group + 1>(data);
        }
    }

    /// Writes the results of a pass to where the next one's `gather` expects them.
    template <int Pass>
    TWIDDLE_INLINE void scatter(const Value (&data)[Points], Value* scratch) const {
        if constexpr (Pass == 0 && Interleave == 1) {
            auto* const pairs = reinterpret_cast<ValuePair*>(scratch + slot(thread_ * Points));
            TWIDDLE_UNROLL
            for (int point = 0; point < Points; point += 2) {
                pairs[point / 2] = {data[point], data[point + 1]};
            }
        } else {
            constexpr int done = span(Pass);
            constexpr int groups = Points / radix(Pass);
            static_assert(threads % done == 0);
            Value* const first =
                scratch + slot(thread_ / done * done * radix(Pass) + thread_ % done);
            TWIDDLE_UNROLL
            for (int point = 0; point < Points; ++point) {
                const int group = point % groups;
                const int bin = point / groups;
                first[slot(group * threads * radix(Pass) + bin * done)] = data[point];
            }
        }
    }

    /// It is the same for every pass.
    template <int Pass = 1>
    TWIDDLE_INLINE void gather(Value (&data)[Points], const Value* scratch) const {
        const Value* const first = scratch + slot(thread_);
        TWIDDLE_UNROLL
        for (int point = 0; point < Points; ++point) {
            data[point] = first[slot(point * threads)];
        }
    }

    /// Call it in a loop to keep the compiler from holding every derived twiddle in a register.
    /// They then cost about 44 more instructions a pass and 22 fewer registers.
    TWIDDLE_INLINE void rederive_twiddles() {
        TWIDDLE_UNROLL
        for (int bit = Shifted ? 0 : point_bits; bit < size_bits; ++bit) {
            rederive_from(bases_[bit]);
        }
    }

private:
    /// The first pass, which needs no twiddles, is as wide as can be. The others share the rest.
    TWIDDLE_INLINE static constexpr int bits_before(int pass) {
        const int later_passes = passes > 1 ? passes - 1 : 1;
        return pass == 0 ? 0 : point_bits + (size_bits - point_bits) * (pass - 1) / later_passes;
    }
    /// The length of the transforms that are complete when a pass starts.
    TWIDDLE_INLINE static constexpr int span(int pass) { return 1 << bits_before(pass); }
    TWIDDLE_INLINE static constexpr int radix(int pass) { return span(pass + 1) / span(pass); }

    TWIDDLE_INLINE static constexpr int slot(int index) {
        return (index + index / Points * padding) * Interleave;
    }

    template <int Pass>
    TWIDDLE_INLINE void set_bases(float shift) {
        if constexpr (Pass < passes) {
            const float frequency = static_cast<float>(thread_ % span(Pass)) + shift;
            constexpr int first_bit = bits_before(Pass);
            constexpr int last_bit = bits_before(Pass + 1);
            TWIDDLE_UNROLL
            for (int bit = first_bit; bit < last_bit; ++bit) {
                bases_[bit] = unit_root(frequency * (1 / static_cast<float>(2 << bit)));
            }
            set_bases<Pass + 1>(shift);
        }
    }

    int thread_;
    Value bases_[size_bits]{};  // one twiddle for each doubling of the length; the rest follow
};

}  // namespace twiddle::detail
