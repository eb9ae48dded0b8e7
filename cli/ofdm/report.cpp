#include "ofdm/report.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "numbers.hpp"
#include "ofdm/options.hpp"
#include "ofdm/pictures.hpp"

namespace twiddle::cli {

Json to_json(const Device& device, const OfdmReception& got) {
    Json result = json_result(device.info().id);
    result.update({{"modulation", to_string(got.sent.modem.constellation.modulation)},
                   {"bytes", got.sent.payload_bytes},
                   {"symbols", got.sent.symbols()},
                   {"unused_samples", got.unused_samples},
                   {"evm", got.evm},
                   {"intact", got.intact}});
    if (!got.packets) {
        return result;
    }
    const PacketReport& report = *got.packets;
    const auto if_measured = [&](double value) {
        return got.points.empty() ? Json{} : Json(value);
    };
    Json ranges = Json::array();
    for (const LostPackets& lost : report.lost_ranges) {
        ranges.push_back({{"first_packet", lost.first_packet},
                          {"packets", lost.packets},
                          {"first_byte", lost.first_byte},
                          {"bytes", lost.bytes}});
    }
    result.update(
        {{"code_rate", got.sent.packets ? Json(to_string(got.sent.packets->code_rate)) : Json{}},
         {"samples", report.samples},
         {"snr", if_measured(report.snr)},
         {"offset", if_measured(report.offset)},
         {"clock_offset", if_measured(report.clock_offset)},
         {"swapped_iq", report.swapped_iq},
         {"packets", report.received},
         {"lost_packets", report.lost},
         {"damaged_packets", report.damaged},
         {"foreign_packets", report.foreign},
         {"length_is_known", report.length_is_known},
         {"lost", ranges}});
    return result;
}

std::string summary(const Device& device, const OfdmReception& got, bool has_rate) {
    const std::string last_lines =
        fmt::format("EVM {}; checksum {}\nRan on {}\n", describe_evm(got.evm),
                    got.intact ? "good" : "BAD", describe(device.info()));
    if (!got.packets) {
        return fmt::format("{} bytes from {} symbols of {}{}\n{}", got.sent.payload_bytes,
                           got.sent.symbols(), describe(got.sent),
                           got.unused_samples == 0
                               ? ""
                               : fmt::format("; {} samples left over", got.unused_samples),
                           last_lines);
    }
    const PacketReport& report = *got.packets;
    return fmt::format(
        "{} bytes as {}\n{} packets received, {} lost{}\n"
        "SNR {:.1f} dB; carrier offset {}; clock offset {:.1f} ppm\n{}",
        got.sent.payload_bytes, describe(got.sent), report.received, report.lost,
        report.length_is_known ? "" : ", and the end is missing", report.snr,
        has_rate ? with_unit(report.offset, "Hz")
                 : fmt::format("{:.3g} cycles per sample", report.offset),
        std::abs(report.clock_offset) < 0.05 ? 0 : report.clock_offset, last_lines);
}

std::string describe_loss(const OfdmReception& got) {
    constexpr std::size_t most_ranges = 5;
    const PacketReport& report = got.packets.value();
    if (report.received == 0) {
        return report.damaged == 0
                   ? fmt::format(
                         "no packet of {} was found; check the layout, and that the samples "
                         "are at the transmitter's rate",
                         describe(got.sent.modem.layout))
                   : fmt::format(
                         "all {} packets are damaged; check the layout, or send them with a "
                         "lower --modulation or --code-rate",
                         report.damaged);
    }
    std::string ranges;
    for (const LostPackets& lost :
         std::span{report.lost_ranges}.first(std::min(most_ranges, report.lost_ranges.size()))) {
        ranges += fmt::format("{}{} to {}", ranges.empty() ? "" : ", ", lost.first_byte,
                              lost.first_byte + lost.bytes - 1);
    }
    const std::string zeros =
        fmt::format("zeros stand for the {} lost packet(s), at bytes {}{}", report.lost, ranges,
                    report.lost_ranges.size() > most_ranges ? " and more" : "");
    return "the payload is not whole: " +
           (report.lost != 0 ? zeros + (report.length_is_known ? "" : ", and its end is missing")
            : report.length_is_known ? "its packets are not all of one payload"
                                     : "its end is missing");
}

}  // namespace twiddle::cli
