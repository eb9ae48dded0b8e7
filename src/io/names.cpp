// What a recording's name and extension say about it.
#include <algorithm>
#include <array>
#include <regex>
#include <utility>

#include "core/text.hpp"
#include "io/layout.hpp"

namespace twiddle {

std::optional<Format> format_of_extension(const std::filesystem::path& path) {
    static constexpr auto meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"cu8", " .cu8 .uc8 .complex16u "},
        {"ci8", " .ci8 .cs8 .sc8 .c8 .complex16s "},
        {"ci16", " .ci16 .cs16 .sc16 .c16 .complex32s "},
        {"cu16", " .cu16 .complex32u "},
        {"ci32", " .ci32 .cs32 .sc32 .c32 "},
        {"cf32", " .cf32 .fc32 .cfile .complex "},
        {"cf64", " .cf64 .fc64 "},
        {"rf32", " .f32 .rf32 "},
        {"rf64", " .f64 .rf64 "},
        {"ri16", " .s16 .ri16 "},
        {"ri8", " .s8 .ri8 "},
        {"ru8", " .u8 .ru8 "},
    });
    const std::string word = " " + detail::lower_case(path.extension().string()) + " ";
    for (const auto& [format, extensions] : meanings) {
        if (extensions.find(word) != std::string_view::npos) {
            return parse_format(format);
        }
    }
    static const std::regex sigmf_name{R"( \.([cr](f32|f64|[iu](32|16))_[lb]e) )"};
    std::smatch match;
    return std::regex_match(word, match, sigmf_name) ? std::optional{parse_format(match.str(1))}
                                                     : std::nullopt;
}

namespace io {
namespace {

/// From digits and a prefix in lower case, where "m" is mega. Some recorders write "_" for ".".
std::optional<double> hertz(std::string digits, const std::string& prefix = "") {
    std::ranges::replace_if(digits, [](char mark) { return mark == '_' || mark == ','; }, '.');
    const char* const exponent = prefix == "k"   ? "e3"
                                 : prefix == "m" ? "e6"
                                 : prefix == "g" ? "e9"
                                                 : "";
    return detail::to_number<double>(digits + exponent);
}

void offer_rate(Layout& layout, const std::optional<double>& rate) {
    if (rate > 0) {
        layout.sample_rate.offer(rate, Origin::name);
    }
}

void offer_center(Layout& layout, const std::optional<double>& center) {
    layout.named_center = layout.named_center ? layout.named_center : center;
    layout.center.offer(center, Origin::name);
}

/// Numbers with units, between separators, as rtl_433, SatDump and most others write them.
void read_units(const std::string& stem, Layout& layout) {
    static const std::regex quantity{
        R"((?:^|[^a-z0-9.,])(\d+(?:[.,]\d+)?)([kmg]?)(hz|sps|)(?=$|[^a-z0-9]))"};
    for (std::sregex_iterator next{stem.begin(), stem.end(), quantity}, end; next != end; ++next) {
        const std::smatch& match = *next;
        const std::optional<double> value = hertz(match[1], match[2]);
        if (match[3] == "sps" || (match[3] == "" && match[2] == "k")) {
            offer_rate(layout, value);
        } else if (match[3] == "hz" || (match[3] == "" && match[2] == "m")) {
            offer_center(layout, value);
        }
    }
}

}  // namespace

void read_name(const std::filesystem::path& path, Layout& layout) {
    static const std::regex gqrx{R"(gqrx_\d+_\d+_(\d+)_(\d+)_fc)"};
    static const std::regex osmocom{R"(-f([0-9.]+(?:e\+?\d+)?)-s([0-9.]+(?:e\+?\d+)?)(?:-t|$))"};
    static const std::regex radio_hacker{
        R"(-(\d+(?:[_,.]\d+)?)([kmg]?)hz-(\d+(?:[_,.]\d+)?)([kmg]?)sps)"};
    static const std::regex satdump{R"(_\d+sps_\d+hz)"};
    static const std::regex kiwi{R"(\d{8}t\d{6}z_(\d+)_)"};
    static const std::regex radio{R"((?:^|[^a-z])iq(?:$|[^a-z])|baseband)"};

    // What SDR#, HDSDR, SDR++, WebSDR and KiwiSDR call the sound that they have demodulated.
    static const std::regex audio{
        R"((?:^|[^a-z])(?:audio|websdr)(?:$|[^a-z])|[_ -](?:af|amn?|sam|[ul]s[bn]|cwn?|n?b?fm|wfm)$)"};

    const std::string stem = detail::lower_case(path.stem().string());
    layout.format.offer(format_of_extension(path), Origin::name);
    std::smatch match;
    if (std::regex_search(stem, match, gqrx) || std::regex_search(stem, match, osmocom)) {
        layout.format.offer(Format::cf32, Origin::name);
        offer_center(layout, hertz(match[1]));
        offer_rate(layout, hertz(match[2]));
    } else if (std::regex_search(stem, match, radio_hacker)) {
        offer_center(layout, hertz(match[1], match[2]));
        offer_rate(layout, hertz(match[3], match[4]));
    } else if (std::regex_search(stem, match, kiwi)) {
        offer_center(layout, hertz(match[1]));
    } else {
        read_units(stem, layout);
    }
    layout.named_signal = std::regex_search(stem, radio)   ? NamedSignal::iq
                          : std::regex_search(stem, audio) ? NamedSignal::audio
                                                           : NamedSignal::unknown;
    if (std::regex_search(stem, satdump) && layout.format.origin == Origin::name) {
        layout.iq.offer(true, Origin::name);
    }
}

}  // namespace io
}  // namespace twiddle
