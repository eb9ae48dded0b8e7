#pragma once

/// @file
/// The traces and the waterfall of a spectrum, in the form that is fastest to fetch for a display.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace twiddle {

/// The numbers of `Traces`, `Waterfall` and `Products::max_sample`, with the levels as floats.
/// `Spectrum::levels` returns it. A level too large for a float is clamped to the largest float.
/// Arrays that were not requested are empty.
///
/// A GPU copies the arrays straight to pinned host memory, at the speed of its bus. The arrays stay
/// valid while this object or any copy of it lives, and later samples do not change them.
struct Levels {
    std::span<const float> max;                 ///< The max trace, as linear power.
    std::span<const float> mean;                ///< The mean trace, as linear power.
    std::span<const float> min;                 ///< The min trace, as linear power.
    std::span<const std::uint64_t> max_sample;  ///< As `Products::max_sample`.
    std::uint64_t frames = 0;                   ///< As `Traces::frames`.
    std::uint64_t skipped_frames = 0;           ///< As `Traces::skipped_frames`.

    std::span<const float> waterfall_max;       ///< As `Waterfall::max`: rows x columns.
    std::span<const float> waterfall_mean;      ///< As `Waterfall::mean`: rows x columns.
    std::span<const std::uint64_t> row_frames;  ///< The number of frames in each row.
    std::vector<std::uint64_t> first_sample;    ///< The boundaries of the rows, in samples.
    std::size_t columns = 0;                    ///< The number of columns in the waterfall.
    std::size_t bins_per_column = 1;

    std::shared_ptr<const void> memory;  ///< Owns the memory behind the spans.

    /// Returns the number of rows in the waterfall.
    [[nodiscard]] std::size_t rows() const { return row_frames.size(); }
};

}  // namespace twiddle
