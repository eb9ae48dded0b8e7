#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "interrupt.hpp"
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

void bind_spectrum_options(nb::module_& module) {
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
               const std::optional<Levels>& levels, bool max_time, bool bursts,
               std::optional<double> min_gap, double false_alarm_rate) {
                new (self) ProductOptions{.max_time = max_time};
                if (bursts) {
                    self->bursts = DetectionOptions{min_gap, false_alarm_rate};
                }
                if (rows) {
                    self->waterfall = WaterfallOptions{*rows};
                }
                if (levels) {
                    self->persistence = PersistenceOptions{
                        std::get<0>(*levels), std::get<1>(*levels), std::get<2>(*levels)};
                }
            },
            "rows"_a.none(), "levels"_a.none(), "max_time"_a, "bursts"_a, "min_gap"_a.none(),
            "false_alarm_rate"_a);
}

template <class Owner, class T>
auto array_of(std::vector<T> Owner::* member) {
    return [member](const Owner& owner) { return to_numpy(owner.*member); };
}

void bind_traces(nb::module_& module) {
    picklable(
        nb::class_<Peak>(
            module, "Peak",
            "A peak of a trace, whose frequency and level are interpolated between bins."),
        [](auto& self) { return std::tie(self.bin, self.frequency, self.level, self.height); })
        .def_ro("bin", &Peak::bin, "The index of the peak's bin in the traces.")
        .def_ro("frequency", &Peak::frequency,
                "The frequency in hertz, or in cycles per sample if the rate is unknown.")
        .def_ro("level", &Peak::level, "The peak's level, in decibels.")
        .def_ro("height", &Peak::height, "The peak's height over the noise floor, in decibels.")
        .def("__repr__", [](const Peak& peak) {
            return nb::str("Peak(frequency={}, level={:.2f})").format(peak.frequency, peak.level);
        });
    picklable(nb::class_<Traces>(module, "Traces"),
              [](auto& self) {
                  return std::tie(self.frequency, self.max, self.mean, self.min, self.frames,
                                  self.skipped_frames, self.unused_samples, self.bin_spacing,
                                  self.resolution_bandwidth, self.fft_size, self.hop,
                                  self.window.kind, self.window.beta, self.scale, self.taps,
                                  self.sample_rate, self.decimation);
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
        .def("peaks",
             [](const Traces& self, std::size_t count, double prominence, double spacing,
                std::size_t trace) {
                 constexpr std::array traces{&Traces::max, &Traces::mean, &Traces::min};
                 return find_peaks(self, {count, prominence, spacing, traces.at(trace)});
             })
        .def("noise_floor", noise_floor)
        .def("noise_density", noise_density)
        .def("band_power", [](const Traces& self, double low,
                              double high) { return band_power(self, {low, high}); })
        .def("occupied_band", [](const Traces& self, double low, double high, double share) {
            const Band band = occupied_band(self, {low, high}, share);
            return std::pair{band.low, band.high};
        });
}

nb::tuple tuples_of(const Detection& detection) {
    nb::list bursts;
    for (const DetectedBurst& each : detection.bursts) {
        bursts.append(nb::make_tuple(each.first_sample, each.samples, each.band.low, each.band.high,
                                     each.power, each.snr, each.emitter));
    }
    nb::list emitters;
    for (const Emitter& each : detection.emitters) {
        emitters.append(nb::make_tuple(each.band.low, each.band.high, each.count, each.duty_cycle,
                                       each.power, each.snr));
    }
    return nb::make_tuple(bursts, emitters, detection.left_out);
}

void bind_products(nb::module_& module) {
    picklable(nb::class_<Products>(module, "Products"),
              [](auto& self) {
                  return std::tie(
                      self.max_sample, self.waterfall.bins_per_column, self.waterfall.frequency,
                      self.waterfall.first_sample, self.waterfall.frames, self.waterfall.max,
                      self.waterfall.mean, self.persistence.low, self.persistence.step,
                      self.persistence.levels, self.persistence.bins, self.persistence.counts,
                      self.detection.bursts, self.detection.emitters, self.detection.left_out);
              })
        .def("detection", [](const Products& self) { return tuples_of(self.detection); })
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

using Capturing = std::tuple<std::filesystem::path, double, double, std::uint64_t>;

nb::tuple analyze_recording(Recording& recording, const Device& device,
                            const SpectrumOptions& spectrum, const ProductOptions& products,
                            std::optional<std::pair<double, double>> span,
                            std::optional<double> rbw, const TriggerOptions* trigger) {
    Interrupt interrupt;
    const AnalysisOptions options{
        .spectrum = spectrum,
        .products = products,
        .progress = [&](std::uint64_t) { return !interrupt.is_raised(); },
        .span = span ? std::optional{Band{span->first, span->second}} : std::nullopt,
        .rbw = rbw,
        .trigger = trigger != nullptr ? std::optional{*trigger} : std::nullopt};
    Analysis analysis = interrupt.run([&] { return analyze(device, recording, options); });
    nb::list spectra;
    for (RecordingSpectrum& own : analysis.spectra) {
        nb::list violations;
        for (const Violation& each : analysis.violations.listed) {
            if (each.channel == own.channel && each.center == own.center) {
                violations.append(nb::make_tuple(each.first_sample, each.samples, each.band.low,
                                                 each.band.high, each.frequency, each.level,
                                                 each.excess, each.capture.string()));
            }
        }
        spectra.append(nb::make_tuple(own.channel, std::move(own.traces), std::move(own.products),
                                      violations));
    }
    return nb::make_tuple(spectra, analysis.warnings);
}

void bind_analysis(nb::module_& module) {
    nb::class_<Mask>(module, "Mask")
        .def(nb::init<std::vector<double>, std::vector<double>>())
        .def_static("read", &read_mask)
        .def_ro("warnings", &Mask::warnings);
    nb::class_<TriggerOptions>(module, "TriggerOptions")
        .def(
            "__init__",
            [](TriggerOptions* self, const Mask& mask, double margin, double min_gap,
               const std::optional<Capturing>& capture) {
                new (self) TriggerOptions{mask, margin, min_gap};
                if (capture) {
                    const auto& [folder, before, after, limit] = *capture;
                    self->capture = {folder, before, after, limit};
                }
            },
            "mask"_a, "margin"_a, "min_gap"_a, "capture"_a.none());
    module.def("analyze", analyze_recording, "recording"_a, "device"_a, "options"_a, "products"_a,
               "span"_a.none(), "rbw"_a.none(), "trigger"_a.none());
}

}  // namespace

void bind_spectrum(nb::module_& module) {
    bind_analysis(module);
    module.def("window", [](std::string_view name, std::size_t length) {
        return to_numpy(window_coefficients(parse_window(name), length));
    });
    bind_spectrum_options(module);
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
