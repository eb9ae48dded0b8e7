// The spectrogram that the burst detector works on.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace twiddle::detail {

/// The indices from `first` to just before `last`.
struct Extent {
    std::ptrdiff_t first = 0;
    std::ptrdiff_t last = 0;

    [[nodiscard]] std::ptrdiff_t size() const { return last - first; }
    bool operator==(const Extent&) const = default;
};

/// An extent with `reach` more on each side, within 0 and `size`.
inline Extent widened(Extent extent, std::ptrdiff_t reach, std::ptrdiff_t size) {
    return {std::max<std::ptrdiff_t>(extent.first - reach, 0), std::min(extent.last + reach, size)};
}

/// Its size is zero or negative if they do not overlap.
inline Extent shared(Extent a, Extent b) {
    return {std::max(a.first, b.first), std::min(a.last, b.last)};
}

/// Values at consecutive indices. All others are zero.
struct Profile {
    std::ptrdiff_t first = 0;
    std::vector<double> values;

    [[nodiscard]] std::ptrdiff_t last() const { return first + std::ssize(values); }
    [[nodiscard]] Extent extent() const { return {first, last()}; }
    [[nodiscard]] double at(std::ptrdiff_t index) const {
        return index >= first && index < last() ? values[index - first] : 0;
    }

    /// Drops the values outside an extent, and fills it with zeros.
    void resize(Extent to) {
        values.resize(std::max<std::ptrdiff_t>(to.last - first, 0));
        values.erase(values.begin(), values.end() - std::min(to.size(), std::ssize(values)));
        values.insert(values.begin(), to.size() - values.size(), 0);
        first = to.first;
    }

    /// Adds the values of `other` that lie in this one's extent.
    void add(const Profile& other) {
        for (std::ptrdiff_t index = std::max(first, other.first);
             index < std::min(last(), other.last()); ++index) {
            values[index - first] += other.values[index - other.first];
        }
    }

    /// Grows to hold all of `other`.
    Profile& operator+=(const Profile& other) {
        resize({std::min(first, other.first), std::max(last(), other.last())});
        add(other);
        return *this;
    }
};

/// The value, or else zero. A compiler vectorises this where it would not a choice between floats.
inline float only_if(bool condition, float value) {
    return std::bit_cast<float>(std::bit_cast<std::int32_t>(value) &
                                -static_cast<std::int32_t>(condition));
}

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
