#include <nanobind/stl/tuple.h>

#include "arrays.hpp"
#include "interrupt.hpp"
#include "pickling.hpp"

namespace twiddle::python {
namespace {

using namespace nb::literals;
using Sample = Modem::Sample;

struct DeviceModem {
    Device device;
    Modem modem;
};

/// A method that takes an input, an output and a first symbol, and hands them to `call`.
template <class In, class Out, class... Extra, class Call>
auto transfer(Call call) {
    return [call](DeviceModem& self, const InArray& in, const OutArray& out, Extra... extra) {
        const View<const In> from = input<In>(self.device, in);
        output<Out>(self.device, out,
                    [&](const View<Out>& to) { (self.modem.*call)(from, to, extra...); });
    };
}

void bind_layout(nb::module_& module) {
    picklable(nb::class_<OfdmLayout>(
                  module, "OfdmLayout",
                  "What each carrier of an OFDM symbol holds. Carriers count from DC.\n\nMake one "
                  "with `OfdmLayout.plain(fft=128, prefix=16)` for data on every carrier, "
                  "`OfdmLayout.wifi()` for 802.11a/g, or `OfdmLayout.nr(spacing_khz=30, "
                  "resource_blocks=0, fft=0)` for 5G NR."),
              [](auto& self) {
                  return std::tie(self.fft_size, self.data, self.pilots, self.prefixes,
                                  self.pilot_signs);
              })
        .def_static("plain", &OfdmLayout::plain, "fft"_a = 128, "prefix"_a = 16,
                    "Data on every carrier, from DC up and then the negative ones.")
        .def_static("wifi", &OfdmLayout::wifi, "802.11a/g: 48 data carriers and 4 pilots of 64.")
        .def_static(
            "nr", &OfdmLayout::nr, "spacing_khz"_a = 30, "resource_blocks"_a = 0, "fft"_a = 0,
            "5G NR with the normal prefix. If `resource_blocks` or `fft` is zero, it is chosen so "
            "that the blocks fill 80% of the FFT. If both are zero, the FFT size is 4096.")
        .def(
            "with_nulls",
            [](const OfdmLayout& self, const std::vector<int>& carriers) {
                return self.with_nulls(carriers);
            },
            "carriers"_a, "Returns a copy in which these data carriers are left empty.")
        .def(
            "with_pilots",
            [](const OfdmLayout& self, const std::vector<int>& carriers) {
                return self.with_pilots(carriers);
            },
            "carriers"_a, "Returns a copy in which these data carriers are pilots.")
        .def("samples_for", &OfdmLayout::samples_for, "symbols"_a, "first_symbol"_a = 0,
             "Returns the number of samples in this many symbols, starting at `first_symbol`.")
        .def(
            "symbols_in", &OfdmLayout::symbols_in, "samples"_a, "first_symbol"_a = 0,
            "Returns the number of whole symbols in this many samples, starting at `first_symbol`.")
        .def_ro("fft", &OfdmLayout::fft_size,
                "The FFT size, which is the number of carriers in a symbol.")
        .def_rw("data", &OfdmLayout::data,
                "The data carriers, in the order in which bits fill them.")
        .def_rw("prefixes", &OfdmLayout::prefixes,
                "The length of each symbol's prefix, in samples. The list repeats.");
}

void bind_link(nb::module_& module) {
    nb::class_<LinkOptions>(module, "Link")
        .def("__init__",
             [](LinkOptions* self, const OfdmLayout& layout, std::string_view modulation,
                std::string_view labels, bool rayleigh,
                const std::vector<std::complex<double>>& taps, std::uint64_t seed) {
                 const Fading fading = rayleigh       ? Fading::rayleigh
                                       : taps.empty() ? Fading::none
                                                      : Fading::multipath;
                 const LinkOptions options{layout,
                                           {parse_modulation(modulation), parse_labels(labels)},
                                           fading,
                                           taps,
                                           seed};
                 options.validate();
                 new (self) LinkOptions{options};
             })
        .def("theory", theoretical_ber)
        .def("simulate", [](const LinkOptions& self, const Device& device, double ebn0_db,
                            std::uint64_t errors, std::uint64_t bits) {
            Interrupt interrupt;
            const BerPoint point = interrupt.run([&] {
                return LinkSimulator{device, self}.run(
                    ebn0_db, {errors, bits},
                    [&](const BerPoint&) { return !interrupt.is_raised(); });
            });
            return std::tuple{point.bits, point.errors, point.confidence().low,
                              point.confidence().high};
        });
}

}  // namespace

void bind_modem(nb::module_& module) {
    bind_layout(module);
    bind_link(module);
    nb::class_<DeviceModem>(module, "Modem")
        .def("__init__",
             [](DeviceModem* self, const Device& device, const OfdmLayout& layout,
                std::string_view modulation, std::string_view labels, std::size_t channels,
                bool spread) {
                 const nb::gil_scoped_release release;
                 new (self) DeviceModem{device,
                                        {device,
                                         {layout,
                                          {parse_modulation(modulation), parse_labels(labels)},
                                          channels,
                                          spread}}};
             })
        .def_prop_ro("bits_per_symbol",
                     [](const DeviceModem& self) { return self.modem.bits_per_symbol(); })
        .def("samples_for_bytes",
             [](const DeviceModem& self, std::uint64_t bytes, std::uint64_t first) {
                 return self.modem.samples_for_bytes(bytes, first);
             })
        .def("modulate", transfer<std::uint8_t, Sample, std::uint64_t>(&Modem::modulate),
             WithoutGil{})
        .def("demodulate", transfer<Sample, std::uint8_t, std::uint64_t>(&Modem::demodulate),
             WithoutGil{})
        .def("demodulate_soft",
             transfer<Sample, float, double, std::uint64_t>(&Modem::demodulate_soft), WithoutGil{})
        .def("equalize", transfer<Sample, Sample, std::uint64_t>(&Modem::equalize), WithoutGil{})
        .def(
            "set_response",
            [](DeviceModem& self, const InArray& gains) {
                self.modem.set_response(span_of<const Sample>(gains));
            },
            WithoutGil{})
        .def("estimate_response", [](DeviceModem& self, const InArray& samples,
                                     std::uint64_t first) {
            std::vector<Sample> gains;
            {
                const nb::gil_scoped_release release;
                gains = self.modem.estimate_response(input<Sample>(self.device, samples), first);
            }
            return to_numpy(std::move(gains));
        });
}

}  // namespace twiddle::python
