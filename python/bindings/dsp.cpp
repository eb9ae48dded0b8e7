// The tuner, the channelizer, the correlator, and the plans behind twiddle.signal. Samples come as
// bytes of the plan's format.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "dsp.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Sample = std::complex<float>;

template <class Plan>
struct OnDevice {
    nb::object stream;  // It comes first, so that it outlives the plan that queues work on it.
    Device device;
    Plan plan;

    [[nodiscard]] View<const std::byte> bytes(const InArray& samples, std::size_t rows = 1) const {
        return input<std::byte>(device, samples, {rows, samples.nbytes() / rows});
    }

    /// Returns what `write(view)` does.
    template <class T, class Write>
    [[nodiscard]] std::size_t write_to(const OutArray& array, const Write& write) const {
        std::size_t count = 0;
        output<T>(device, array, [&](const View<T>& view) { count = write(view); });
        return count;
    }

    /// Makes the plan in place, while other threads run.
    template <class... Arguments>
    static void make(OnDevice* self, nb::object stream, const Device& device,
                     const Arguments&... arguments) {
        Plan plan = [&] {
            const nb::gil_scoped_release release;
            return Plan{device, arguments...};
        }();
        new (self) OnDevice{std::move(stream), device, std::move(plan)};
    }
};

void bind_options(nb::module_& module) {
    nb::class_<TunerOptions>(module, "TunerOptions")
        .def(
            "__init__",
            [](TunerOptions* self, std::string_view format, double rate, double center,
               const std::optional<std::pair<double, double>>& band,
               std::optional<double> output_rate, const InArray& taps, std::uint64_t first_sample) {
                new (self)
                    TunerOptions{parse_format(format), {},          rate,          center,
                                 band_of(band),        output_rate, taps_of(taps), first_sample};
            },
            "format"_a, "rate"_a, "center"_a, "band"_a.none(), "output_rate"_a.none(), "taps"_a,
            "first_sample"_a)
        .def_prop_ro("keeps_real",
                     [](TunerOptions self) {
                         self.format = Format::rf32;
                         return self.has_real_output();
                     })
        .def("checked_output_rate", &TunerOptions::checked_output_rate);
    nb::class_<ChannelizerOptions>(module, "ChannelizerOptions")
        .def("__init__",
             [](ChannelizerOptions* self, std::string_view format, std::size_t into,
                std::size_t oversample, std::size_t taps, const InArray& prototype,
                std::vector<std::size_t> pick) {
                 const std::span own = span_of<const double>(prototype);
                 ChannelizerOptions options{parse_format(format), {},   into,
                                            oversample,           taps, {own.begin(), own.end()},
                                            std::move(pick)};
                 options.validate();
                 new (self) ChannelizerOptions{std::move(options)};
             })
        .def("prototype",
             [](const ChannelizerOptions& self) { return to_numpy(self.prototype_taps()); })
        .def("frequencies", [](const ChannelizerOptions& self, double rate) {
            std::vector<double> frequencies;
            for (std::size_t place = 0; place < self.picked(); ++place) {
                frequencies.push_back(self.frequency_of(self.channel_at(place), rate));
            }
            return to_numpy(std::move(frequencies));
        });
    nb::class_<CorrelatorOptions>(module, "CorrelatorOptions")
        .def(
            "__init__",
            [](CorrelatorOptions* self, std::string_view format, double rate,
               const std::tuple<double, double, double>& doppler, bool integrate,
               std::optional<double> threshold, bool keep_map) {
                const auto [low, step, high] = doppler;
                new (self) CorrelatorOptions{parse_format(format),
                                             {},
                                             rate,
                                             {low, step, high},
                                             integrate,
                                             threshold,
                                             keep_map};
            },
            "format"_a, "rate"_a, "doppler"_a, "integrate"_a, "threshold"_a.none(), "keep_map"_a);
}

void bind_tuner(nb::module_& module) {
    using Self = OnDevice<Tuner>;
    const auto write = [](Self& self, const OutArray& out, const auto& call) {
        return self.plan.is_real() ? self.write_to<float>(out, call)
                                   : self.write_to<Sample>(out, call);
    };
    nb::class_<Self>(module, "Tuner")
        .def("__init__", [](Self* self, const Device& device,
                            const TunerOptions& options) { Self::make(self, {}, device, options); })
        .def_prop_ro("is_real", [](const Self& self) { return self.plan.is_real(); })
        .def("max_outputs",
             [](const Self& self, std::size_t samples) { return self.plan.max_outputs(samples); })
        .def(
            "push",
            [=](Self& self, const InArray& samples, const OutArray& out) {
                return write(self, out, [&](const auto& view) {
                    return self.plan.push(self.bytes(samples), view);
                });
            },
            WithoutGil{})
        .def(
            "flush",
            [=](Self& self, const OutArray& out) {
                return write(self, out, [&](const auto& view) { return self.plan.flush(view); });
            },
            WithoutGil{})
        .def("reset", [](Self& self) { self.plan.reset(); });
}

void bind_channelizer(nb::module_& module) {
    using Self = OnDevice<Channelizer>;
    nb::class_<Self>(module, "Channelizer")
        .def("__init__",
             [](Self* self, const Device& device, const ChannelizerOptions& options) {
                 Self::make(self, {}, device, options);
             })
        .def_prop_ro("is_real", [](const Self& /*self*/) { return false; })
        .def("max_outputs",
             [](const Self& self, std::size_t samples) { return self.plan.max_rows(samples); })
        .def(
            "push",
            [](Self& self, const InArray& samples, const OutArray& out) {
                return self.write_to<Sample>(out, [&](const View<Sample>& rows) {
                    return self.plan.push(self.bytes(samples), rows);
                });
            },
            WithoutGil{})
        .def(
            "flush",
            [](Self& self, const OutArray& out) {
                return self.write_to<Sample>(
                    out, [&](const View<Sample>& rows) { return self.plan.flush(rows); });
            },
            WithoutGil{})
        .def("reset", [](Self& self) { self.plan.reset(); });
}

void bind_correlator(nb::module_& module) {
    using Self = OnDevice<Correlator>;
    nb::class_<Self>(module, "Correlator")
        .def("__init__",
             [](Self* self, const Device& device, const InArray& templates,
                const CorrelatorOptions& options) {
                 Self::make(self, {}, device, table_of(templates), options);
             })
        .def(
            "push", [](Self& self, const InArray& samples) { self.plan.push(self.bytes(samples)); },
            WithoutGil{})
        .def("finish",
             [](Self& self) {
                 Correlation result = [&] {
                     const nb::gil_scoped_release release;
                     return self.plan.finish();
                 }();
                 return to_python(std::move(result), RecordingInfo{});
             })
        .def("reset", [](Self& self) { self.plan.reset(); }, WithoutGil{});
}

void bind_upfirdn(nb::module_& module) {
    using Self = OnDevice<Upfirdn>;
    nb::class_<Self>(module, "Upfirdn")
        .def(
            "__init__",
            [](Self* self, const Device& device, const InArray& taps, std::string_view format,
               std::size_t up, std::size_t down, std::uint64_t first, nb::object stream,
               std::uintptr_t handle) {
                const UpfirdnOptions options{parse_format(format), up, down, first,
                                             stream_of(handle)};
                if (taps.itemsize() == sizeof(double)) {
                    Self::make(self, std::move(stream), device, span_of<const double>(taps),
                               options);
                } else {
                    Self::make(self, std::move(stream), device, taps_of(taps), options);
                }
            },
            "device"_a, "taps"_a, "format"_a, "up"_a, "down"_a, "first"_a, "stream"_a.none(),
            "handle"_a)
        .def(
            "run",
            [](Self& self, const InArray& samples, const OutArray& out, std::size_t rows) {
                const auto run = [&]<class T>(T /*zero*/) {
                    output<T>(self.device, out, {rows, out.size() / rows},
                              [&](const View<T>& view) {
                                  self.plan.run(self.bytes(samples, rows), view);
                              });
                };
                const Format format = self.plan.output_format();
                if (format.component == Component::f32) {
                    format.is_complex ? run(Sample{}) : run(float{});
                } else {
                    format.is_complex ? run(std::complex<double>{}) : run(double{});
                }
            },
            WithoutGil{});
}

void bind_cross_plan(nb::module_& module) {
    using Self = OnDevice<CrossPlan>;
    nb::class_<Self>(module, "CrossPlan")
        .def(
            "__init__",
            [](Self* self, const Device& device, const Pipeline& pipeline, PipelineOptions options,
               nb::object stream, std::uintptr_t handle) {
                options.stream = stream_of(handle);
                Self::make(self, std::move(stream), device, pipeline, options);
            },
            "device"_a, "pipeline"_a, "options"_a, "stream"_a.none(), "handle"_a)
        .def_prop_ro("length", [](const Self& self) { return self.plan.length(); })
        .def(
            "run",
            [](Self& self, const InArray& first, const InArray& second, const OutArray& out,
               std::size_t rows) {
                output<Sample>(self.device, out, {out.size()}, [&](const View<Sample>& mean) {
                    self.plan.run(self.bytes(first, rows), self.bytes(second, rows), mean);
                });
            },
            WithoutGil{});
}

}  // namespace

nb::tuple to_python(Correlation result, const RecordingInfo& info) {
    nb::list matches;
    for (const Match& match : result.matches) {
        matches.append(nb::make_tuple(match.template_index, info.skipped_samples + match.sample,
                                      info.elapsed(match.sample), match.doppler, match.snr));
    }
    DelayDopplerMap& map = result.map;
    const Shape shape{map.templates, map.shifts, map.columns};
    return nb::make_tuple(
        matches, map.powers.empty() ? nb::none() : to_numpy_as<float>(std::move(map.powers), shape),
        map.column_samples, result.warnings);
}

void bind_dsp(nb::module_& module) {
    for (const auto bind : {bind_options, bind_tuner, bind_channelizer, bind_correlator,
                            bind_upfirdn, bind_cross_plan}) {
        bind(module);
    }
}

}  // namespace twiddle::python
