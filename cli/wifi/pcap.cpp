#include "wifi/pcap.hpp"

#include <algorithm>
#include <cmath>

namespace twiddle::cli {
namespace {

/// A number, with its lowest byte first.
std::string bytes_of(std::uint64_t number, std::size_t count) {
    std::string bytes;
    for (std::size_t index = 0; index < count; ++index) {
        bytes += static_cast<char>(number >> 8 * index);
    }
    return bytes;
}

std::uint64_t microseconds(double seconds) {
    return static_cast<std::uint64_t>(std::llround(1e6 * std::clamp(seconds, 0.0, 4e9)));
}

std::string radiotap(const WifiFrame& frame, double time, std::optional<double> center) {
    // Which fields are present, and their flags.
    constexpr unsigned timer_flags_and_rate = 0b111;
    constexpr unsigned channel = 0b1000;
    constexpr unsigned ends_in_check = 0x10;
    constexpr unsigned failed_check = 0x40;
    constexpr unsigned ofdm = 0x40;
    constexpr unsigned in_2_ghz = 0x80;
    constexpr unsigned in_5_ghz = 0x100;
    constexpr std::size_t header_bytes = 8;

    std::string fields =
        bytes_of(microseconds(time), 8) +
        bytes_of(ends_in_check | (frame.status == WifiStatus::ok ? 0 : failed_check), 1) +
        bytes_of(static_cast<std::uint64_t>(std::lround(2 * frame.mbps)), 1);
    const bool is_tuned = center >= 1e6 && center < 65e9;
    if (is_tuned) {
        fields += bytes_of(static_cast<std::uint64_t>(std::lround(*center / 1e6)), 2) +
                  bytes_of(ofdm | (center < 3e9 ? in_2_ghz : in_5_ghz), 2);
    }
    return bytes_of(0, 2) + bytes_of(header_bytes + fields.size(), 2) +
           bytes_of(timer_flags_and_rate | (is_tuned ? channel : 0), 4) + fields;
}

}  // namespace

std::string pcap_header() {
    constexpr unsigned magic = 0xA1B2C3D4;
    constexpr unsigned longest_record = 65535;
    constexpr unsigned radiotap_link = 127;
    return bytes_of(magic, 4) + bytes_of(2, 2) + bytes_of(4, 2) + bytes_of(0, 8) +
           bytes_of(longest_record, 4) + bytes_of(radiotap_link, 4);
}

std::string pcap_record(const WifiFrame& frame, double origin, double time,
                        std::optional<double> center) {
    constexpr std::uint64_t million = 1'000'000;
    const std::string packet =
        radiotap(frame, time, center) + std::string(frame.psdu.begin(), frame.psdu.end());
    const std::uint64_t stamp = microseconds(origin) + microseconds(time);
    return bytes_of(stamp / million, 4) + bytes_of(stamp % million, 4) +
           bytes_of(packet.size(), 4) + bytes_of(packet.size(), 4) + packet;
}

}  // namespace twiddle::cli
