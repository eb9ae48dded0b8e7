// The one definition of the constellations, for both directions and both devices.
//
// On each axis the levels are the odd numbers. An axis's first bit is the sign of its level.
// Folding the axis about zero, and centring it again, makes the next bit the sign, and so on: a
// Gray code.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "twiddle/detail/scalar_math.hpp"

namespace twiddle {
struct Constellation;
}

namespace twiddle::modem {

using Value = detail::Complex<float>;

inline constexpr int max_labels = 256;

struct Alphabet {
    explicit Alphabet(const Constellation& constellation);

    int bits;
    int axis_bits;  ///< of I; Q has as many, but none in BPSK
    int bit_step;   ///< in a label, from one bit of an axis to its next
    int q_offset;   ///< and from a bit of I to the same bit of Q
    unsigned ones;  ///< the label of a point whose every fold is positive
    Value unit;     ///< a point is this times its levels

    /// The bits of a label that the signs of I and Q set, once they have been folded `depth` times.
    [[nodiscard]] TWIDDLE_INLINE unsigned i_bit(int depth) const {
        return 1U << (depth * bit_step);
    }
    [[nodiscard]] TWIDDLE_INLINE unsigned q_bit(int depth) const {
        return bits == 1 ? 0 : i_bit(depth) << q_offset;
    }

    /// Half the levels of an axis that has been folded `depth` times.
    [[nodiscard]] TWIDDLE_INLINE float half_levels(int depth) const {
        return static_cast<float>(1 << (axis_bits - 1 - depth));
    }
};

TWIDDLE_INLINE float fold(float level, float half_levels) {
    return half_levels - std::fabs(level);
}

/// All ones for a negative number, and else zero.
TWIDDLE_INLINE unsigned sign_mask(float number) {
    std::int32_t word = 0;
    std::memcpy(&word, &number, sizeof(word));
    return static_cast<unsigned>(word >> 31);
}

/// The labels of the nearest points. The inputs are in levels, and are used up.
template <int Count>
TWIDDLE_INLINE void decide(const Alphabet& alphabet, float (&i)[Count], float (&q)[Count],
                           unsigned (&labels)[Count]) {
    for (unsigned& label : labels) {
        label = alphabet.ones;
    }
    for (int depth = 0; depth < alphabet.axis_bits; ++depth) {
        const unsigned i_bit = alphabet.i_bit(depth);
        const unsigned q_bit = alphabet.q_bit(depth);
        const float half_levels = alphabet.half_levels(depth);
        for (int index = 0; index < Count; ++index) {
            labels[index] ^= (sign_mask(i[index]) & i_bit) ^ (sign_mask(q[index]) & q_bit);
            i[index] = fold(i[index], half_levels);
            q[index] = fold(q[index], half_levels);
        }
    }
}

/// The squared distance to the nearest level of the other sign, less that to the nearest of the
/// same sign. It has the sign of the level.
TWIDDLE_INLINE float margin(float level, float half_levels) {
    const float size = std::fabs(level);
    const float outermost = 2 * half_levels - 1;
    const auto pairs = static_cast<int>((size < outermost ? size : outermost) / 2);
    const auto nearest = static_cast<float>(2 * pairs + 1);
    return std::copysign((nearest + 1) * (2 * size + (1 - nearest)), level);
}

/// A margin as a finite likelihood ratio. `strength` is the power that a level of 1 arrives with.
TWIDDLE_INLINE float likelihood(const Alphabet& alphabet, float margin, float strength,
                                float inverse_variance) {
    const float ratio = (alphabet.ones != 0 ? margin : -margin) * strength * inverse_variance;
    return ratio > FLT_MAX ? FLT_MAX : ratio >= -FLT_MAX ? ratio : ratio < 0 ? -FLT_MAX : 0;
}

/// That ratio for one bit of a label.
TWIDDLE_INLINE float soft_bit(const Alphabet& alphabet, Value levels, int bit, float strength,
                              float inverse_variance) {
    const bool alternates = alphabet.bit_step == 2;
    const bool is_q = alternates ? bit % 2 != 0 : bit >= alphabet.q_offset;
    const int depth = alternates ? bit / 2 : bit - (is_q ? alphabet.q_offset : 0);
    float level = is_q ? levels.im : levels.re;
    for (int folds = 0; folds < depth; ++folds) {
        level = fold(level, alphabet.half_levels(folds));
    }
    return likelihood(alphabet, margin(level, alphabet.half_levels(depth)), strength,
                      inverse_variance);
}

}  // namespace twiddle::modem
