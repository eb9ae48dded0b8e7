// A team of threads maps or demaps one symbol of one channel.
//
// The FFT wants bins strided over the threads, and packed bits want neighbours together. So labels
// change hands in the team's shared memory, a byte each. Each step there starts with a barrier.
#pragma once

#include "modem/stages.hpp"
#include "twiddle/detail/block_fft.cuh"

namespace twiddle::modem {

/// A byte for each of four numbers, which is all ones if the number is negative.
__device__ __forceinline__ unsigned sign_bytes(const float* numbers) {
    unsigned signs = 0;
    asm("{ .reg .b32 low, high; prmt.b32 low, %1, %2, 0xFB; prmt.b32 high, %3, %4, 0xFB;"
        "  prmt.b32 %0, low, high, 0x5410; }"
        : "=r"(signs)
        : "r"(__float_as_uint(numbers[0])), "r"(__float_as_uint(numbers[1])),
          "r"(__float_as_uint(numbers[2])), "r"(__float_as_uint(numbers[3])));
    return signs;
}

/// As `decide`, for eight points, with a byte for each label. `weigh(index)` gives one in levels.
template <class Weigh>
__device__ __forceinline__ std::uint64_t decide_eight(const Alphabet& alphabet,
                                                      const Weigh& weigh) {
    constexpr unsigned each_byte = 0x01010101;
    float i[group_labels];
    float q[group_labels];
#pragma unroll
    for (int index = 0; index < group_labels; ++index) {
        const Value levels = weigh(index);
        i[index] = levels.re;
        q[index] = levels.im;
    }
    unsigned low = alphabet.ones * each_byte;
    unsigned high = low;
#pragma unroll 1
    for (int depth = 0;; ++depth) {
        const unsigned i_bits = each_byte * alphabet.i_bit(depth);
        const unsigned q_bits = each_byte * alphabet.q_bit(depth);
        low ^= (sign_bytes(i) & i_bits) ^ (sign_bytes(q) & q_bits);
        high ^= (sign_bytes(i + 4) & i_bits) ^ (sign_bytes(q + 4) & q_bits);
        if (depth + 1 == alphabet.axis_bits) {
            return std::uint64_t{high} << 32 | low;
        }
#pragma unroll
        for (int index = 0; index < group_labels; ++index) {
            i[index] = fold(i[index], alphabet.half_levels(depth));
            q[index] = fold(q[index], alphabet.half_levels(depth));
        }
    }
}

/// The most groups of labels that a symbol of this size touches. Each takes a Value's bytes.
TWIDDLE_INLINE constexpr int label_scratch(int size) {
    return (size + 2 * (group_labels - 1)) / group_labels;
}

/// `Team` has the `points` of each thread, and the team's barrier. The threads need not divide the
/// size: a large prime is transformed by the team of a longer FFT.
template <class Team, int Threads = Team::threads, int Size = Team::size>
class TeamSymbol : Symbol {
    static constexpr int points = Team::points;
    static constexpr int threads = Threads;

public:
    __device__ TeamSymbol(const SymbolStage& stage, std::uint64_t frame, int thread, Value* scratch)
        : Symbol(stage, frame), thread_(thread), scratch_(scratch) {}

    template <int Room>
    __device__ __forceinline__ void map(Value (&data)[Room]) const {
        const SymbolGroups groups = in_groups();
        Team::synchronize();
#pragma unroll
        for (int round = 0; round * threads < label_scratch(Size); ++round) {
            const int group = thread_ + round * threads;
            if (group < groups.count()) {
                words()[group] = groups.load(input<std::uint8_t>(), group);
            }
        }
        const int fixed = fixed_points() + thread_;
        const std::uint8_t* const labels = bytes() + groups.lead();
        const int* const carrier_at = detail::opaque(tables.carrier_at + thread_);
        Team::synchronize();
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const int carrier = holds(point) ? __ldg(carrier_at + point * threads) : 0;
            const unsigned entry = carrier < 0 ? fixed + point * threads : labels[carrier];
            data[point] = constant_value(tables.points + entry);
        }
    }

    /// Without `Equalize` the response is taken as 1.
    template <bool Equalize, int Room>
    __device__ __forceinline__ void demap(const Value (&data)[Room], bool valid) const {
        const SymbolGroups groups = out_groups();
        std::uint8_t* const labels = bytes() + groups.lead();
        const int* const carrier_at = detail::opaque(tables.carrier_at + thread_);
        const Value* const gains =
            detail::opaque(tables.bin_weights +
                           (tables.response_pitch == 0 ? 0 : channel * tables.size) + thread_);
        Team::synchronize();
#pragma unroll
        for (int first = 0; first < points; first += group_labels) {
            int carrier[group_labels];
            const std::uint64_t decided = decide_eight(tables.alphabet, [&](int index) {
                const int point = detail::minimum(first + index, points - 1);
                const int offset = holds(point) ? point * threads : -thread_;
                carrier[index] = holds(first + index) ? __ldg(carrier_at + offset) : -1;
                return data[point] *
                       (Equalize ? constant_value(gains + offset) : tables.flat_weight);
            });
#pragma unroll
            for (int index = 0; index < group_labels; ++index) {
                if (carrier[index] >= 0) {
                    labels[carrier[index]] = static_cast<std::uint8_t>(decided >> (8 * index));
                }
            }
        }
        Team::synchronize();
        if (valid) {
            store_groups(groups);
        }
    }

private:
    [[nodiscard]] __device__ bool holds(int point) const {
        return (point + 1) * threads <= Size ||
               (point < points && thread_ + point * threads < Size);
    }

    /// Where a whole group is an aligned word it takes one store, in a tenth of the instructions.
    __device__ __forceinline__ void store_groups(const SymbolGroups& groups) const {
        std::uint8_t* const first = output<std::uint8_t>() + groups.offset(0);
        const int bits = tables.alphabet.bits;
        const bool aligned =
            groups.lead() == 0 && (reinterpret_cast<std::uintptr_t>(first) & (bits - 1)) == 0;
        int group = thread_;
        const auto store_words = [&]<class Word>(Word* target) {
            for (const int whole = groups.whole_count(); group < whole; group += threads) {
                target[group] = static_cast<Word>(pack_labels(words()[group], sizeof(Word)));
            }
        };
        if (aligned && bits == 2) {
            store_words(reinterpret_cast<std::uint16_t*>(first));
        } else if (aligned && bits == 4) {
            store_words(reinterpret_cast<std::uint32_t*>(first));
        }
        for (; group < groups.count(); group += threads) {
            groups.store(output<std::uint8_t>(), group, words()[group], is_last());
        }
    }

    [[nodiscard]] __device__ std::uint8_t* bytes() const {
        return reinterpret_cast<std::uint8_t*>(scratch_);
    }
    [[nodiscard]] __device__ std::uint64_t* words() const {
        return reinterpret_cast<std::uint64_t*>(scratch_);
    }

    int thread_;
    Value* scratch_;
};

template <class Team>
__device__ TeamSymbol<Team, Team::team_threads, Team::length> team_symbol(const SymbolStage& stage,
                                                                          std::uint64_t frame) {
    return {stage, frame, Team::thread(), Team::scratch()};
}

template <int Points>
__device__ __forceinline__ void conjugate_all(Value (&data)[Points]) {
#pragma unroll
    for (Value& value : data) {
        value.im = -value.im;
    }
}

}  // namespace twiddle::modem
