#include "twiddle/view.hpp"

#include "core/allocation.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {

std::byte* Region::address() const {
    return allocation ? allocation->data() + offset : nullptr;
}

Region Region::rows(std::size_t first, std::size_t count) const {
    const std::size_t available = shape[0];
    if (first > available || count > available - first) {
        throw ArgumentError(concat("a slice of shape ", to_string(shape.with(0, count)), " at row ",
                                   first, " does not fit in a view of shape ", to_string(shape)));
    }
    const std::size_t row_bytes = shape.with(0, 1).size() * element_bytes;
    return {allocation, offset + first * row_bytes, element_bytes, shape.with(0, count)};
}

Region Region::row(std::size_t index) const {
    return rows(index, 1).reshape(Shape{shape.extents().subspan(1)});
}

Region Region::reshape(const Shape& new_shape) const {
    if (new_shape.size() != shape.size()) {
        throw ArgumentError(concat("a view of shape ", to_string(shape), " cannot take the shape ",
                                   to_string(new_shape), ", which has another size"));
    }
    return {allocation, offset, element_bytes, new_shape};
}

}  // namespace twiddle::detail
