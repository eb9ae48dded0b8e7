// A whole recording through the tuner, the channelizer or the correlator.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include "dsp.hpp"
#include "interrupt.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;

/// The options of a job, which Ctrl-C ends.
struct Call {
    Call(std::optional<std::size_t> channel, const std::optional<Path>& path,
         const std::optional<std::string>& format, std::vector<Path> keep)
        : reading{channel, [this](std::uint64_t) { return !interrupt.is_raised(); }},
          output{path.value_or(Path{}),
                 format ? std::optional{parse_format(*format)} : std::nullopt,
                 [this](std::span<const std::byte> more) {
                     const auto* const first = reinterpret_cast<const std::uint8_t*>(more.data());
                     bytes.insert(bytes.end(), first, first + more.size());
                 },
                 std::move(keep)} {}

    /// Each output's path, rate and captures; the bytes, if there was no path; and the warnings.
    template <class Work>
    nb::tuple run(const Work& work) {
        const Extraction result = interrupt.run(work);
        nb::list outputs;
        for (const WrittenRecording& written : result.outputs) {
            std::vector<std::pair<std::uint64_t, std::optional<double>>> captures;
            for (const Capture& capture : written.info.captures) {
                captures.emplace_back(capture.first_sample, capture.center);
            }
            outputs.append(nb::make_tuple(Path{written.info.name}, written.info.sample_rate,
                                          captures, to_string(written.info.format),
                                          written.info.channels));
        }
        return nb::make_tuple(outputs, to_numpy(std::move(bytes)), result.warnings);
    }

    Interrupt interrupt;
    std::vector<std::uint8_t> bytes;
    ReadingOptions reading;
    SampleOutput output;
};

}  // namespace

void bind_extraction(nb::module_& module) {
    using Channel = std::optional<std::size_t>;
    using Text = std::optional<std::string>;
    module.def(
        "extract",
        [](const Device& device, Recording& recording, Channel channel,
           const std::optional<Path>& path, const Text& format, std::vector<Path> keep,
           const TunerOptions& tuning, const std::optional<Path>& annotations) {
            Call call{channel, path, format, std::move(keep)};
            return call.run([&] {
                return extract(device, recording,
                               {tuning.band, tuning.output_rate, tuning.filter, annotations,
                                call.reading, call.output});
            });
        },
        "device"_a, "recording"_a, "channel"_a.none(), "output"_a.none(), "format"_a.none(),
        "keep"_a, "tuning"_a, "annotations"_a.none());
    module.def(
        "channelize",
        [](const Device& device, Recording& recording, Channel channel,
           const std::optional<Path>& path, const Text& format, std::vector<Path> keep,
           const ChannelizerOptions& bank) {
            Call call{channel, path, format, std::move(keep)};
            return call.run(
                [&] { return channelize(device, recording, {bank, call.reading, call.output}); });
        },
        "device"_a, "recording"_a, "channel"_a.none(), "output"_a.none(), "format"_a.none(),
        "keep"_a, "bank"_a);
    module.def(
        "correlate",
        [](const Device& device, Recording& recording, Channel channel, const InArray& templates,
           const CorrelatorOptions& search) {
            Call call{channel, {}, {}, {}};
            const Table table = table_of(templates);
            return to_python(call.interrupt.run([&] {
                return correlate(device, recording, table, {search, call.reading});
            }),
                             recording.info());
        },
        "device"_a, "recording"_a, "channel"_a.none(), "templates"_a, "search"_a);
    module.def("read_taps", [](const Path& path) {
        return to_numpy(read_taps(path, ChannelizerOptions::max_prototype));
    });
    module.def(
        "read_templates",
        [](const Path& path, const Text& format, std::optional<bool> iq,
           std::optional<double> rate) {
            const Templates read = read_templates(
                path, {.format = format ? std::optional{parse_format(*format)} : std::nullopt,
                       .sample_rate = rate,
                       .iq = iq});
            const std::span values = read.table.values();
            return nb::make_tuple(
                to_numpy_as<std::complex<double>>(std::vector(values.begin(), values.end()),
                                                  read.table.shape()),
                read.warnings);
        },
        "path"_a, "format"_a.none(), "iq"_a.none(), "rate"_a.none());
}

}  // namespace twiddle::python
