#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "arrays.hpp"
#include "interrupt.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;

template <class Real>
nb::object read_samples(Recording& recording) {
    const RecordingInfo& info = recording.info();
    Interrupt interrupt;
    return to_numpy(interrupt.run([&] {
        std::vector<Real> numbers;
        numbers.reserve(info.samples.value_or(0) * info.channels * info.format.components());
        while (recording.append_next(numbers, std::chrono::milliseconds{50})) {
            interrupt.check();
        }
        return numbers;
    }));
}

void open_recording(Recording* self, const std::filesystem::path& path,
                    const std::optional<std::string>& format, std::optional<double> rate,
                    std::optional<double> center, std::optional<std::size_t> channels,
                    std::optional<bool> iq, std::optional<double> full_scale,
                    std::optional<double> zero, bool swap_iq, double start,
                    std::optional<double> duration, const std::optional<std::string>& dataset,
                    std::optional<double> gain, bool stereo_is_iq) {
    const nb::gil_scoped_release release;
    new (self) Recording{
        path,
        {format ? std::optional{parse_format(*format)} : std::nullopt, rate, center, channels, iq,
         full_scale, zero, swap_iq, start, duration, dataset.value_or(""), gain, stereo_is_iq}};
}

/// Those of the opening, and then those of all that has been read.
std::vector<std::string> warnings_of(const Recording& recording) {
    std::vector<std::string> texts = recording.info().warnings;
    const std::vector<Overflow> overflows = recording.overflows();
    for (std::string& text :
         recording.stream_warnings(overflows.empty() ? 0 : overflows.back().sample + 1)) {
        texts.push_back(std::move(text));
    }
    return texts;
}

using Captures = std::vector<std::pair<std::uint64_t, std::optional<double>>>;

Recording recording_of(const InArray& samples, std::string_view format, std::size_t channels,
                       std::optional<double> rate, const Captures& captures,
                       std::uint64_t skipped_samples) {
    RecordingInfo info;
    info.name = "recording";
    info.format = parse_format(format);
    info.stored_format = format;
    info.channels = channels;
    info.sample_rate = rate;
    info.skipped_samples = skipped_samples;
    for (const auto& [first_sample, center] : captures) {
        info.captures.push_back({first_sample, center});
    }
    return {std::move(info), span_of<const std::byte>(samples)};
}

nb::tuple load_snapshot(const std::filesystem::path& path, const std::vector<std::string>& types,
                        const std::string& weight, const std::optional<std::string>& kernel,
                        std::optional<double> radius_scale, std::optional<std::size_t> neighbors,
                        const std::optional<Vector3>& box, const std::string& box_unit,
                        bool velocities, bool radii, std::optional<double> molecular_weight,
                        const UnitOptions& units) {
    Interrupt interrupt;
    const SnapshotOptions options{
        .types = types,
        .weight = weight,
        .kernel = kernel ? std::optional{parse_kernel(*kernel)} : std::nullopt,
        .radius_scale = radius_scale,
        .neighbors = neighbors,
        .box = box,
        .checkpoint = [&] { interrupt.check(); },
        .units = units,
        .box_unit = box_unit,
        .molecular_weight = molecular_weight,
        .velocities = velocities,
        .radii = radii};
    Snapshot snapshot = interrupt.run([&] { return read_snapshot(path, options); });
    Particles& particles = snapshot.particles;
    const Shape shape{particles.size(), 3};
    nb::dict fields;
    fields["positions"] = to_numpy_as<double>(std::move(particles.positions), shape);
    fields["masses"] = to_numpy(std::move(particles.masses));
    if (radii) {
        fields["radii"] = to_numpy(std::move(particles.radii));
    }
    if (!particles.values.empty()) {
        fields["values"] = to_numpy(std::move(particles.values));
    }
    if (!particles.velocities.empty()) {
        fields["velocities"] = to_numpy_as<double>(std::move(particles.velocities), shape);
    }
    if (!snapshot.weight.assumption.empty()) {
        fields["assumption"] = snapshot.weight.assumption;
    }
    fields["kernel"] = to_string(snapshot.kernel);
    fields["box"] = snapshot.box;
    fields["box_origin"] = snapshot.box_origin;
    fields["units"] = nb::cast(snapshot.units, nb::rv_policy::copy);
    return nb::make_tuple(fields, snapshot.warnings);
}

}  // namespace

void bind_files(nb::module_& module) {
    nb::class_<Recording>(module, "Recording")
        .def("__init__", open_recording, "path"_a, "format"_a = nb::none(), "rate"_a = nb::none(),
             "center"_a = nb::none(), "channels"_a = nb::none(), "iq"_a = nb::none(),
             "full_scale"_a = nb::none(), "zero"_a = nb::none(), "swap_iq"_a = false,
             "start"_a = 0.0, "duration"_a = nb::none(), "dataset"_a = nb::none(),
             "gain"_a = nb::none(), "stereo_is_iq"_a = false)
        .def_static("of", recording_of, "samples"_a, "format"_a, "channels"_a, "rate"_a.none(),
                    "captures"_a, "skipped_samples"_a, nb::keep_alive<0, 1>())
        .def_prop_ro("format", [](const Recording& self) { return self.info().stored_format; })
        .def_prop_ro("rate", [](const Recording& self) { return self.info().sample_rate; })
        .def_prop_ro("channels", [](const Recording& self) { return self.info().channels; })
        .def_prop_ro("skipped_samples",
                     [](const Recording& self) { return self.info().skipped_samples; })
        .def("has_extension",
             [](const Recording& self, const std::string& name) {
                 return self.info().extensions.contains(name);
             })
        .def_prop_ro("warnings", warnings_of)
        .def("captures",
             [](const Recording& self) {
                 nb::list captures;
                 for (const Capture& capture : self.info().captures) {
                     captures.append(nb::make_tuple(capture.first_sample, capture.center));
                 }
                 const std::optional<double> center = self.info().captures.back().center;
                 for (const Overflow& overflow : self.overflows()) {
                     if (overflow.sample != 0) {
                         captures.append(nb::make_tuple(overflow.sample, center));
                     }
                 }
                 return captures;
             })
        .def("read", [](Recording& self) {
            return self.info().format.fits_a_float() ? read_samples<float>(self)
                                                     : read_samples<double>(self);
        });
    module.def("is_snapshot", is_snapshot, WithoutGil{});
    module.def("read_snapshot", load_snapshot, "path"_a, "types"_a, "weight"_a, "kernel"_a.none(),
               "radius_scale"_a.none(), "neighbors"_a.none(), "box"_a.none(), "box_unit"_a,
               "velocities"_a, "radii"_a, "molecular_weight"_a.none(), "units"_a);
}

}  // namespace twiddle::python
