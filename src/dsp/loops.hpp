// The work of this folder that is not a frame pipeline. Each loop is the body for one index, and
// serves both devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "dsp/cells.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::detail {

/// One output of a polyphase resampler: a window of samples, times the weights of its phase. Output
/// i lies (remainder + i * down) / up samples after the position `start`.
template <class Real, int Parts>
struct Interpolate {
    /// The CPU has each weight once for each part of a sample, so that its vectors need no shuffle.
    TWIDDLE_INLINE static constexpr int copies(bool on_gpu) { return on_gpu ? 1 : Parts; }

    const Real* samples;  ///< rows of `length`, with zeros outside each
    std::int64_t length;
    std::int64_t start;
    std::uint64_t remainder;
    std::uint64_t up;
    std::uint64_t whole_step;  ///< down / up
    std::uint64_t part_step;   ///< down % up
    const Real* weights;       ///< rows of `width`, one for each phase and then one more
    std::int64_t width;
    /// Zero if there are `up` phases. Otherwise an output lies between two rows of weights.
    double phases_per_part;
    Real* outputs;
    std::size_t count;  ///< in each row
    std::size_t pitch;  ///< of the outputs' rows

    TWIDDLE_INLINE void operator()(std::size_t element) const {
        const std::size_t row = element < count ? 0 : element / count;
        const std::size_t index = element - row * count;
        const std::uint64_t parts = remainder + index * part_step;
        const std::uint64_t carry = parts / up;
        const std::uint64_t part = parts - carry * up;
        const std::int64_t position = start + static_cast<std::int64_t>(index * whole_step + carry);
        const std::int64_t first = maximum(-position, std::int64_t{0});
        const auto terms =
            static_cast<int>(maximum(minimum(width, length - position), first) - first);
        const Real* const window =
            samples +
            (terms != 0 ? static_cast<std::int64_t>(row) * length + position + first : 0) * Parts;

        const double place = static_cast<double>(static_cast<std::int64_t>(part)) * phases_per_part;
        const auto phase = phases_per_part == 0 ? static_cast<std::int64_t>(part)
                                                : static_cast<std::int64_t>(place);
        const Real* const own =
            weights + (phase * width + minimum(first, width)) * copies(is_on_gpu);
        Real* const output = outputs + (row * pitch + index) * Parts;
        if (phases_per_part == 0) {
            add_up(window, terms, output, [=](int at) { return own[at]; });
        } else {
            const auto share = static_cast<Real>(place - static_cast<double>(phase));
            add_up(window, terms, output, [=, next = own + width * copies(is_on_gpu)](int at) {
                return own[at] + share * (next[at] - own[at]);
            });
        }
    }

private:
#ifdef __CUDA_ARCH__
    static constexpr bool is_on_gpu = true;
#else
    static constexpr bool is_on_gpu = false;
#endif

    template <class Weight>
    TWIDDLE_INLINE static void add_up(const Real* window, int terms, Real* output,
                                      const Weight& weight_at) {
        constexpr int lanes = is_on_gpu ? 4 * Parts : 16;
        constexpr int shared_by = Parts / copies(is_on_gpu);
        window =
            static_cast<const Real*>(__builtin_assume_aligned(window, shared_by * sizeof(Real)));
        Real sums[lanes] = {};
        const int whole = terms * Parts / lanes;
        for (int block = 0; block < whole; ++block) {
            TWIDDLE_UNROLL
            for (int lane = 0; lane < lanes; ++lane) {
                sums[lane] += window[block * lanes + lane] *
                              weight_at(block * (lanes / shared_by) + lane / shared_by);
            }
        }
        TWIDDLE_UNROLL
        for (int half = lanes / 2; half >= Parts; half /= 2) {
            TWIDDLE_UNROLL
            for (int lane = 0; lane < half; ++lane) {
                sums[lane] += sums[lane + half];
            }
        }
        for (int number = whole * lanes; number < terms * Parts; number += Parts) {
            TWIDDLE_UNROLL
            for (int part = 0; part < Parts; ++part) {
                sums[part] += window[number + part] * weight_at(number / shared_by);
            }
        }
        TWIDDLE_UNROLL
        for (int part = 0; part < Parts; ++part) {
            output[part] = sums[part];
        }
    }
};

/// Floats or doubles, in either byte order, seen as words. The magnitudes of the numbers order as
/// their leading words do without the sign.
struct FloatWords {
    const std::uint32_t* words;
    std::size_t numbers;
    Format format;

    [[nodiscard]] TWIDDLE_INLINE unsigned each() const {
        return format.component == Component::f64 ? 2 : 1;
    }
    [[nodiscard]] TWIDDLE_INLINE std::uint32_t infinity() const {
        return each() == 2 ? 0x7FF00000 : 0x7F800000;
    }
    [[nodiscard]] TWIDDLE_INLINE std::uint32_t magnitude(std::size_t number) const {
        const std::uint32_t word = words[number * each() + (format.big_endian ? 0 : each() - 1)];
        const std::uint32_t reversed =
            word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
        return (format.big_endian ? reversed : word) & 0x7FFFFFFF;
    }
};

/// Raises `largest` to the magnitudes of one of so many shares of the numbers.
struct FindLargest {
    static constexpr std::size_t numbers_in_a_share = 128;

    FloatWords input;
    std::size_t shares;
    stages::Count* largest;

    TWIDDLE_INLINE void operator()(std::size_t share) const {
        std::uint32_t most = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 8
        for (std::size_t number = share; number < input.numbers; number += shares) {
#else
        const std::size_t end = minimum((share + 1) * numbers_in_a_share, input.numbers);
        for (std::size_t number = share * numbers_in_a_share; number < end; ++number) {
#endif
            most = maximum(most, input.magnitude(number));
        }
        stages::raise_shared(largest, most);
    }
};

/// Copies a number, or a zero in place of a NaN or an infinity.
struct KeepFinite {
    FloatWords input;
    std::uint32_t* copy;

    TWIDDLE_INLINE void operator()(std::size_t number) const {
        const bool is_finite = input.magnitude(number) < input.infinity();
        for (std::size_t word = number * input.each(); word < (number + 1) * input.each(); ++word) {
            copy[word] = is_finite ? input.words[word] : 0;
        }
    }
};

using Loop = std::variant<Interpolate<float, 1>, Interpolate<float, 2>, Interpolate<double, 1>,
                          Interpolate<double, 2>, FindLargest, KeepFinite>;

/// Queues the body for each index under `count`. `cost` is about the numbers that it reads.
void run_loop(const pipeline::Target& target, const Loop& loop, std::size_t count,
              std::size_t cost);
/// A build has it from dsp/gpu or, without CUDA, from no_cuda.cpp.
void run_loop_on_gpu(Queue& queue, const Loop& loop, std::size_t count);

}  // namespace twiddle::detail
