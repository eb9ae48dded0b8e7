// One row of a launch, which is one symbol of one channel, as a team of threads sees it.
//
// The FFT wants bins strided over the threads, and packed bits want neighbours together. So labels
// change hands in the team's shared memory, a byte each. Each step there starts with a barrier.
#pragma once

#include "modem/gpu/kernels.hpp"
#include "twiddle/detail/block_fft.cuh"

namespace twiddle::modem {

/// An entry of a table that no kernel writes.
__device__ __forceinline__ Value constant_value(const Value* address) {
    const float2 value = __ldg(reinterpret_cast<const float2*>(address));
    return {value.x, value.y};
}

class Row {
public:
    __device__ Row(const Launch& launch, std::size_t row)
        : tables(launch.tables),
          batch(launch.batch),
          channel(static_cast<unsigned>(row) % batch.channels),
          symbol(launch.first_symbol + static_cast<unsigned>(row) / batch.channels) {}

    [[nodiscard]] __device__ const Value* weights() const {
        return tables.weights + channel * tables.response_pitch;
    }

    [[nodiscard]] __device__ const Value* bin_weights() const {
        return tables.bin_weights + (tables.response_pitch == 0 ? 0 : channel * tables.size);
    }

    __device__ void store_labels(const SymbolGroups& groups, int group,
                                 std::uint64_t labels) const {
        groups.store(batch.output<std::uint8_t>(channel), group, labels,
                     symbol + 1 == batch.symbols);
    }

    /// How many values a symbol has, for the jobs that give points or soft bits.
    [[nodiscard]] __device__ int value_count() const {
        return tables.carriers * (batch.job == Job::soft ? tables.alphabet.bits : 1);
    }

    /// Writes one of them. `read(slot)` gives the FFT's output.
    template <class Read>
    __device__ void store_value(int index, const Read& read) const {
        const std::size_t place = std::size_t{symbol} * value_count() + index;
        if (batch.job == Job::points) {
            batch.output<Value>(channel)[place] =
                read(index) * constant_value(weights() + index) * tables.alphabet.unit;
            return;
        }
        const int bits = tables.alphabet.bits;
        const int slot = bits == 6 ? index / 6 : index >> (__ffs(bits) - 1);
        batch.output<float>(channel)[place] = soft_bit(
            tables.alphabet, read(slot) * constant_value(weights() + slot), index - slot * bits,
            __ldg(tables.strengths + channel * tables.response_pitch + slot),
            batch.inverse_variance);
    }

    const Tables& tables;
    const Batch& batch;
    unsigned channel;
    unsigned symbol;
};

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

template <class Fft>
class TeamRow : public Row {
    static constexpr int points = Fft::points;
    static constexpr int threads = Fft::threads;

public:
    __device__ TeamRow(const Launch& launch, std::size_t row, int thread, Value* scratch)
        : Row(launch, row), thread_(thread), scratch_(scratch) {}

    __device__ __forceinline__ void map(Value (&data)[points]) const {
        const SymbolGroups groups = batch.in_groups(tables, symbol);
        Fft::synchronize();
#pragma unroll
        for (int round = 0; round <= points / group_labels; ++round) {
            const int group = thread_ + round * threads;
            if (group < groups.count()) {
                words()[group] = groups.load(batch.input<std::uint8_t>(channel), group);
            }
        }
        const int fixed = batch.fixed_points(tables, symbol) + thread_;
        const std::uint8_t* const labels = bytes() + groups.lead();
        const int* const slots = detail::opaque(tables.slots + thread_);
        Fft::synchronize();
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const int slot = __ldg(slots + point * threads);
            const unsigned entry = slot < 0 ? fixed + point * threads : labels[slot];
            data[point] = constant_value(tables.points + entry);
        }
    }

    /// Takes the conjugates of the samples.
    __device__ __forceinline__ void emit(const Value (&data)[points]) const {
        const Place place = batch.place(tables, symbol);
        auto* const body = detail::opaque(batch.output<float2>(channel) + place.body + thread_);
        const int first_repeated = Fft::size - place.prefix - thread_;
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const float2 sample = make_float2(data[point].re, -data[point].im);
            __stcs(body + point * threads, sample);
            if (point * threads >= first_repeated) {
                __stcs(body + point * threads - Fft::size, sample);
            }
        }
    }

    __device__ __forceinline__ void strip(Value (&data)[points]) const {
        const auto* const body = detail::opaque(batch.input<float2>(channel) +
                                                batch.place(tables, symbol).body + thread_);
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const float2 sample = __ldcs(body + point * threads);
            data[point] = {sample.x, sample.y};
        }
    }

    /// Without `Equalize` the response is taken as 1.
    template <bool Equalize>
    __device__ __forceinline__ void demap(const Value (&data)[points], bool valid) const {
        const SymbolGroups groups = batch.out_groups(tables, symbol);
        std::uint8_t* const labels = bytes() + groups.lead();
        const int* const slots = detail::opaque(tables.slots + thread_);
        const Value* const gains = detail::opaque(bin_weights() + thread_);
        Fft::synchronize();
#pragma unroll
        for (int first = 0; first < points; first += group_labels) {
            int slot[group_labels];
            const std::uint64_t decided = decide_eight(tables.alphabet, [&](int index) {
                const int offset = (first + index) * threads;
                slot[index] = __ldg(slots + offset);
                return data[first + index] *
                       (Equalize ? constant_value(gains + offset) : tables.flat_weight);
            });
#pragma unroll
            for (int index = 0; index < group_labels; ++index) {
                if (slot[index] >= 0) {
                    labels[slot[index]] = static_cast<std::uint8_t>(decided >> (8 * index));
                }
            }
        }
        Fft::synchronize();
        if (valid) {
            store_groups(groups);
        }
    }

    __device__ __forceinline__ void store_values(const Value (&data)[points], bool valid) const {
        Fft::synchronize();
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const int slot = __ldg(tables.slots + thread_ + point * threads);
            if (slot >= 0) {
                scratch_[slot] = data[point];
            }
        }
        Fft::synchronize();
        for (int index = thread_; valid && index < value_count(); index += threads) {
            store_value(index, [&](int slot) { return scratch_[slot]; });
        }
    }

private:
    /// Where a whole group is an aligned word it takes one store, in a tenth of the instructions.
    __device__ __forceinline__ void store_groups(const SymbolGroups& groups) const {
        std::uint8_t* const first = batch.output<std::uint8_t>(channel) + groups.offset(0);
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
            store_labels(groups, group, words()[group]);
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

template <int Points>
__device__ __forceinline__ void conjugate_all(Value (&data)[Points]) {
#pragma unroll
    for (Value& value : data) {
        value.im = -value.im;
    }
}

template <class Stages>
FusedKernel<typename Stages::Arguments> describe_kernel() {
    return {detail::prepare_row_kernel<Stages>, detail::launch_row_kernel<Stages>,
            Stages::Layout::shared_bytes};
}

}  // namespace twiddle::modem
