// All that a display of a spectrum needs, in the form that is the quickest to fetch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace twiddle {

/// The numbers of `Traces`, `Waterfall` and `Products::max_sample`, with the levels as floats. A
/// level that is too large for a float is held at the largest. What was not requested is empty.
///
/// A GPU copies the arrays straight to pinned memory, at the speed of its bus. They last as long as
/// this or any copy of it does, and later samples do not change them.
struct Levels {
    std::span<const float> max;
    std::span<const float> mean;
    std::span<const float> min;
    std::span<const std::uint64_t> max_sample;
    std::uint64_t frames = 0;
    std::uint64_t skipped_frames = 0;

    // The waterfall, by row and then by column.
    std::span<const float> waterfall_max;
    std::span<const float> waterfall_mean;
    std::span<const std::uint64_t> row_frames;  ///< the frames in each row
    std::vector<std::uint64_t> first_sample;    ///< the boundaries of the rows
    std::size_t columns = 0;
    std::size_t bins_per_column = 1;

    std::shared_ptr<const void> memory;  ///< the owner of the arrays

    [[nodiscard]] std::size_t rows() const { return row_frames.size(); }
};

}  // namespace twiddle
