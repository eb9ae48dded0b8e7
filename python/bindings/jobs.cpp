// Work on whole files.
#include <nanobind/stl/filesystem.h>

#include "arrays.hpp"
#include "interrupt.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;

/// Calls `work(file)` on a new output or, with no path, on null. The file appears if it succeeds.
template <class Work>
auto with_output(Interrupt& interrupt, const std::optional<Path>& path, const Work& work) {
    return interrupt.run([&] {
        if (!path) {
            return work(nullptr);
        }
        OutputFile file{*path, {.keep_waiting = [&] { return !interrupt.is_raised(); }}};
        auto result = work(&file);
        interrupt.check();
        file.commit();
        return result;
    });
}

/// It takes over the recording, if there is one, and otherwise opens the array at `path`.
nb::tuple transform_file(const Device& device, const Path& path, Recording* recording,
                         const std::optional<Path>& output, bool inverse, bool real,
                         std::size_t dims, std::optional<std::size_t> length, Norm norm,
                         bool verify) {
    const FileFftOptions options{inverse, real, dims, length, norm, verify};
    Interrupt interrupt;
    const FileFftResult result = with_output(interrupt, output, [&](OutputFile* file) {
        FileFft job =
            recording != nullptr ? FileFft{std::move(*recording), options} : FileFft{path, options};
        return job.run(device, file, [&](std::uint64_t) { return !interrupt.is_raised(); });
    });
    const std::span shape = result.shape.extents();
    return nb::make_tuple(std::vector(shape.begin(), shape.end()),
                          result.type.kind + std::to_string(result.type.bytes), result.rows,
                          result.method, result.error, result.warnings);
}

nb::tuple receive_file(const Device& device, Recording& recording,
                       const std::optional<Path>& output, const std::optional<OfdmLayout>& layout) {
    Interrupt interrupt;
    std::vector<std::uint8_t> payload;
    OfdmReception result = with_output(interrupt, output, [&](OutputFile* file) {
        const auto keep = [&](std::span<const std::uint8_t> piece) {
            if (file == nullptr) {
                payload.insert(payload.end(), piece.begin(), piece.end());
            }
            return !interrupt.is_raised();
        };
        return receive_ofdm(device, recording, {file, keep, layout, [&](std::uint64_t) {
                                                    return !interrupt.is_raised();
                                                }});
    });
    const ModemOptions& modem = result.sent.modem;
    return nb::make_tuple(nb::bytes{payload.data(), payload.size()}, result.intact, result.evm,
                          to_numpy(std::move(result.points)), modem.layout,
                          to_string(modem.constellation.modulation), result.sent.symbols(),
                          result.unused_samples);
}

}  // namespace

void bind_jobs(nb::module_& module) {
    module.def("fft_file", transform_file, "device"_a, "path"_a, "recording"_a.none(),
               "output"_a.none(), "inverse"_a, "real"_a, "dims"_a, "length"_a.none(), "norm"_a,
               "verify"_a);
    module.def("receive_ofdm", receive_file, "device"_a, "recording"_a, "output"_a.none(),
               "layout"_a.none());
}

}  // namespace twiddle::python
