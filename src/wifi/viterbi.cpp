// A state is the last six bits, newest lowest. States j and j + 32 lead to 2j and 2j + 1, and the
// four branches of such a butterfly have one metric or its negative. The 64 scores stay in
// registers.
#include "wifi/viterbi.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "wifi/viterbi.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "twiddle/detail/complex.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::wifi::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<std::int16_t, 16>;
using Scores = hn::Vec<Tag>;

constexpr std::size_t butterflies = 32;
constexpr std::size_t lanes = hn::MaxLanes(Tag{});
constexpr std::size_t vectors = butterflies / lanes;

/// Gives the lanes of two vectors in turn.
TWIDDLE_INLINE void interleave(Scores even, Scores odd, Scores& first, Scores& second) {
#if HWY_TARGET == HWY_SCALAR
    first = even;
    second = odd;
#else
    const Scores low = hn::InterleaveLower(Tag{}, even, odd);
    const Scores high = hn::InterleaveUpper(Tag{}, even, odd);
    first = lanes > 8 ? hn::ConcatLowerLower(Tag{}, high, low) : low;
    second = lanes > 8 ? hn::ConcatUpperUpper(Tag{}, high, low) : high;
#endif
}

/// Writes a bit for each lane of two masks in turn, from the state `2 * lanes * index` on.
TWIDDLE_INLINE void store_choices(hn::Mask<Tag> even, hn::Mask<Tag> odd, std::size_t index,
                                  std::uint64_t& word) {
#if HWY_TARGET == HWY_SCALAR
    word |= (hn::CountTrue(Tag{}, even) + 2 * std::uint64_t{hn::CountTrue(Tag{}, odd)})
            << 2 * index;
#else
    const hn::Repartition<std::uint8_t, Tag> bytes;
    const auto both = hn::OddEven(hn::BitCast(bytes, hn::VecFromMask(Tag{}, odd)),
                                  hn::BitCast(bytes, hn::VecFromMask(Tag{}, even)));
    std::uint64_t bits = 0;
    hn::StoreMaskBits(bytes, hn::MaskFromVec(both), reinterpret_cast<std::uint8_t*>(&bits));
    word |= bits << 2 * lanes * index;
#endif
}

/// A bit of `choices` is set where a state was reached from the upper of its two.
void search(const std::int16_t* soft, std::size_t steps, std::uint64_t* choices) {
    constexpr std::int16_t head_start = 32 * max_soft;
    // Scores gain at most 2 max_soft in a step, so they stay far within 16 bits.
    constexpr std::size_t steps_between_shifts = 32;
    const Tag d;
    HWY_ALIGN std::int16_t signs[2][butterflies];
    for (unsigned state = 0; state < butterflies; ++state) {
        for (std::size_t output = 0; output < 2; ++output) {
            signs[output][state] =
                static_cast<std::int16_t>(2 * code_outputs(2 * state)[output] - 1);
        }
    }
    HWY_ALIGN const std::int16_t first_scores[2 * butterflies] = {head_start};
    Scores scores[2 * vectors];
    for (std::size_t index = 0; index < 2 * vectors; ++index) {
        scores[index] = hn::Load(d, first_scores + index * lanes);
    }
    for (std::size_t step = 0; step < steps; ++step) {
        const Scores first = hn::Set(d, soft[2 * step]);
        const Scores second = hn::Set(d, soft[2 * step + 1]);
        const Scores shift =
            hn::Set(d, step % steps_between_shifts == 0 ? hn::GetLane(scores[0]) : std::int16_t{0});
        Scores next[2 * vectors];
        std::uint64_t word = 0;
        TWIDDLE_UNROLL
        for (std::size_t index = 0; index < vectors; ++index) {
            const Scores metric = first * hn::Load(d, signs[0] + index * lanes) +
                                  second * hn::Load(d, signs[1] + index * lanes);
            const Scores lower = scores[index] - shift;
            const Scores upper = scores[index + vectors] - shift;
            store_choices(upper - metric > lower + metric, upper + metric > lower - metric, index,
                          word);
            interleave(hn::Max(lower + metric, upper - metric),
                       hn::Max(lower - metric, upper + metric), next[2 * index],
                       next[2 * index + 1]);
        }
        TWIDDLE_UNROLL
        for (std::size_t index = 0; index < 2 * vectors; ++index) {
            scores[index] = next[index];
        }
        choices[step] = word;
    }
}

}  // namespace
}  // namespace twiddle::wifi::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::wifi {

HWY_EXPORT(search);

Bits viterbi(std::span<const std::int16_t> soft) {
    std::vector<std::uint64_t> choices(soft.size() / 2);
    HWY_DYNAMIC_DISPATCH(search)(soft.data(), choices.size(), choices.data());
    Bits bits(choices.size());
    std::uint8_t* const out = bits.data();
    const std::uint64_t* const words = choices.data();
    std::uint64_t state = 0;
    for (std::size_t step = choices.size(); step-- > 0;) {
        out[step] = static_cast<std::uint8_t>(state & 1);
        state = state >> 1 | (words[step] >> state & 1) << 5;
    }
    return bits;
}

}  // namespace twiddle::wifi
#endif
