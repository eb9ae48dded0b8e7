#include "arrays.hpp"
#include "pickling.hpp"

namespace twiddle::python {
namespace {

void bind_packet(nb::module_& module) {
    const auto of_header = [](auto PacketHeader::* part) {
        return [part](const Packet& self) { return self.header.*part; };
    };
    picklable(nb::class_<Packet>(module, "Packet", "One OFDM packet, as it was received."),
              [](auto& self) {
                  auto& header = self.header;
                  return std::tie(self.start, self.samples, self.status, self.bytes, self.offset,
                                  self.clock_offset, self.snr, self.evm, self.swapped_iq,
                                  header.constellation.modulation, header.constellation.labels,
                                  header.code_rate, header.number, header.is_last,
                                  header.packet_bytes, header.length, header.crc32);
              })
        .def_ro("start", &Packet::start, "The index of the first sample of the preamble.")
        .def_prop_ro(
            "status", [](const Packet& self) { return to_string(self.status); },
            "ok, bad-check, bad-header or cut-short.")
        .def_prop_ro(
            "data",
            [](const Packet& self) { return nb::bytes(self.bytes.data(), self.bytes.size()); },
            "The bytes of the payload that this packet carries.")
        .def_prop_ro("number", of_header(&PacketHeader::number),
                     "The packet's index in the payload, from 0.")
        .def_prop_ro("is_last", of_header(&PacketHeader::is_last),
                     "Whether this packet ends the payload.")
        .def_prop_ro("packet_bytes", of_header(&PacketHeader::packet_bytes),
                     "The number of bytes in each packet except the last.")
        .def_prop_ro("crc32", of_header(&PacketHeader::crc32),
                     "The checksum of the payload up to the end of this packet.")
        .def_prop_ro(
            "modulation",
            [](const Packet& self) { return to_string(self.header.constellation.modulation); },
            "The modulation, such as 16qam.")
        .def_prop_ro(
            "code_rate", [](const Packet& self) { return to_string(self.header.code_rate); },
            "The code rate, such as 3/4.")
        .def_ro("offset", &Packet::offset, "The carrier frequency offset, in hertz.")
        .def_ro("clock_offset", &Packet::clock_offset,
                "How much faster the sender's sample clock is, in parts per million.")
        .def_ro("snr", &Packet::snr,
                "The signal-to-noise ratio over the whole sampled band, in decibels.")
        .def_ro("evm", &Packet::evm,
                "The RMS distance of the carriers from the nearest points of the constellation.")
        .def_ro("swapped_iq", &Packet::swapped_iq, "Whether I and Q were exchanged.")
        .def("__repr__", [](const Packet& self) {
            return nb::str("<Packet {} at {}: {} bytes, {}>")
                .format(self.header.number, self.start, self.header.length, to_string(self.status));
        });
}

}  // namespace

void bind_packets(nb::module_& module) {
    bind_packet(module);
    nb::class_<PacketTransmitter>(module, "PacketTransmitter")
        .def("__init__",
             [](PacketTransmitter* self, const Device& device, const OfdmLayout& layout,
                std::string_view modulation, std::string_view labels, std::string_view code_rate,
                std::size_t packet_bytes) {
                 const nb::gil_scoped_release release;
                 new (self) PacketTransmitter{device,
                                              {layout,
                                               {parse_modulation(modulation), parse_labels(labels)},
                                               parse_code_rate(code_rate),
                                               packet_bytes}};
             })
        .def_prop_ro("packet_bytes", &PacketTransmitter::packet_bytes)
        .def("push",
             [](PacketTransmitter& self, const nb::bytes& data) {
                 const std::span bytes{static_cast<const std::uint8_t*>(data.data()), data.size()};
                 std::vector<std::complex<float>> samples;
                 {
                     const nb::gil_scoped_release release;
                     samples = self.push(bytes);
                 }
                 return to_numpy(std::move(samples));
             })
        .def("finish", [](PacketTransmitter& self) { return to_numpy(self.finish()); });
    nb::class_<PacketReceiver>(module, "PacketReceiver")
        .def("__init__", [](PacketReceiver* self, const Device& device, const OfdmLayout& layout,
                            double rate) { new (self) PacketReceiver{device, {layout, rate}}; })
        .def(
            "push",
            [](PacketReceiver& self, const InArray& samples) {
                return self.push(span_of<const std::complex<float>>(samples));
            },
            WithoutGil{})
        .def("finish", &PacketReceiver::finish, WithoutGil{});
}

}  // namespace twiddle::python
