#include "flags.hpp"

#include <map>

namespace twiddle::cli {

std::string with_flags(std::string_view message) {
    static const std::map<std::string_view, std::string_view> flags{{"channels", "--channels"},
                                                                    {"dataset", "--dataset"},
                                                                    {"dims", "--dims"},
                                                                    {"duration", "--duration"},
                                                                    {"fft_size", "--fft"},
                                                                    {"format", "--format"},
                                                                    {"full_scale", "--full-scale"},
                                                                    {"iq", "--iq"},
                                                                    {"iq=False", "--real"},
                                                                    {"iq=True", "--iq"},
                                                                    {"length", "--length"},
                                                                    {"overlap", "--overlap"},
                                                                    {"real", "--real"},
                                                                    {"sample_rate", "--rate"},
                                                                    {"start", "--start"},
                                                                    {"types", "--types"}};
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
