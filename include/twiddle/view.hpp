#pragma once

/// @file
/// Arrays that live on a device. Host data is always a `std::span`, so the two cannot be confused.

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include "twiddle/shape.hpp"

namespace twiddle {

class Device;
template <class T>
class View;

namespace detail {

class Allocation;

/// A view without its element type.
struct Region {
    std::shared_ptr<Allocation> allocation;
    std::size_t offset = 0;
    std::size_t element_bytes = 1;
    Shape shape{0};

    [[nodiscard]] std::size_t bytes() const { return shape.size() * element_bytes; }
    [[nodiscard]] std::byte* address() const;
    [[nodiscard]] Region rows(std::size_t first, std::size_t count) const;
    [[nodiscard]] Region row(std::size_t index) const;
    [[nodiscard]] Region reshape(const Shape& new_shape) const;
};

template <class T>
View<T> make_view(Region region) {
    return View<T>{std::move(region)};
}

}  // namespace detail

/// A contiguous array on a device, with a shape. It cannot be dereferenced on the host; use
/// `Device::download` to read it. Its slices are bounds-checked, and it keeps its memory alive.
/// Copying a view copies no data.
template <class T>
class View {
    static_assert(std::is_trivially_copyable_v<T>, "device data is copied as bytes");

public:
    /// Makes an empty view, on no device.
    View() = default;

    /// Converts a view to a read-only one.
    template <class Mutable>
        requires std::is_same_v<T, const Mutable>
    View(const View<Mutable>& other) : region_(other.region()) {}

    [[nodiscard]] const Shape& shape() const { return region_.shape; }
    /// Returns the number of elements.
    [[nodiscard]] std::size_t size() const { return region_.shape.size(); }
    [[nodiscard]] std::size_t size_bytes() const { return region_.bytes(); }

    /// Returns a view of `count` entries of the first axis, starting at `first`. Throws
    /// `ArgumentError` if they are out of range.
    [[nodiscard]] View rows(std::size_t first, std::size_t count) const {
        return View{region_.rows(first, count)};
    }
    /// Returns a view of one entry of the first axis, without that axis. Throws `ArgumentError` if
    /// it is out of range.
    [[nodiscard]] View row(std::size_t index) const { return View{region_.row(index)}; }
    /// Returns a view of the same elements with another shape. Throws `ArgumentError` if the sizes
    /// differ.
    [[nodiscard]] View reshape(const Shape& shape) const { return View{region_.reshape(shape)}; }

    /// Returns the device address, for your own kernels. To order those kernels with Twiddle's
    /// work, call `Device::wait`, or run them on a stream that you also give to the plan.
    [[nodiscard]] auto address() const {
        using Pointer = std::conditional_t<std::is_const_v<T>, const void*, void*>;
        return static_cast<Pointer>(region_.address());
    }

    /// For the library's own use.
    [[nodiscard]] const detail::Region& region() const { return region_; }

protected:
    explicit View(detail::Region region) : region_(std::move(region)) {}

private:
    friend View detail::make_view<T>(detail::Region region);

    detail::Region region_;
};

/// A view of a whole allocation, made by a `Device`. It is move-only, so that an assignment is
/// never mistaken for a copy of the data. The memory is freed once its last view is destroyed and
/// all work on it has finished.
template <class T>
class Buffer : public View<T> {
public:
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    Buffer(Buffer&&) noexcept = default;
    Buffer& operator=(Buffer&&) noexcept = default;
    ~Buffer() = default;

private:
    friend class Device;
    explicit Buffer(detail::Region region) : View<T>(std::move(region)) {}
};

}  // namespace twiddle
