// The spectrogram that the burst detector works on.
#pragma once

#include <cstddef>
#include <span>

namespace twiddle::detail {

/// The indices from `first` to just before `last`.
struct Extent {
    std::ptrdiff_t first = 0;
    std::ptrdiff_t last = 0;

    [[nodiscard]] std::ptrdiff_t size() const { return last - first; }
    bool operator==(const Extent&) const = default;
};

/// Linear powers. A row is a frame or the mean of a few, and a column is a bin or the mean of a
/// few.
struct Cells {
    std::span<const float> power;
    std::ptrdiff_t columns = 0;

    [[nodiscard]] std::ptrdiff_t rows() const { return std::ssize(power) / columns; }
    [[nodiscard]] const float* row(std::ptrdiff_t index) const {
        return power.data() + index * columns;
    }
};

}  // namespace twiddle::detail
