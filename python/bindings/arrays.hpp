// Arrays, which come over DLPack, as the library's views. The Python side has made them contiguous.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "twiddle/twiddle.hpp"

namespace twiddle::python {

namespace nb = nanobind;

/// What the Python side lends. An array that comes alone has no work pending, and a call leaves it
/// so. One that comes in a pair, with the handle of a stream, is used in that stream's order, and
/// nothing waits on the host.
template <class... Constraints>
struct Lent : nb::ndarray<Constraints...> {
    std::optional<CudaStream> stream;
};

using InArray = Lent<nb::ro, nb::c_contig>;
using OutArray = Lent<nb::c_contig>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

inline CudaStream stream_of(std::uintptr_t handle) {
    return reinterpret_cast<CudaStream>(handle);
}

/// Managed memory counts as the card's.
template <class Array>
bool is_on_host(const Array& array) {
    return array.device_type() == nb::device::cpu::value;
}

template <class T, class Array>
std::span<T> span_of(const Array& array) {
    if (!std::is_same_v<const T, const std::byte> && array.itemsize() != sizeof(T)) {
        throw ArgumentError("the array is not of this plan's type");
    }
    return {static_cast<T*>(array.data()), array.nbytes() / sizeof(T)};
}

template <class Array>
Shape shape_of(const Array& array) {
    return Shape{std::vector<std::size_t>(array.shape_ptr(), array.shape_ptr() + array.ndim())};
}

/// A buffer over some of the array's memory. At its end the array's stream follows the work on it
/// or, if there is no stream, the host waits for that work.
template <class T, class Array>
Buffer<T> wrap(const Device& device, const Array& array, std::span<T> memory, const Shape& shape) {
    if (memory.size() != shape.size()) {
        throw ArgumentError("the array does not fill the shape " + to_string(shape));
    }
    return array.stream ? device.wrap(memory.data(), shape, *array.stream)
                        : device.wrap(memory.data(), shape);
}

/// Waits for the work on an array that has no stream, and throws its error if it failed.
template <class T, class Array>
void settle(const Device& device, const Array& array, const Buffer<T>& buffer) {
    if (!array.stream) {
        device.wait(buffer);
    }
}

/// Only a host array for a GPU is copied.
template <class T>
View<const T> input(const Device& device, const InArray& array, const Shape& shape) {
    const std::span<const T> data = span_of<const T>(array);
    if (device.is_gpu() && is_on_host(array)) {
        return device.upload(data, shape);
    }
    return wrap(device, array, data, shape);
}

template <class T>
View<const T> input(const Device& device, const InArray& array) {
    return input<T>(device, array, shape_of(array));
}

/// Calls `write(view)`, and returns when the array has what it wrote, or will in its stream's
/// order.
template <class T, class Write>
void output(const Device& device, const OutArray& array, const Shape& shape, const Write& write) {
    const std::span<T> data = span_of<T>(array);
    if (device.is_gpu() && is_on_host(array)) {
        const Buffer<T> buffer = device.allocate<T>(shape);
        write(buffer);
        device.download(buffer, data);
        return;
    }
    const Buffer<T> buffer = wrap(device, array, data, shape);
    write(buffer);
    settle(device, array, buffer);
}

template <class T, class Write>
void output(const Device& device, const OutArray& array, const Write& write) {
    output<T>(device, array, shape_of(array), write);
}

/// A NumPy array that owns the elements, each of which is one or more of T.
template <class T, class Element>
nb::object to_numpy_as(std::vector<Element> elements, const Shape& shape) {
    auto owned = std::make_unique<std::vector<Element>>(std::move(elements));
    const nb::capsule owner{owned.get(), [](void* address) noexcept {
                                delete static_cast<std::vector<Element>*>(address);
                            }};
    return nb::ndarray<nb::numpy, T>{owned.release()->data(), shape.rank(), shape.extents().data(),
                                     owner}
        .cast();
}

template <class T>
nb::object to_numpy(std::vector<T> numbers) {
    const Shape shape{numbers.size()};
    return to_numpy_as<T>(std::move(numbers), shape);
}

/// From a NumPy array of doubles or of complex doubles.
inline Table table_of(const InArray& array) {
    if (array.itemsize() == sizeof(double)) {
        return {span_of<const double>(array), shape_of(array)};
    }
    return {span_of<const std::complex<double>>(array), shape_of(array)};
}

// Each is in the file of its name.
void bind_fft(nb::module_& module);
void bind_spectrum(nb::module_& module);
void bind_files(nb::module_& module);
void bind_channels(nb::module_& module);
void bind_modem(nb::module_& module);
void bind_packets(nb::module_& module);
void bind_wifi(nb::module_& module);
void bind_units(nb::module_& module);
void bind_render(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_dsp(nb::module_& module);
void bind_extraction(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_pipeline_plan(nb::module_& module);

}  // namespace twiddle::python

template <class... Constraints>
struct nanobind::detail::type_caster<twiddle::python::Lent<Constraints...>> {
    using Array = ndarray<Constraints...>;
    NB_TYPE_CASTER(twiddle::python::Lent<Constraints...>, make_caster<Array>::Name)

    template <class Flags>  // Their type depends on nanobind's version.
    bool from_python(handle source, Flags flags, cleanup_list* cleanup) noexcept {
        value.stream.reset();
        if (PyTuple_Check(source.ptr()) && PyTuple_Size(source.ptr()) == 2) {
            make_caster<std::uintptr_t> stream;
            if (!stream.from_python(PyTuple_GetItem(source.ptr(), 1), flags, cleanup)) {
                return false;
            }
            value.stream = twiddle::python::stream_of(stream.value);
            source = PyTuple_GetItem(source.ptr(), 0);
        }
        make_caster<Array> array;
        if (!array.from_python(source, flags, cleanup)) {
            return false;
        }
        static_cast<Array&>(value) = std::move(array.value);
        return true;
    }
};
