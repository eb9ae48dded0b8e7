#include "wifi/report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace twiddle::cli {
namespace {

std::string to_hex(std::span<const std::uint8_t> bytes) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text(2 * bytes.size(), '0');
    for (std::size_t index = 0; index < bytes.size(); ++index) {
        text[2 * index] = digits[bytes[index] / 16];
        text[2 * index + 1] = digits[bytes[index] % 16];
    }
    return text;
}

/// Such as " (MCS 7, short guard, subframe 2)".
std::string remarks(const WifiFrame& frame) {
    std::string text = frame.mcs ? fmt::format(", MCS {}", *frame.mcs) : "";
    text += frame.short_guard ? ", short guard" : "";
    text += frame.subframe ? fmt::format(", subframe {}", *frame.subframe) : "";
    text += frame.unsupported.empty() ? "" : ", " + frame.unsupported;
    return text.empty() ? "" : fmt::format(" ({})", text.substr(2));
}

}  // namespace

std::string table_heading(bool shows_center) {
    return fmt::format("{:>12}{} {:>6} {:>6} {:>11} {:>7} {:>7}  status\n", "start",
                       shows_center ? "      MHz" : "", "Mbit/s", "bytes", "offset kHz", "SNR dB",
                       "EVM dB");
}

std::string table_row(const WifiFrame& frame, std::uint64_t start, bool shows_center) {
    return fmt::format("{:>12}{} {:>6.3g} {:>6} {:>11.1f} {:>7.1f} {:>7.1f}  {}{}\n", start,
                       shows_center ? fmt::format(" {:>8.6g}", frame.center / 1e6) : "", frame.mbps,
                       frame.length, frame.offset / 1e3, frame.snr, decibels(frame.evm * frame.evm),
                       to_string(frame.status), remarks(frame));
}

Json to_json(const WifiFrame& frame, std::uint64_t start, double sample_rate) {
    Json entry{{"start", start},
               {"time", static_cast<double>(start) / sample_rate},
               {"status", to_string(frame.status)},
               {"fcs_ok", frame.status == WifiStatus::ok},
               {"rate", frame.mbps},
               {"mbps", frame.mbps},
               {"length", frame.length},
               {"offset", frame.offset},
               {"snr", frame.snr},
               {"evm", frame.evm},
               {"psdu", to_hex(frame.psdu)},
               {"center", frame.center}};
    if (frame.mcs) {
        entry.update({{"mcs", *frame.mcs}, {"short_guard", frame.short_guard}});
    }
    if (frame.subframe) {
        entry["subframe"] = *frame.subframe;
    }
    if (!frame.unsupported.empty()) {
        entry["unsupported"] = frame.unsupported;
    }
    if (frame.swapped_iq) {
        entry["swapped_iq"] = true;
    }
    return entry;
}

}  // namespace twiddle::cli
