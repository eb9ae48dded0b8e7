#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "pickling.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;

struct DeviceSpectrum {
    Device device;
    Spectrum spectrum;

    void push(const InArray& samples) {
        const std::span bytes = span_of<const std::byte>(samples);
        if (is_on_host(samples)) {
            spectrum.push(bytes);
        } else {
            spectrum.push(wrap(device, samples, bytes, {bytes.size()}));
        }
    }
};

void bind_options(nb::module_& module) {
    nb::class_<SpectrumOptions>(module, "SpectrumOptions")
        .def(
            "__init__",
            [](SpectrumOptions* self, std::string_view format, std::size_t fft,
               std::string_view window, double overlap, bool density, bool max_only,
               std::optional<double> rate, double center, double calibration, bool detrend,
               std::size_t taps) {
                new (self) SpectrumOptions{parse_format(format),
                                           fft,
                                           parse_window(window),
                                           overlap,
                                           density ? Scale::density : Scale::power,
                                           max_only ? TraceSet::max : TraceSet::all,
                                           rate,
                                           center,
                                           calibration,
                                           detrend};
                self->taps = taps;
                self->validate();
            },
            "format"_a, "fft"_a, "window"_a, "overlap"_a, "density"_a, "max_only"_a,
            "rate"_a.none(), "center"_a, "calibration"_a, "detrend"_a, "taps"_a);
    using Levels = std::tuple<std::size_t, double, std::optional<double>>;
    nb::class_<ProductOptions>(module, "ProductOptions")
        .def(
            "__init__",
            [](ProductOptions* self, std::optional<std::size_t> rows,
               const std::optional<Levels>& levels, bool max_time) {
                new (self) ProductOptions{.max_time = max_time};
                if (rows) {
                    self->waterfall = WaterfallOptions{*rows};
                }
                if (levels) {
                    self->persistence = PersistenceOptions{
                        std::get<0>(*levels), std::get<1>(*levels), std::get<2>(*levels)};
                }
            },
            "rows"_a.none(), "levels"_a.none(), "max_time"_a);
}

template <class Owner, class T>
auto array_of(std::vector<T> Owner::* member) {
    return [member](const Owner& owner) { return to_numpy(owner.*member); };
}

void bind_traces(nb::module_& module) {
    picklable(
        nb::class_<Peak>(module, "Peak", "A peak of the max trace, placed between bins."),
        [](auto& self) { return std::tie(self.bin, self.frequency, self.level, self.height); })
        .def_ro("bin", &Peak::bin, "Its index in the traces.")
        .def_ro("frequency", &Peak::frequency, "In the unit of the traces.")
        .def_ro("level", &Peak::level, "In decibels.")
        .def_ro("height", &Peak::height, "In decibels over the noise floor.")
        .def("__repr__", [](const Peak& peak) {
            return nb::str("Peak(frequency={}, level={:.2f})").format(peak.frequency, peak.level);
        });
    picklable(nb::class_<Traces>(module, "Traces"),
              [](auto& self) {
                  return std::tie(self.frequency, self.max, self.mean, self.min, self.frames,
                                  self.skipped_frames, self.unused_samples, self.bin_spacing,
                                  self.resolution_bandwidth, self.fft_size, self.hop,
                                  self.window.kind, self.window.beta, self.scale, self.taps);
              })
        .def("frequency", array_of(&Traces::frequency))
        .def("max", array_of(&Traces::max))
        .def("mean", array_of(&Traces::mean))
        .def("min", array_of(&Traces::min))
        .def_ro("frames", &Traces::frames)
        .def_ro("skipped_frames", &Traces::skipped_frames)
        .def_ro("unused_samples", &Traces::unused_samples)
        .def_ro("bin_spacing", &Traces::bin_spacing)
        .def_ro("resolution_bandwidth", &Traces::resolution_bandwidth)
        .def("peaks", [](const Traces& self, std::size_t count, double prominence,
                         double spacing) { return find_peaks(self, {count, prominence, spacing}); })
        .def("noise_floor", noise_floor)
        .def("noise_density", noise_density)
        .def("band_power", [](const Traces& self, double low,
                              double high) { return band_power(self, {low, high}); })
        .def("occupied_band", [](const Traces& self, double low, double high, double share) {
            const Band band = occupied_band(self, {low, high}, share);
            return std::pair{band.low, band.high};
        });
}

void bind_products(nb::module_& module) {
    picklable(nb::class_<Products>(module, "Products"),
              [](auto& self) {
                  return std::tie(
                      self.max_sample, self.waterfall.bins_per_column, self.waterfall.frequency,
                      self.waterfall.first_sample, self.waterfall.frames, self.waterfall.max,
                      self.waterfall.mean, self.persistence.low, self.persistence.step,
                      self.persistence.levels, self.persistence.bins, self.persistence.counts);
              })
        .def("max_sample", array_of(&Products::max_sample))
        .def("row_starts",
             [](const Products& self) { return to_numpy(self.waterfall.first_sample); })
        .def("waterfall",
             [](const Products& self, bool mean) {
                 return to_numpy(mean ? self.waterfall.mean : self.waterfall.max);
             })
        .def("counts", [](const Products& self) { return to_numpy(self.persistence.counts); })
        .def("levels",
             [](const Products& self) {
                 return std::tuple{self.persistence.levels, self.persistence.step,
                                   self.persistence.low};
             })
        .def("occupancy",
             [](const Products& self, double threshold) {
                 return to_numpy(occupancy(self.persistence, threshold));
             })
        .def("bursts", [](const Products& self, const Traces& traces, double margin) {
            nb::list bursts;
            const BurstSearch search = search_bursts(traces, self.waterfall, margin);
            for (const Burst& burst : search.bursts) {
                bursts.append(nb::make_tuple(burst.first_sample, burst.samples, burst.band.low,
                                             burst.band.high, burst.level));
            }
            return nb::make_tuple(bursts, search.left_out);
        });
}

}  // namespace

void bind_spectrum(nb::module_& module) {
    module.def("window", [](std::string_view name, std::size_t length) {
        return to_numpy(window_coefficients(parse_window(name), length));
    });
    bind_options(module);
    bind_traces(module);
    bind_products(module);
    nb::class_<DeviceSpectrum>(module, "Spectrum")
        .def("__init__",
             [](DeviceSpectrum* self, const Device& device, const SpectrumOptions& options,
                const ProductOptions& products) {
                 const nb::gil_scoped_release release;
                 new (self) DeviceSpectrum{device, {device, options, products}};
             })
        .def("push", &DeviceSpectrum::push, WithoutGil{})
        .def(
            "traces", [](DeviceSpectrum& self) { return self.spectrum.traces(); }, WithoutGil{})
        .def(
            "products", [](DeviceSpectrum& self) { return self.spectrum.products(); }, WithoutGil{})
        .def(
            "reset", [](DeviceSpectrum& self) { self.spectrum.reset(); }, WithoutGil{})
        .def(
            "merge",
            [](DeviceSpectrum& self, DeviceSpectrum& other) {
                self.spectrum.merge(other.spectrum);
            },
            WithoutGil{});
}

}  // namespace twiddle::python
