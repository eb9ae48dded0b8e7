#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>

namespace twiddle {

/// The extents of a row-major array, slowest axis first. The product is checked for overflow.
class Shape {
public:
    static constexpr std::size_t max_rank = 8;

    /// No axes, and so one element.
    Shape() = default;
    Shape(std::initializer_list<std::size_t> extents);
    explicit Shape(std::span<const std::size_t> extents);

    [[nodiscard]] std::size_t rank() const { return rank_; }
    /// The number of elements.
    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::span<const std::size_t> extents() const { return {extents_.data(), rank_}; }
    /// The extent of an axis. Throws ArgumentError if there is no such axis.
    [[nodiscard]] std::size_t operator[](std::size_t axis) const;
    /// This shape with one extent replaced.
    [[nodiscard]] Shape with(std::size_t axis, std::size_t extent) const;

    bool operator==(const Shape&) const = default;

private:
    std::array<std::size_t, max_rank> extents_{};
    std::size_t rank_ = 0;
    std::size_t size_ = 1;
};

/// For example "[100 x 32768]".
std::string to_string(const Shape& shape);

}  // namespace twiddle
