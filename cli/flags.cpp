#include "flags.hpp"

#include <map>

namespace twiddle::cli {
namespace {

const std::map<std::string_view, std::string_view>& flags_by_option() {
    static const std::map<std::string_view, std::string_view> flags{
        {"band", "--band"},
        {"before", "--before"},
        {"capture", "--capture"},
        {"capture_limit", "--capture-limit"},
        {"center", "--center"},
        {"channel", "--channel"},
        {"channels", "--channels"},
        {"dataset", "--dataset"},
        {"depth", "--depth"},
        {"detrend", "--detrend"},
        {"dims", "--dims"},
        {"doppler", "--doppler"},
        {"duration", "--duration"},
        {"edge_on", "--edge-on"},
        {"face_on", "--face-on"},
        {"false_alarm_rate", "--false-alarm-rate"},
        {"fft_size", "--fft"},
        {"format", "--format"},
        {"full_scale", "--full-scale"},
        {"gain", "--gain"},
        {"grid", "--grid"},
        {"hubble", "--hubble"},
        {"integrate", "--integrate"},
        {"into", "--into"},
        {"iq", "--iq"},
        {"iq=False", "--real"},
        {"iq=True", "--iq"},
        {"layout", "--layout"},
        {"length", "--length"},
        {"length_unit", "--length-unit"},
        {"margin", "--margin"},
        {"mask", "--mask"},
        {"mass_unit", "--mass-unit"},
        {"mcs", "--mcs"},
        {"min_gap", "--min-gap"},
        {"molecular_weight", "--molecular-weight"},
        {"output_rate", "--output-rate"},
        {"overlap", "--overlap"},
        {"oversample", "--oversample"},
        {"packet_bytes", "--packet-bytes"},
        {"packets", "--packets"},
        {"pick", "--pick"},
        {"rbw", "--rbw"},
        {"real", "--real"},
        {"rest_frame", "--rest-frame"},
        {"sample_rate", "--rate"},
        {"scale_factor", "--scale-factor"},
        {"span", "--span"},
        {"start", "--start"},
        {"taps", "--taps"},
        {"template_format", "--template-format"},
        {"template_iq", "--template-iq"},
        {"template_iq=False", "--template-real"},
        {"template_iq=True", "--template-iq"},
        {"threshold", "--threshold"},
        {"types", "--types"},
        {"units", "--units"},
        {"velocity_unit", "--velocity-unit"},
        {"width", "--width"}};
    return flags;
}

}  // namespace

std::string with_flags(std::string_view message) {
    const auto& flags = flags_by_option();
    constexpr std::size_t none = std::string::npos;
    std::string text{message};
    for (std::size_t open = text.find('`'); open != none; open = text.find('`', open + 1)) {
        const std::size_t close = text.find('`', open + 1);
        if (close == none) {
            break;
        }
        const std::string option = text.substr(open + 1, close - open - 1);
        const std::size_t equals = flags.contains(option) ? none : option.find('=');
        if (const auto flag = flags.find(option.substr(0, equals)); flag != flags.end()) {
            const std::string value = equals == none ? "" : " " + option.substr(equals + 1);
            text.replace(open, close + 1 - open, std::string{flag->second} + value);
        }
    }
    return text;
}

}  // namespace twiddle::cli
