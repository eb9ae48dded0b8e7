#include "arrays.hpp"
#include "dsp.hpp"
#include "pickling.hpp"
#include "twiddle/wifi_recording.hpp"

namespace twiddle::python {
namespace {

void bind_frame(nb::module_& module) {
    picklable(nb::class_<WifiFrame>(module, "WifiFrame", "One Wi-Fi frame, as it was received."),
              [](auto& self) {
                  return std::tie(self.start, self.status, self.mbps, self.length, self.offset,
                                  self.snr, self.evm, self.psdu, self.center, self.header_seconds,
                                  self.mcs, self.short_guard, self.subframe, self.unsupported,
                                  self.swapped_iq);
              })
        .def_ro("start", &WifiFrame::start, "The first sample of its preamble.")
        .def_prop_ro(
            "status", [](const WifiFrame& self) { return to_string(self.status); },
            "ok, bad-check, bad-header, high-throughput or cut-short.")
        .def_ro("mbps", &WifiFrame::mbps, "Its data rate.")
        .def_ro("length", &WifiFrame::length, "In bytes, with the check sequence.")
        .def_ro("offset", &WifiFrame::offset, "Of the carrier, in hertz.")
        .def_ro("snr", &WifiFrame::snr, "In decibels, over the whole sampled band.")
        .def_ro("evm", &WifiFrame::evm, "The RMS distance from the nearest points.")
        .def_prop_ro(
            "psdu",
            [](const WifiFrame& self) { return nb::bytes(self.psdu.data(), self.psdu.size()); },
            "Its bytes, with the check sequence.")
        .def_ro("center", &WifiFrame::center, "Of its channel, in hertz.")
        .def_ro("header_seconds", &WifiFrame::header_seconds,
                "From its start to its first symbol of data.")
        .def_ro("mcs", &WifiFrame::mcs, "Of an 802.11n frame, and otherwise None.")
        .def_ro("short_guard", &WifiFrame::short_guard, "Whether it has the short guard interval.")
        .def_ro("subframe", &WifiFrame::subframe, "Its place in an A-MPDU, from 0, or None.")
        .def_ro("unsupported", &WifiFrame::unsupported,
                "Why a high-throughput frame is not decoded, such as LDPC.")
        .def_ro("swapped_iq", &WifiFrame::swapped_iq, "Whether I and Q were exchanged.")
        .def("__repr__", [](const WifiFrame& self) {
            return nb::str("<WifiFrame at {}: {} bytes at {:g} Mbit/s, {}>")
                .format(self.start, self.length, self.mbps, to_string(self.status));
        });
}

template <class Receiver>
nb::class_<Receiver> bind_stream(nb::class_<Receiver> type) {
    return type
        .def(
            "push",
            [](Receiver& self, const InArray& samples) {
                return self.push(span_of<const std::complex<float>>(samples));
            },
            WithoutGil{})
        .def("finish", &Receiver::finish, WithoutGil{});
}

}  // namespace

void bind_wifi(nb::module_& module) {
    using namespace nb::literals;
    bind_frame(module);
    bind_stream(nb::class_<WifiRecordingReceiver>(module, "WifiRecordingReceiver"))
        .def(
            "__init__",
            [](WifiRecordingReceiver* self, const Recording& recording, double rate,
               unsigned threads, const std::optional<std::pair<double, double>>& band) {
                new (self) WifiRecordingReceiver{recording, {rate, threads, 0, band_of(band)}};
            },
            "recording"_a, "rate"_a, "threads"_a, "band"_a.none(), nb::keep_alive<1, 2>());
    bind_stream(nb::class_<WifiReceiver>(module, "WifiReceiver"))
        .def(
            "__init__",
            [](WifiReceiver* self, double rate, unsigned threads, double center,
               const std::optional<std::pair<double, double>>& band) {
                new (self) WifiReceiver{{rate, threads, center, band_of(band)}};
            },
            "rate"_a, "threads"_a, "center"_a, "band"_a.none())
        .def("channels", &WifiReceiver::channels);
    module.def(
        "make_wifi_frame",
        [](const nb::bytes& data, unsigned mbps, unsigned seed, bool has_fcs,
           std::optional<unsigned> mcs, bool short_guard) {
            return to_numpy(
                make_wifi_frame({static_cast<const std::uint8_t*>(data.data()), data.size()},
                                {mbps, seed, has_fcs, mcs, short_guard}));
        },
        "data"_a, "mbps"_a, "seed"_a, "has_fcs"_a, "mcs"_a.none(), "short_guard"_a);
}

}  // namespace twiddle::python
