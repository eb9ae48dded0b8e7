// Where the kernels of both devices put products, and the maps from a frame and a bin to a place.
//
// A frame's "slot" is its first sample over the hop: its number, but for gaps between captures.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "twiddle/detail/complex.hpp"

namespace twiddle::detail {

using Count = unsigned long long;  // the type of CUDA's 64-bit atomics

/// Pointers are to device memory, and are null for what was not asked for. Bins are in the FFT's
/// order, and columns in that of frequency.
struct ProductTargets {
    static constexpr int slot_bits = 40;
    static constexpr Count last_slot = (Count{1} << slot_bits) - 1;

    [[nodiscard]] TWIDDLE_INLINE std::size_t row_of(std::uint64_t slot) const {
        return static_cast<std::size_t>((static_cast<double>(slot) + 0.5) * rows_per_slot);
    }
    [[nodiscard]] TWIDDLE_INLINE std::size_t cell_of(std::size_t row, int bin) const {
        const int index = bin + zero_index < size ? bin + zero_index : bin + zero_index - size;
        return row * columns + static_cast<std::size_t>(index >> column_shift);
    }
    /// A real signal's powers are doubled at the end, which its first and last bins must not be.
    [[nodiscard]] TWIDDLE_INLINE float weight(int bin) const {
        return is_real && (bin == 0 || 2 * bin == size) ? 0.5F : 1.0F;
    }
    /// Its whole part is the level.
    [[nodiscard]] TWIDDLE_INLINE float level_of(float log2_power) const {
        const float level = log2_power * levels_per_octave + level_of_one;
        return level > 0 ? (level < top_level ? level : top_level) : 0;
    }
    /// Keys rise with the leading 24 bits of the power, and then fall with the slot.
    TWIDDLE_INLINE static Count peak_key(float power, std::uint64_t slot) {
        std::uint32_t bits = 0;
        memcpy(&bits, &power, sizeof(bits));
        return Count{bits >> 7} << slot_bits | (slot < last_slot ? last_slot - slot : 0);
    }

    Count* peaks = nullptr;  ///< keys, by bin

    float* row_max = nullptr;
    double* row_sum = nullptr;
    Count* row_frames = nullptr;
    double rows_per_slot = 0;
    std::size_t columns = 0;
    int column_shift = 0;

    Count* counts = nullptr;  ///< by level, and then by bin
    int levels = 0;
    float top_level = 0;
    float levels_per_octave = 0;
    float level_of_one = 0;

    int size = 0;
    int bins = 0;
    int zero_index = 0;
    bool is_real = false;
};

}  // namespace twiddle::detail
