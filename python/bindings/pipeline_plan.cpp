// A pipeline on a device. An array may have more axes than a Shape, so its leading axes are given
// to the library as one, of `rows`, with `count` samples in each.
#include "arrays.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Results = std::vector<OutArray>;

struct DevicePlan {
    nb::object stream;  // It comes first, so that it outlives the plan that queues work on it.
    Device device;
    Format format;
    PipelinePlan plan;
};

struct DeviceStream {
    Device device;
    Format format;
    std::size_t rows;
    PipelineStream plan;
};

std::vector<std::size_t> extents_from(std::size_t axis, const Shape& shape) {
    const std::span extents = shape.extents().subspan(axis);
    return {extents.begin(), extents.end()};
}

template <class Self>
View<const std::byte> bytes_of(const Self& self, const InArray& samples, std::size_t rows,
                               std::size_t count) {
    const std::size_t bytes = count * self.format.sample_bytes();
    // A last axis of 2 is read as I and Q, which would make the axis of rows that of samples.
    const bool is_one_pair = self.format.is_complex && bytes == 2;
    return input<std::byte>(self.device, samples,
                            is_one_pair ? Shape{rows, 1, 2} : Shape{rows, bytes});
}

/// Calls `write(output)`, for arrays of the types that `result_types` lists.
template <class Self, class Write>
void write_results(const Self& self, const Results& results, const Write& write) {
    if (results.size() != (self.plan.has_indices() ? 2U : 1U)) {
        throw ArgumentError("this pipeline writes another number of arrays");
    }
    const Shape flat{results.front().size()};
    if (self.plan.has_indices()) {
        output<float>(self.device, results.front(), flat, [&](const View<float>& peaks) {
            output<std::int64_t>(
                self.device, results.back(), flat,
                [&](const View<std::int64_t>& indices) { write(PipelineOutput{peaks, indices}); });
        });
    } else if (self.plan.is_real()) {
        output<float>(self.device, results.front(), flat, write);
    } else {
        output<std::complex<float>>(self.device, results.front(), flat, write);
    }
}

template <class Self>
nb::class_<Self> bind_common(nb::module_& module, const char* name) {
    nb::class_<Self> bound{module, name};
    bound.def("explain", [](const Self& self) { return self.plan.explain(); })
        .def_prop_ro("result_types", [](const Self& self) {
            using Names = std::vector<std::string_view>;
            if (self.plan.has_indices()) {
                return Names{std::string_view{"float32"}, std::string_view{"int64"}};
            }
            return Names(1, self.plan.is_real() ? "float32" : "complex64");
        });
    return bound;
}

void bind_plan(nb::module_& module) {
    bind_common<DevicePlan>(module, "PipelinePlan")
        .def(
            "__init__",
            [](DevicePlan* self, const Device& device, const Pipeline& pipeline,
               PipelineOptions options, nb::object stream, std::uintptr_t handle) {
                options.stream = stream_of(handle);
                PipelinePlan plan = [&] {
                    const nb::gil_scoped_release release;
                    return PipelinePlan{device, pipeline, options};
                }();
                new (self) DevicePlan{std::move(stream), device, options.format, std::move(plan)};
            },
            "device"_a, "pipeline"_a, "options"_a, "stream"_a.none(), "handle"_a)
        .def("row_shape",
             [](const DevicePlan& self, std::size_t count) {
                 return extents_from(1, self.plan.output_shape({1, count}));
             })
        .def(
            "run",
            [](DevicePlan& self, const InArray& samples, std::size_t rows, std::size_t count,
               const Results& results) {
                const View<const std::byte> bytes = bytes_of(self, samples, rows, count);
                write_results(self, results,
                              [&](const PipelineOutput& to) { self.plan.run(bytes, to); });
            },
            WithoutGil{});
}

void bind_stream(nb::module_& module) {
    bind_common<DeviceStream>(module, "PipelineStream")
        .def("__init__",
             [](DeviceStream* self, const Device& device, const Pipeline& pipeline,
                const PipelineOptions& options, std::size_t rows) {
                 const nb::gil_scoped_release release;
                 new (self) DeviceStream{device, options.format, rows,
                                         PipelineStream{device, pipeline, options, Shape{rows}}};
             })
        .def(
            "set_table",
            [](DeviceStream& self, std::size_t index, const InArray& table) {
                self.plan.set_table(index, table_of(table));
            },
            WithoutGil{})
        .def("push_shape",
             [](const DeviceStream& self, std::size_t count) {
                 return extents_from(0, self.plan.push_shape(count));
             })
        .def(
            "push",
            [](DeviceStream& self, const InArray& samples, std::size_t count,
               const Results& results) {
                const View<const std::byte> bytes = bytes_of(self, samples, self.rows, count);
                write_results(self, results,
                              [&](const PipelineOutput& to) { self.plan.push(bytes, to); });
            },
            WithoutGil{})
        .def("finish_shape",
             [](const DeviceStream& self) { return extents_from(0, self.plan.finish_shape()); })
        .def(
            "finish",
            [](DeviceStream& self, const Results& results) {
                write_results(self, results,
                              [&](const PipelineOutput& to) { self.plan.finish(to); });
            },
            WithoutGil{})
        .def("reset", [](DeviceStream& self) { self.plan.reset(); }, WithoutGil{});
}

}  // namespace

void bind_pipeline_plan(nb::module_& module) {
    nb::class_<PipelineOptions>(module, "PipelineOptions")
        .def(
            "__init__",
            [](PipelineOptions* self, std::string_view format, std::optional<double> full_scale,
               std::optional<double> zero, bool swap_iq) {
                new (self) PipelineOptions{parse_format(format), {full_scale, zero, swap_iq}};
                self->corrections.validate(self->format);
            },
            "format"_a, "full_scale"_a.none(), "zero"_a.none(), "swap_iq"_a);
    bind_plan(module);
    bind_stream(module);
}

}  // namespace twiddle::python
