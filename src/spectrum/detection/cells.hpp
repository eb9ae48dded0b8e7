// The spectrogram that the burst detector works on.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace twiddle::detail {

using Index = std::ptrdiff_t;

/// The indices from `first` to just before `last`.
struct Extent {
    Index first = 0;
    Index last = 0;

    [[nodiscard]] Index size() const { return last - first; }
    bool operator==(const Extent&) const = default;
};

/// An extent with `reach` more on each side, within 0 and `size`.
inline Extent widened(Extent extent, Index reach, Index size) {
    return {std::max<Index>(extent.first - reach, 0), std::min(extent.last + reach, size)};
}

/// Its size is zero or negative if they do not overlap.
inline Extent shared(Extent a, Extent b) {
    return {std::max(a.first, b.first), std::min(a.last, b.last)};
}

/// Values at consecutive indices. All others are zero.
struct Profile {
    Index first = 0;
    std::vector<double> values;

    [[nodiscard]] Index last() const { return first + std::ssize(values); }
    [[nodiscard]] Extent extent() const { return {first, last()}; }
    [[nodiscard]] double at(Index index) const {
        return index >= first && index < last() ? values[index - first] : 0;
    }

    /// Drops the values outside an extent, and fills it with zeros.
    void resize(Extent to) {
        values.resize(std::max<Index>(to.last - first, 0));
        values.erase(values.begin(), values.end() - std::min(to.size(), std::ssize(values)));
        values.insert(values.begin(), to.size() - values.size(), 0);
        first = to.first;
    }

    /// Adds the values of `other` that lie in this one's extent.
    void add(const Profile& other) {
        for (Index index = std::max(first, other.first); index < std::min(last(), other.last());
             ++index) {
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
    Index columns = 0;

    [[nodiscard]] Index rows() const { return std::ssize(power) / columns; }
    [[nodiscard]] const float* row(Index index) const { return power.data() + index * columns; }
};

}  // namespace twiddle::detail
