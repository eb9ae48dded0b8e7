#include <algorithm>
#include <functional>

#include "arrays.hpp"

namespace twiddle::python {
namespace {

// Unlike other calls, a transform takes arrays with any strides.
using Source = Lent<nb::ro>;
using Target = Lent<>;
using Axes = std::vector<std::size_t>;

/// Where an array's elements lie, with the transformed axes listed last. Other axes of one element
/// are left out, so that a slice of an array with many axes fits in a Shape.
template <class T>
struct Placement {
    template <class Array>
    Placement(const Array& array, const Axes& axes) {
        const auto add = [&](std::size_t axis) {
            if (axis >= array.ndim() || array.shape(axis) == 0) {
                throw ArgumentError("the array has no points along one of its axes");
            }
            extents.push_back(array.shape(axis));
            strides.push_back(array.stride(axis));
            const std::size_t reach =
                (extents.back() - 1) * static_cast<std::size_t>(std::abs(strides.back()));
            size += reach;
            offset += strides.back() < 0 ? reach : 0;
        };
        for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
            if (array.shape(axis) != 1 && std::ranges::find(axes, axis) == axes.end()) {
                add(axis);
            }
        }
        std::ranges::for_each(axes, add);
        memory = {span_of<T>(array).data() - offset, size};
    }

    [[nodiscard]] StridedView<T> in(const View<T>& buffer) const {
        return {buffer, Shape{extents}, strides, offset};
    }

    std::vector<std::size_t> extents;
    std::vector<std::ptrdiff_t> strides;
    std::size_t size = 1;
    std::size_t offset = 0;
    std::span<T> memory;  // from the lowest element to the highest
};

/// Calls `transform(in, out)`, and returns as `output` does. Only host arrays for a GPU are copied,
/// and such a target must have no gaps.
template <class In, class Out, class Transform>
void run_on(const Device& device, const Source& source, const Target& target, const Axes& axes,
            const Transform& transform) {
    const Placement<const In> from{source, axes};
    const Placement<Out> to{target, axes};
    if (device.is_gpu() && is_on_host(source)) {
        if (to.size != target.size()) {
            throw ArgumentError("a GPU's result can only be copied to a contiguous array");
        }
        const Buffer<In> in = device.upload(from.memory);
        const Buffer<Out> out = device.allocate<Out>({to.size});
        transform(from.in(in), to.in(out));
        device.download(out, to.memory);
        return;
    }
    const Buffer<const In> in = wrap(device, source, from.memory, {from.size});
    const Buffer<Out> out = wrap(device, target, to.memory, {to.size});
    transform(from.in(in), to.in(out));
    settle(device, target, out);
}

/// Two contiguous arrays, each with the transformed axes listed last.
struct FftLayout {
    struct Side {
        Side(const Axes& all, const Axes& axes) {
            Axes extents;
            const auto add = [&](std::size_t axis) {
                extents.push_back(all.at(axis));
                strides.push_back(
                    static_cast<std::ptrdiff_t>(Shape{std::span{all}.subspan(axis + 1)}.size()));
            };
            for (std::size_t axis = 0; axis < all.size(); ++axis) {
                if (std::ranges::find(axes, axis) == axes.end()) {
                    add(axis);
                }
            }
            std::ranges::for_each(axes, add);
            shape = Shape{extents};
        }

        [[nodiscard]] bool is_packed() const {
            return std::ranges::is_sorted(strides, std::greater{});
        }

        Shape shape;
        std::vector<std::ptrdiff_t> strides;
    };

    FftLayout(const Axes& in_shape, const Axes& in_axes, const Axes& out_shape,
              const Axes& out_axes)
        : in(in_shape, in_axes),
          out(out_shape, out_axes),
          is_packed(in.is_packed() && out.is_packed()) {}

    Side in;
    Side out;
    bool is_packed;
};

/// Of arrays on the device, which are used in the order of a stream.
struct Addresses {
    std::uintptr_t source;
    std::uintptr_t target;
    CudaStream stream;
    bool waits;  ///< until the target has its result
};

/// A plan of any type, in one direction.
struct AnyFft {
    std::function<void(const Source&, const Target&, const Axes&)> run;
    std::function<void(const FftLayout&, const Addresses&)> run_at;
};

template <class In, class Out, class Transform>
AnyFft erase_types(const Device& device, CudaStream own_stream, const Transform& transform) {
    return {[=](const Source& source, const Target& target, const Axes& axes) {
                run_on<In, Out>(device, source, target, axes, transform);
            },
            [=](const FftLayout& layout, const Addresses& at) {
                const auto wrap_at = [&](auto* data, const Shape& shape) {
                    return at.waits && at.stream == own_stream
                               ? device.wrap(data, shape)
                               : device.wrap(data, shape, at.stream);
                };
                const auto in = wrap_at(reinterpret_cast<const In*>(at.source), layout.in.shape);
                const auto out = wrap_at(reinterpret_cast<Out*>(at.target), layout.out.shape);
                if (layout.is_packed) {
                    transform(View<const In>{in}, View<Out>{out});
                } else {
                    transform(StridedView<const In>{in, layout.in.shape, layout.in.strides},
                              StridedView<Out>{out, layout.out.shape, layout.out.strides});
                }
                if (at.waits) {
                    device.wait(out);
                }
            }};
}

template <class Plan, class Sample>
AnyFft make_fft(const Device& device, const FftOptions& options, bool inverse) {
    using Bin = typename Plan::Complex;
    const auto plan = std::make_shared<Plan>(device, options);
    return inverse ? erase_types<Bin, Sample>(
                         device, options.stream,
                         [plan](const auto& in, const auto& out) { plan->inverse(in, out); })
                   : erase_types<Sample, Bin>(
                         device, options.stream,
                         [plan](const auto& in, const auto& out) { plan->forward(in, out); });
}

template <class Real>
AnyFft make_fft_of(const Device& device, const FftOptions& options, bool is_real, bool inverse) {
    return is_real ? make_fft<RealFft<Real>, Real>(device, options, inverse)
                   : make_fft<Fft<Real>, std::complex<Real>>(device, options, inverse);
}

}  // namespace

void bind_fft(nb::module_& module) {
    module.attr("max_fft_length") = FftOptions::max_length;
    nb::enum_<Norm>(module, "Norm")
        .value("backward", Norm::backward)
        .value("ortho", Norm::ortho)
        .value("forward", Norm::forward);
    nb::class_<FftLayout>(module, "FftLayout")
        .def(nb::init<const Axes&, const Axes&, const Axes&, const Axes&>());
    nb::class_<AnyFft>(module, "Fft")
        .def("__init__",
             [](AnyFft* self, const Device& device, const std::vector<std::size_t>& shape,
                Norm norm, bool is_real, bool is_double, bool inverse, std::uintptr_t stream) {
                 const nb::gil_scoped_release release;
                 const FftOptions options{
                     .shape = Shape{shape}, .norm = norm, .stream = stream_of(stream)};
                 new (self)
                     AnyFft{(is_double ? make_fft_of<double>
                                       : make_fft_of<float>)(device, options, is_real, inverse)};
             })
        .def(
            "run_at",
            [](const AnyFft& self, const FftLayout& layout, std::uintptr_t source,
               std::uintptr_t target, std::uintptr_t stream,
               bool waits) { self.run_at(layout, {source, target, stream_of(stream), waits}); },
            WithoutGil{})
        .def(
            "run",
            [](const AnyFft& self, const Source& source, const Target& target, const Axes& axes) {
                self.run(source, target, axes);
            },
            WithoutGil{});
}

}  // namespace twiddle::python
