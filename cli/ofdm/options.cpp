#include "ofdm/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "console.hpp"
#include "numbers.hpp"

namespace twiddle::cli {
namespace {

std::vector<int> parse_carriers(const std::string& text) {
    std::vector<int> carriers;
    for (const double number : parse_series(text, OfdmLayout::max_fft_size)) {
        if (number != std::floor(number) || std::abs(number) > OfdmLayout::max_fft_size) {
            throw UsageError(fmt::format("{} is not the number of a carrier", number));
        }
        carriers.push_back(static_cast<int>(number));
    }
    return carriers;
}

}  // namespace

void WaveformOptions::declare(Command& command) {
    declare_layout(command);
    command.option(
        {"--labels", "KIND",
         "Bit-to-symbol mapping: wifi or nr (default: nr for an NR layout, otherwise wifi)"},
        labels_, parse_labels);
}

void WaveformOptions::declare_layout(Command& command) {
    command.option({"--layout", "NAME",
                    "Carrier layout: plain, wifi or nr:KHZ[:RESOURCE_BLOCKS] (default: plain)"},
                   preset_, lower_case);
    command.option(
        {"--fft", "N", "FFT size, or carriers per symbol (default: 128, or the layout's)"}, fft_,
        count_between(OfdmLayout::min_fft_size, OfdmLayout::max_fft_size));
    command.option(
        {"--prefix", "N", "Length of the cyclic prefix in samples (default: 16, or the layout's)"},
        prefix_, parse_count);
    command.option({"--nulls", "LIST", "Carriers to leave empty, such as 0,-64:-57,57:63"}, nulls_,
                   parse_carriers);
    command.option({"--pilots", "LIST", "Carriers to use as pilots, such as -56:8:56"}, pilots_,
                   parse_carriers);
}

std::optional<std::pair<unsigned, std::size_t>> WaveformOptions::nr() const {
    const std::vector<std::string> parts = split_at(preset_.value_or(""), ':');
    if (parts.front() != "nr" || parts.size() > 3) {
        return std::nullopt;
    }
    constexpr double most_khz = 1e6;
    const double spacing = parts.size() > 1 ? parse_positive(parts[1]) : 30;
    const double khz = spacing < 1000 ? spacing : spacing / 1000;
    if (khz != std::floor(khz) || khz > most_khz) {
        throw UsageError(fmt::format("--layout: {} is not an NR spacing, such as 30", parts[1]));
    }
    return {{static_cast<unsigned>(khz), parts.size() > 2 ? parse_count(parts[2]) : 0}};
}

OfdmLayout WaveformOptions::preset() const {
    if (preset_.value_or("plain") == "plain") {
        const std::size_t size = fft_.value_or(128);
        return OfdmLayout::plain(size, std::min<std::size_t>(size, 16));
    }
    if (const auto numbers = nr()) {
        return OfdmLayout::nr(numbers->first, numbers->second, fft_.value_or(0));
    }
    if (preset_ != "wifi") {
        throw UsageError(fmt::format(
            "unknown layout '{}'; use plain, wifi, or nr:KHZ[:RESOURCE_BLOCKS]", *preset_));
    }
    if (fft_.value_or(64) != 64) {
        throw UsageError("the wifi layout has 64 carriers; leave out --fft");
    }
    return OfdmLayout::wifi();
}

OfdmLayout WaveformOptions::layout() const {
    OfdmLayout layout;
    check_usage([&] {
        layout = preset().with_nulls(nulls_).with_pilots(pilots_);
        if (prefix_) {
            layout.prefixes = {*prefix_};
        }
        layout.validate();
    });
    return layout;
}

Constellation WaveformOptions::constellation(Modulation modulation) const {
    return {modulation, labels_.value_or(nr() ? Labels::nr : Labels::wifi)};
}

std::optional<double> WaveformOptions::sample_rate() const {
    if (const auto numbers = nr()) {
        return 1e3 * numbers->first * static_cast<double>(preset().fft_size);
    }
    return preset_ == "wifi" ? std::optional{20e6} : std::nullopt;
}

void declare_modulation(Command& command, Modulation& modulation) {
    command.option(
        {"--modulation", "NAME", "Modulation: bpsk, qpsk, 16qam, 64qam or 256qam (default: qpsk)"},
        modulation, parse_modulation);
}

std::string describe(const OfdmLayout& layout) {
    return fmt::format(
        "{}-point OFDM with {} data carriers{}", layout.fft_size, layout.data.size(),
        layout.pilots.empty() ? "" : fmt::format(" and {} pilots", layout.pilots.size()));
}

std::string describe(const OfdmTransmission& sent) {
    return fmt::format(
        "{}{} on {}", to_string(sent.modem.constellation.modulation),
        sent.packets ? fmt::format(" packets of code rate {}", to_string(sent.packets->code_rate))
                     : "",
        describe(sent.modem.layout));
}

}  // namespace twiddle::cli
