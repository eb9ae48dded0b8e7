// A state is the last six bits, newest lowest. States j and j + 32 lead to 2j and 2j + 1, and the
// four branches of such a butterfly have one metric or its negative. The 64 path metrics stay
// in registers.
#include "modem/code/viterbi.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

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

/// Writes a bit for each butterfly, to one half of a step's word of decisions.
TWIDDLE_INLINE void store_decisions(const hn::Mask<Tag> (&masks)[vectors], std::uint8_t* half) {
#if HWY_TARGET == HWY_AVX2
    // Highway packs one mask at a time, which takes twice the instructions.
    const auto bits = _mm256_movemask_epi8(
        _mm256_permute4x64_epi64(_mm256_packs_epi16(masks[0].raw, masks[1].raw), 0xD8));
    std::memcpy(half, &bits, sizeof(bits));
#else
    if constexpr (lanes < 8) {
        std::uint32_t bits = 0;
        for (std::size_t index = 0; index < vectors; ++index) {
            bits |= static_cast<std::uint32_t>(hn::CountTrue(Tag{}, masks[index])) << index;
        }
        std::memcpy(half, &bits, sizeof(bits));
    } else {
        TWIDDLE_UNROLL
        for (std::size_t index = 0; index < vectors; ++index) {
            hn::StoreMaskBits(Tag{}, masks[index], half + index * lanes / 8);
            HWY_FENCE;  // Or GCC joins these stores with shifts, which are slower.
        }
    }
#endif
}

/// The four metrics that a step's branches can have, by the two bits that a branch sends.
using BranchMetrics = std::array<std::int16_t, 4>;

/// The metric of the first branch of each butterfly. `choices` has their bytes' places in
/// `metrics`.
TWIDDLE_INLINE PathMetrics choose(const BranchMetrics& metrics, const std::int16_t* choices) {
#if HWY_TARGET == HWY_SCALAR
    return hn::Set(Tag{}, metrics[static_cast<std::size_t>(*choices & 0xFF) / 2]);
#else
    const auto all =
        hn::Set(hn::Repartition<std::uint64_t, Tag>{}, std::bit_cast<std::uint64_t>(metrics));
    return hn::TableLookupBytes(hn::BitCast(Tag{}, all), hn::Load(Tag{}, choices));
#endif
}

/// A bit of `decisions` is set where a state was reached from the upper of its two. The even states
/// have the low half of a word and the odd ones the high half.
void search(const std::int16_t* soft, std::size_t steps, std::uint64_t* decisions) {
    constexpr std::int16_t head_start = 32 * max_soft;
    // Metrics gain at most 2 max_soft in a step, so they stay within 16 bits.
    constexpr std::size_t steps_between_shifts = 32;
    const Tag d;
    HWY_ALIGN static constexpr auto choices = [] {
        std::array<std::int16_t, butterflies> places{};
        for (unsigned state = 0; state < butterflies; ++state) {
            const auto [first, second] = code_outputs(2 * state);
            places[state] = static_cast<std::int16_t>(0x0100 + 0x0202 * (2 * first + second));
        }
        return places;
    }();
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
        const std::size_t count = std::min(steps - step, steps_between_shifts);
        BranchMetrics branches[steps_between_shifts];
        for (std::size_t index = 0; index < count; ++index) {
            const int first = soft[2 * (step + index)];
            const int second = soft[2 * (step + index) + 1];
            branches[index] = {static_cast<std::int16_t>(-first - second),
                               static_cast<std::int16_t>(second - first),
                               static_cast<std::int16_t>(first - second),
                               static_cast<std::int16_t>(first + second)};
        }
        for (const BranchMetrics& possible : std::span{branches, count}) {
            PathMetrics next[2 * vectors];
            hn::Mask<Tag> to_even[vectors];
            hn::Mask<Tag> to_odd[vectors];
            TWIDDLE_UNROLL
            for (std::size_t index = 0; index < vectors; ++index) {
                const PathMetrics branch = choose(possible, &choices[index * lanes]);
                const PathMetrics lower = metrics[index];
                const PathMetrics upper = metrics[index + vectors];
                to_even[index] = upper - branch > lower + branch;
                to_odd[index] = upper + branch > lower - branch;
                interleave(hn::Max(lower + branch, upper - branch),
                           hn::Max(lower - branch, upper + branch), next[2 * index],
                           next[2 * index + 1]);
            }
            TWIDDLE_UNROLL
            for (std::size_t index = 0; index < 2 * vectors; ++index) {
                metrics[index] = next[index];
            }
            auto* const word = reinterpret_cast<std::uint8_t*>(&decisions[step++]);
            store_decisions(to_even, word);
            store_decisions(to_odd, word + butterflies / 8);
        }
    }
}

/// A path on its way back. Its state is its newest bit and the five before that.
struct Path {
    std::uint64_t newest = 0;
    std::uint64_t older = 0;

    /// Returns the bit that the step took in.
    TWIDDLE_INLINE std::uint8_t step_back(std::uint64_t decisions) {
        const auto bit = static_cast<std::uint8_t>(newest);
        const std::uint64_t half = decisions >> 32 * newest << 4;
        newest = older & 1;
        older = older >> 1 | (half >> older & 16);
        return bit;
    }
};

/// Each step waits for the one before, so the two halves are traced side by side. Paths soon merge,
/// which gives a guess at the state in the middle. It is scalar, but built for each target, as the
/// newer ones shift by a variable in one cycle.
void trace_back(const std::uint64_t* decisions, std::size_t steps, std::uint8_t* bits) {
    constexpr std::size_t merging_steps = 96;
    const std::size_t middle = steps < 4 * merging_steps ? 0 : steps / 2;
    Path early;
    for (std::size_t step = middle == 0 ? 0 : middle + merging_steps; step-- > middle;) {
        early.step_back(decisions[step]);
    }
    const Path guess = early;
    Path late;
    for (std::size_t step = steps; step-- > 2 * middle;) {
        bits[step] = late.step_back(decisions[step]);
    }
    for (std::size_t step = middle; step-- > 0;) {
        bits[middle + step] = late.step_back(decisions[middle + step]);
        bits[step] = early.step_back(decisions[step]);
    }
    const bool was_right = late.newest == guess.newest && late.older == guess.older;
    for (std::size_t step = was_right ? 0 : middle; step-- > 0;) {
        bits[step] = late.step_back(decisions[step]);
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
    Bits bits(soft.size() / 2);
    const auto decisions = std::make_unique_for_overwrite<std::uint64_t[]>(bits.size());
    HWY_DYNAMIC_DISPATCH(search)(soft.data(), bits.size(), decisions.get());
    HWY_DYNAMIC_DISPATCH(trace_back)(decisions.get(), bits.size(), bits.data());
    return bits;
}

}  // namespace twiddle::modem
#endif
