#pragma once

/// @file
/// Arrays on a device whose elements lie at any strides.

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <vector>

#include "twiddle/shape.hpp"
#include "twiddle/view.hpp"

namespace twiddle {
namespace detail {

struct ArrayLayout {
    Shape shape;
    std::array<std::ptrdiff_t, Shape::max_rank> strides{};  ///< in elements; 0 for an extent of 1

    static ArrayLayout row_major(const Shape& shape);
    /// Whether the axes nest, as those of any slice or transpose do, so that no elements coincide.
    [[nodiscard]] bool has_distinct_elements() const;

    bool operator==(const ArrayLayout&) const = default;
};

/// A strided view without its element type.
struct StridedRegion {
    explicit StridedRegion(const Region& packed);
    StridedRegion(const Region& memory, const Shape& shape, std::span<const std::ptrdiff_t> strides,
                  std::size_t offset);

    Region range;            ///< from the lowest element to the highest
    std::size_t origin = 0;  ///< the bytes from its start to the element whose indices are all 0
    ArrayLayout layout;
};

}  // namespace detail

/// A strided array within the memory of a `View`, such as a block of a matrix, one of several
/// interleaved channels, or overlapping frames. Like a `View`, it keeps its memory alive and copies
/// no data.
///
///     // The odd columns of a matrix of 100 x 64.
///     const tw::StridedView odd_columns{matrix, {100, 32}, {64, 2}, 1};
template <class T>
class StridedView {
public:
    /// Makes a view whose element `(i, j, ...)` is element
    /// `offset + i * strides[0] + j * strides[1] + ...` of `memory`. Strides count elements, and
    /// may be negative or zero. Throws `ArgumentError` unless there is a stride for each axis and
    /// every element lies within `memory`.
    StridedView(const View<T>& memory, const Shape& shape,
                const std::vector<std::ptrdiff_t>& strides, std::size_t offset = 0)
        : region_(memory.region(), shape, strides, offset) {}

    /// Converts a contiguous view.
    template <class Element>
        requires std::is_same_v<T, Element> || std::is_same_v<T, const Element>
    StridedView(const View<Element>& view) : region_(view.region()) {}
    /// Converts a strided view to a read-only one.
    template <class Mutable>
        requires std::is_same_v<T, const Mutable>
    StridedView(const StridedView<Mutable>& other) : region_(other.region()) {}

    [[nodiscard]] const Shape& shape() const { return region_.layout.shape; }

    /// For the library's own use.
    [[nodiscard]] const detail::StridedRegion& region() const { return region_; }

private:
    detail::StridedRegion region_;
};

}  // namespace twiddle
