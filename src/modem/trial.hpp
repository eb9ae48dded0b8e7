// One symbol of a link simulation. Its random numbers are a function of the seed, the Eb/N0, the
// symbol and the bin, so that any thread can draw them, in any order.
#pragma once

#ifdef __CUDA_ARCH__
// Left to its 64-bit product, nvcc spends a third instruction on each half of a round.
#define R123_USE_64BIT 0
#define R123_USE_MULHILO32_MULHI_INTRIN 1
#define R123_MULHILO32_MULHI_INTRIN __umulhi
#endif
#include <Random123/philox.h>

#include <cstdint>

#include "modem/symbol.hpp"

namespace twiddle::modem {

enum class Draw : std::uint8_t { labels, noise, fading };

/// A run of symbols, whose errors are counted by the block.
struct Trials {
    std::uint64_t seed;
    std::uint32_t point;  ///< stands for the Eb/N0; its two lowest bits are zero
    std::uint64_t first;
    unsigned symbols;
    unsigned block_symbols;
    float deviation;  ///< the root mean square of the complex noise
    bool is_rayleigh;
    const Value* response;  ///< by bin, if it is not Rayleigh

    /// For the `index`-th draw of a kind in the `symbol`-th of this run.
    [[nodiscard]] TWIDDLE_INLINE r123::Philox4x32::ctr_type words(Draw kind, unsigned symbol,
                                                                  int index) const {
        const std::uint64_t number = first + symbol;
        return r123::Philox4x32{}(
            {{static_cast<std::uint32_t>(index), point | static_cast<std::uint32_t>(kind),
              static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)}},
            {{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}});
    }

    /// A byte for each of the bins `index + j * label_draws(size)`.
    [[nodiscard]] TWIDDLE_INLINE std::uint64_t labels(const Alphabet& alphabet, unsigned symbol,
                                                      int index) const {
        const auto random = words(Draw::labels, symbol, index);
        return (std::uint64_t{random[1]} << 32 | random[0]) &
               low_bits(alphabet.bits) * 0x0101010101010101;
    }
};

TWIDDLE_INLINE int label_draws(int size) {
    return (size + group_labels - 1) / group_labels;
}

/// Each makes two complex Gaussian numbers, for `index` and for `index + gaussian_draws(size)`.
TWIDDLE_INLINE int gaussian_draws(int size) {
    return (size + 1) / 2;
}

// The two halves of Box and Muller's method. A float holds small words exactly, so the radius
// reaches 6.7 standard deviations, and what is missing has a probability of 1e-10. A bin's noise is
// a sum over a symbol's samples, which fills in the tail beyond that.

TWIDDLE_INLINE float uniform(std::uint32_t word) {
    return static_cast<float>(word) * 0x1p-32F + 0x1p-33F;
}

TWIDDLE_INLINE float angle(std::uint32_t word) {
    return static_cast<float>(static_cast<std::int32_t>(word)) *
           (std::numbers::pi_v<float> * 0x1p-31F);
}

/// The weight that turns the FFT's output into levels, for a bin of this gain. `flat` is that
/// for 1.
TWIDDLE_INLINE Value zero_forcing(Value gain, Value flat) {
#ifdef __CUDA_ARCH__
    const float scale = __fdividef(1, detail::squared_magnitude(gain));
#else
    const float scale = 1 / detail::squared_magnitude(gain);
#endif
    return Value{gain.re * scale, -gain.im * scale} * flat;
}

}  // namespace twiddle::modem
