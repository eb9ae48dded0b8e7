// Convert, window, FFT, power and reduce, as stages around the block FFT.
//
// The grid is persistent. A thread meets the same bins in every frame, so it keeps their max, sum
// and min in registers. At the end the teams of a block combine theirs in shared memory, and the
// block makes one atomic update for each bin. Nothing else is written.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/gpu/dispatch.hpp"
#include "spectrum/gpu/fused.hpp"
#include "twiddle/detail/block_fft.cuh"

namespace twiddle::gpu {

using detail::Complex;

/// The signed 16 bits in one half of a word. The direct conversion runs at an eighth of the rate of
/// arithmetic, and these two instructions in its place save a tenth of a kernel's time.
template <int Half, bool ByAdding>
__device__ __forceinline__ float widen(unsigned word) {
    if constexpr (ByAdding) {
        // An integer added to the bits of 1.5 x 2^23 counts in ones.
        constexpr float origin = 0x1.8p23F;
        const int bits = __dp2a_lo(static_cast<int>(word), 1 << 8 * Half, __float_as_int(origin));
        return __int_as_float(bits) - origin;
    } else {
        int whole = 0;  // Written as a cast, it would become the direct conversion again.
        asm("prmt.b32 %0, %1, 0, %2;" : "=r"(whole) : "r"(word), "n"(Half == 0 ? 0x9910 : 0xBB32));
        return static_cast<float>(whole);
    }
}

/// One stored sample, as one load fetches it.
template <class Stored, bool IsComplex>
struct RawSample {
    static constexpr int bytes = sizeof(Stored) * (IsComplex ? 2 : 1);
    using Word = std::conditional_t<bytes == 8, uint2,
                                    std::conditional_t<bytes == 4, unsigned, std::uint16_t>>;

    /// In the stored unit; the window divides by the full scale.
    template <bool ByAdding = false>
    __device__ static Complex<float> decode(Word word, bool unsigned_bytes) {
        if constexpr (bytes == 8) {
            return {__uint_as_float(word.x), __uint_as_float(word.y)};
        } else if constexpr (std::is_same_v<Stored, float>) {
            return {__uint_as_float(word), 0};
        } else if constexpr (std::is_same_v<Stored, std::int16_t>) {
            return {widen<0, ByAdding>(word), IsComplex ? widen<1, ByAdding>(word) : 0};
        } else {
            // A byte placed in the mantissa of 2^15 counts in ones, which spares a conversion.
            constexpr unsigned two_to_15 = 0x47000000;
            const unsigned pair = word ^ (unsigned_bytes ? 0 : 0x8080U);
            const float zero = unsigned_bytes ? 32768 + 127.5F : 32768 + 128;
            return {__uint_as_float(__byte_perm(pair, two_to_15, 0x7404)) - zero,
                    __uint_as_float(__byte_perm(pair, two_to_15, 0x7414)) - zero};
        }
    }
};

/// A team starts a frame on its way into the L2 cache.
template <class Layout, class Word>
__device__ __forceinline__ void prefetch_frame(const Word* first) {
    constexpr int line = 128 / sizeof(Word);
#pragma unroll
    for (int start = 0; start < Layout::size; start += line * Layout::team_threads) {
        const int index = min(start + line * Layout::thread(), Layout::size - 1);
        asm volatile("prefetch.global.L2 [%0];" ::"l"(first + index));
    }
}

/// Spends a thread's registers, in order of gain: on the next frame, the twiddles, the window.
/// On an H100, few warps that never wait for memory beat many that do.
template <class Layout, int SampleWords, int Accumulators>
struct RegisterBudget {
    static constexpr int overhead = 16 + 10 * (Layout::Fft::passes - 1);
    static constexpr int essential = overhead + 2 * Layout::points + Accumulators;

    /// A block of 256 threads that is alone on a multiprocessor leaves it idle at each barrier.
    static constexpr bool needs_company = Layout::block_threads == 256 && Accumulators <= 32;
    static constexpr int resident_threads = Layout::points == 32 ? (needs_company ? 512 : 256)
                                            : Accumulators > 24  ? 384
                                                                 : 512;
    static constexpr int min_blocks = std::max(1, resident_threads / Layout::block_threads);
    static constexpr int spare = 65536 / (Layout::block_threads * min_blocks) - essential;

    static constexpr bool holds_next_frame = spare >= SampleWords * Layout::points;
    static constexpr int after_frame =
        spare - (holds_next_frame ? SampleWords * Layout::points : 0);
    static constexpr int twiddles = Layout::points * (Layout::Fft::passes - 1);
    static constexpr bool holds_twiddles = after_frame >= twiddles;
    static constexpr bool holds_window =
        after_frame - (holds_twiddles ? twiddles : 0) >= Layout::points;
};

template <class RowLayout, class Stored, bool IsComplex, bool AllTraces>
class SpectrumStages : public detail::PlainStages<RowLayout> {
    using Sample = RawSample<Stored, IsComplex>;
    using Word = typename Sample::Word;
    static constexpr int points = RowLayout::points;
    /// The spectrum of real samples is symmetric, and the compiler drops the work for its top half.
    static constexpr int kept = IsComplex ? points : points / 2 + 1;
    static constexpr int bins = IsComplex ? RowLayout::size : RowLayout::size / 2 + 1;
    using Budget = RegisterBudget<RowLayout, (Sample::bytes + 3) / 4, (AllTraces ? 3 : 1) * kept>;
    /// On an H100 it is 1 to 3% faster in the shortest kernels, and as much slower in the rest.
    static constexpr bool by_adding = !AllTraces && RowLayout::Fft::passes == 2;

public:
    using Arguments = FusedArguments;
    using Layout = RowLayout;
    static constexpr int min_blocks = Budget::min_blocks;
    static constexpr bool hoist_twiddles = Budget::holds_twiddles;

    __device__ explicit SpectrumStages(const Arguments& arguments) : arguments_(arguments) {
        if constexpr (Budget::holds_window) {
            read_window();
        }
#pragma unroll
        for (int point = 0; point < kept; ++point) {
            max_[point] = 0;
            sum_[point] = 0;
            min_[point] = INFINITY;
        }
    }

    __device__ void fetch(std::size_t frame) {
        if constexpr (Budget::holds_next_frame) {
            read_frame(frame);
        } else {
            prefetch_frame<Layout>(first_sample(frame));
        }
    }

    __device__ void load(std::size_t frame, Complex<float> (&data)[points]) {
        if constexpr (!Budget::holds_next_frame) {
            read_frame(frame);
        }
        if constexpr (!Budget::holds_window) {
            read_window();
        }
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const Complex<float> sample =
                Sample::template decode<by_adding>(raw_[point], arguments_.unsigned_bytes);
            data[point] = {sample.re * window_[point], IsComplex ? sample.im * window_[point] : 0};
        }
    }

    __device__ void store(std::size_t /*frame*/, const Complex<float> (&data)[points], bool valid) {
        if constexpr (std::is_floating_point_v<Stored>) {
            // A NaN or an infinity reaches every bin, so the threads agree without a vote.
            const bool finite = isfinite(data[0].re + data[0].im);
            skipped_ += valid && !finite ? 1 : 0;
            valid = valid && finite;
        }
        if (valid) {
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                const float power = detail::squared_magnitude(data[point]);
                max_[point] = fmaxf(max_[point], power);
                if constexpr (AllTraces) {
                    sum_[point] += power;
                    min_[point] = fminf(min_[point], power);
                }
            }
        }
    }

    __device__ void finish() {
        const DeviceTotals& totals = arguments_.totals;
        publish<float>(
            max_, [](float a, float b) { return fmaxf(a, b); },
            [&](int bin, float value) { atomicMax(totals.max + bin, __float_as_uint(value)); });
        if constexpr (AllTraces) {
            publish<double>(
                sum_, [](double a, double b) { return a + b; },
                [&](int bin, double value) { atomicAdd(totals.sum + bin, value); });
            publish<float>(
                min_, [](float a, float b) { return fminf(a, b); },
                [&](int bin, float value) { atomicMin(totals.min + bin, __float_as_uint(value)); });
        }
        if (skipped_ != 0 && Layout::thread() == 0) {
            atomicAdd(totals.skipped_frames, static_cast<unsigned long long>(skipped_));
        }
    }

private:
    [[nodiscard]] __device__ const Word* first_sample(std::size_t frame) const {
        return reinterpret_cast<const Word*>(arguments_.samples) + frame * arguments_.hop;
    }

    __device__ void read_frame(std::size_t frame) {
        const Word* const mine = detail::opaque(first_sample(frame) + Layout::thread());
#pragma unroll
        for (int point = 0; point < points; ++point) {
            raw_[point] = __ldg(mine + point * Layout::team_threads);
        }
    }

    __device__ void read_window() {
        const float4* const mine =
            reinterpret_cast<const float4*>(arguments_.window) + Layout::thread();
#pragma unroll
        for (int point = 0; point < points; point += 4) {
            const float4 four = __ldca(mine + point / 4 * Layout::team_threads);
            window_[point] = four.x;
            window_[point + 1] = four.y;
            window_[point + 2] = four.z;
            window_[point + 3] = four.w;
        }
    }

    /// Combines one trace over the block's teams, and gives each bin to `update` once.
    template <class Total, class Combine, class Update>
    __device__ static void publish(const float (&values)[kept], Combine combine, Update update) {
        if constexpr (Layout::teams == 1) {
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                if (IsComplex || Layout::index(point) < bins) {
                    update(Layout::index(point), values[point]);
                }
            }
        } else {
            auto* const table = reinterpret_cast<float*>(detail::shared_values());
            __syncthreads();
#pragma unroll
            for (int point = 0; point < kept; ++point) {
                table[Layout::team() * Layout::size + Layout::index(point)] = values[point];
            }
            __syncthreads();
            for (int bin = threadIdx.x; bin < bins; bin += Layout::block_threads) {
                Total total = table[bin];
                for (int team = 1; team < Layout::teams; ++team) {
                    total = combine(total, table[team * Layout::size + bin]);
                }
                update(bin, total);
            }
        }
    }

    const Arguments& arguments_;
    Word raw_[points];
    float window_[points];
    float max_[kept];
    float sum_[kept];
    float min_[kept];
    unsigned skipped_ = 0;
};

template <class Stages>
FusedKernel describe_fused_kernel() {
    using Layout = typename Stages::Layout;
    return {detail::prepare_row_kernel<Stages>, detail::launch_row_kernel<Stages>,
            Layout::team_threads, Layout::teams, Layout::shared_bytes};
}

template <class Stored, bool IsComplex>
std::optional<FusedKernel> find_fused_kernel(std::size_t size, bool all_traces) {
    return for_power_of_two<64, 16384>(size, [=](auto constant) {
        using Layout = detail::RowLayout<decltype(constant)::value>;
        return all_traces
                   ? describe_fused_kernel<SpectrumStages<Layout, Stored, IsComplex, true>>()
                   : describe_fused_kernel<SpectrumStages<Layout, Stored, IsComplex, false>>();
    });
}

}  // namespace twiddle::gpu
