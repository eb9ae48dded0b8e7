// A state is the last six bits, newest lowest. States j and j + 32 lead to 2j and 2j + 1, and the
// four branches of such a butterfly have one metric or its negative. The 64 path metrics stay
// in registers.
#include "modem/code/viterbi.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modem/code/viterbi.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "twiddle/detail/complex.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::modem::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<std::int16_t, 32>;
using PathMetrics = hn::Vec<Tag>;

constexpr std::size_t butterflies = 32;
constexpr std::size_t lanes = hn::MaxLanes(Tag{});
constexpr std::size_t vectors = butterflies / lanes;
static_assert(lanes == 1 || lanes >= 8);

/// Interleaves the lanes of two vectors.
TWIDDLE_INLINE void interleave(PathMetrics even, PathMetrics odd, PathMetrics& first,
                               PathMetrics& second) {
#if HWY_TARGET == HWY_SCALAR
    first = even;
    second = odd;
#else
    const PathMetrics low = hn::InterleaveLower(Tag{}, even, odd);
    const PathMetrics high = hn::InterleaveUpper(Tag{}, even, odd);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    // Highway 1.0 has no lookup in two vectors.
    first.raw =
        _mm512_permutex2var_epi64(low.raw, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11), high.raw);
    second.raw =
        _mm512_permutex2var_epi64(low.raw, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15), high.raw);
#else
    first = lanes > 8 ? hn::ConcatLowerLower(Tag{}, high, low) : low;
    second = lanes > 8 ? hn::ConcatUpperUpper(Tag{}, high, low) : high;
#endif
#endif
}

/// Writes a bit for each lane, from bit `first` of a word that starts as zero.
TWIDDLE_INLINE void store_decisions(hn::Mask<Tag> mask, std::size_t first, std::uint64_t& word) {
    if constexpr (lanes < 8) {
        word |= std::uint64_t{hn::CountTrue(Tag{}, mask)} << first;
    } else {
        hn::StoreMaskBits(Tag{}, mask, reinterpret_cast<std::uint8_t*>(&word) + first / 8);
        HWY_FENCE;  // Or GCC joins these stores with shifts, which are slower.
    }
}

/// A bit of `decisions` is set where a state was reached from the upper of its two. The even states
/// have the low half of a word and the odd ones the high half.
void search(const std::int16_t* soft, std::size_t steps, std::uint64_t* decisions) {
    constexpr std::int16_t head_start = 32 * max_soft;
    // Metrics gain at most 2 max_soft in a step, so they stay within 16 bits.
    constexpr std::size_t steps_between_shifts = 32;
    const Tag d;
    HWY_ALIGN std::int16_t signs[2][butterflies];
    for (unsigned state = 0; state < butterflies; ++state) {
        for (std::size_t output = 0; output < 2; ++output) {
            signs[output][state] =
                static_cast<std::int16_t>(2 * code_outputs(2 * state)[output] - 1);
        }
    }
    HWY_ALIGN const std::int16_t first_metrics[2 * butterflies] = {head_start};
    PathMetrics metrics[2 * vectors];
    for (std::size_t index = 0; index < 2 * vectors; ++index) {
        metrics[index] = hn::Load(d, first_metrics + index * lanes);
    }
    for (std::size_t step = 0; step < steps;) {
        const PathMetrics shift = hn::Set(d, hn::GetLane(metrics[0]));
        TWIDDLE_UNROLL
        for (PathMetrics& path : metrics) {
            path = path - shift;
        }
        for (const std::size_t end = std::min(steps, step + steps_between_shifts); step < end;
             ++step) {
            const PathMetrics first = hn::Set(d, soft[2 * step]);
            const PathMetrics second = hn::Set(d, soft[2 * step + 1]);
            PathMetrics next[2 * vectors];
            TWIDDLE_UNROLL
            for (std::size_t index = 0; index < vectors; ++index) {
                const PathMetrics branch = first * hn::Load(d, signs[0] + index * lanes) +
                                           second * hn::Load(d, signs[1] + index * lanes);
                const PathMetrics lower = metrics[index];
                const PathMetrics upper = metrics[index + vectors];
                store_decisions(upper - branch > lower + branch, index * lanes, decisions[step]);
                store_decisions(upper + branch > lower - branch, butterflies + index * lanes,
                                decisions[step]);
                interleave(hn::Max(lower + branch, upper - branch),
                           hn::Max(lower - branch, upper + branch), next[2 * index],
                           next[2 * index + 1]);
            }
            TWIDDLE_UNROLL
            for (std::size_t index = 0; index < 2 * vectors; ++index) {
                metrics[index] = next[index];
            }
        }
    }
}

/// Scalar, but built for each target, as the newer ones shift by a variable in one cycle.
void trace_back(const std::uint64_t* decisions, std::size_t steps, std::uint8_t* bits) {
    std::uint64_t newest = 0;  // A state is its newest bit and the five before that.
    std::uint64_t older = 0;
    for (std::size_t step = steps; step-- > 0;) {
        bits[step] = static_cast<std::uint8_t>(newest);
        const std::uint64_t half = decisions[step] >> 32 * newest << 4;
        newest = older & 1;
        older = older >> 1 | (half >> older & 16);
    }
}

}  // namespace
}  // namespace twiddle::modem::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::modem {

HWY_EXPORT(search);
HWY_EXPORT(trace_back);

Bits viterbi(std::span<const std::int16_t> soft) {
    std::vector<std::uint64_t> decisions(soft.size() / 2);
    HWY_DYNAMIC_DISPATCH(search)(soft.data(), decisions.size(), decisions.data());
    Bits bits(decisions.size());
    HWY_DYNAMIC_DISPATCH(trace_back)(decisions.data(), decisions.size(), bits.data());
    return bits;
}

}  // namespace twiddle::modem
#endif
