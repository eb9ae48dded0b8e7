#pragma once

/// @file
/// The shape of an array.

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

namespace twiddle {

/// The extents of a row-major array, slowest axis first.
class Shape {
public:
    static constexpr std::size_t max_rank = 8;

    /// Makes a shape with no axes, which has one element.
    Shape() = default;
    /// Makes a shape from its extents, such as `{100, 4096}`. Throws `ArgumentError` if there are
    /// more than `max_rank`, or if their product overflows.
    Shape(std::initializer_list<std::size_t> extents);
    /// Makes a shape from a span of extents, with the same checks.
    explicit Shape(std::span<const std::size_t> extents);

    /// Returns the number of axes.
    [[nodiscard]] std::size_t rank() const { return rank_; }
    /// Returns the number of elements.
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::span<const std::size_t> extents() const { return {extents_.data(), rank_}; }
    /// Returns the extent of an axis. Throws `ArgumentError` if there is no such axis.
    [[nodiscard]] std::size_t operator[](std::size_t axis) const;
    /// Returns this shape with one extent replaced. Throws `ArgumentError` if there is no such
    /// axis.
    [[nodiscard]] Shape with(std::size_t axis, std::size_t extent) const;

    bool operator==(const Shape&) const = default;

private:
    std::array<std::size_t, max_rank> extents_{};
    std::size_t rank_ = 0;
    std::size_t size_ = 1;
};

/// Returns text such as "[100 x 32768]".
std::string to_string(const Shape& shape);

}  // namespace twiddle
