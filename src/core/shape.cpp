#include "twiddle/shape.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

using detail::concat;

Shape::Shape(std::initializer_list<std::size_t> extents)
    : Shape(std::span{extents.begin(), extents.size()}) {}

Shape::Shape(std::span<const std::size_t> extents) : rank_(extents.size()) {
    if (rank_ > max_rank) {
        throw ArgumentError(concat("a shape has at most ", max_rank, " axes, not ", rank_));
    }
    std::ranges::copy(extents, extents_.begin());
    // Zero extents are left out of the check, so that no slice of an empty shape can overflow.
    for (const std::size_t extent : extents) {
        if (__builtin_mul_overflow(size_, std::max<std::size_t>(extent, 1), &size_)) {
            throw ArgumentError(
                concat("the size of the shape ", to_string(*this), " overflows 64 bits"));
        }
    }
    if (std::ranges::find(extents, std::size_t{0}) != extents.end()) {
        size_ = 0;
    }
}

std::size_t Shape::operator[](std::size_t axis) const {
    if (axis >= rank_) {
        throw ArgumentError(concat("the shape ", to_string(*this), " has no axis ", axis));
    }
    return extents_.at(axis);
}

Shape Shape::with(std::size_t axis, std::size_t extent) const {
    if ((*this)[axis] == extent) {
        return *this;
    }
    auto changed = extents_;
    changed.at(axis) = extent;
    return Shape{std::span{changed}.first(rank_)};
}

std::string to_string(const Shape& shape) {
    std::string text;
    for (const std::size_t extent : shape.extents()) {
        text += concat(text.empty() ? "" : " x ", extent);
    }
    return "[" + text + "]";
}

}  // namespace twiddle
