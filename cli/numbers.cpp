#include "numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "console.hpp"

namespace twiddle::cli {
namespace {

struct Suffix {
    std::string_view text;
    double factor;
};

/// The number that starts the text, and the rest in lower case.
std::optional<std::pair<double, std::string>> split(std::string_view text) {
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    double value = 0;
    const char* const end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, value);
    if (error != std::errc{}) {
        return std::nullopt;
    }
    std::string rest = lower_case({stop, end});
    std::erase(rest, ' ');
    return std::pair{value, rest};
}

std::optional<double> read_quantity(const std::string& text, std::initializer_list<Suffix> prefixes,
                                    std::initializer_list<std::string_view> units) {
    const auto parts = split(text);
    if (!parts) {
        return std::nullopt;
    }
    for (const Suffix& prefix : prefixes) {
        for (const std::string_view unit : units) {
            const double value = parts->first * prefix.factor;
            if (parts->second == fmt::format("{}{}", prefix.text, unit) && std::isfinite(value)) {
                // The product may be a hair off the whole number that was meant.
                const double whole = std::round(value);
                return std::abs(value - whole) <= std::abs(value) * 4e-16 ? whole : value;
            }
        }
    }
    return std::nullopt;
}

}  // namespace

double parse_number(const std::string& text) {
    // Radio users write 433.92m and 433.92mhz for mega, and some write that in this form too.
    if (text.ends_with("mHz") || text.ends_with("mS/s")) {
        throw UsageError(fmt::format(
            "'{}' may mean milli or mega; write milli with an exponent, as 100e-3, and mega with M",
            text));
    }
    const auto value = read_quantity(text, {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}},
                                     {"", "hz", "sps", "s/s"});
    if (!value) {
        throw UsageError(
            fmt::format("'{}' is not a number; write it as 0.5, 2.4e6, 250k or 433.92MHz", text));
    }
    return *value;
}

double parse_positive(const std::string& text) {
    const double value = parse_number(text);
    if (value <= 0) {
        throw UsageError(fmt::format("it must be more than zero, not {}", text));
    }
    return value;
}

double parse_at_least_zero(const std::string& text) {
    const double value = parse_number(text);
    if (value < 0) {
        throw UsageError(fmt::format("it must be at least zero, not {}", text));
    }
    return value;
}

std::pair<double, double> parse_range(const std::string& text) {
    const std::vector<std::string> ends =
        split_at(text, text.find(':') != std::string::npos ? ':' : ',');
    if (ends.size() != 2 || parse_number(ends[0]) >= parse_number(ends[1])) {
        throw UsageError(
            fmt::format("'{}' is not LOW:HIGH, with the low end under the high one", text));
    }
    return {parse_number(ends[0]), parse_number(ends[1])};
}

double parse_seconds(const std::string& text) {
    const auto value = read_quantity(
        text, {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"min", 60}, {"h", 3600}}, {""});
    if (!value || *value < 0) {
        throw UsageError(
            fmt::format("'{}' is not a time; write it as 1.5, 2s, 100ms or 5min", text));
    }
    return *value;
}

std::vector<std::string> split_at(const std::string& text, char separator) {
    std::vector<std::string> parts(1);
    for (const char letter : text) {
        if (letter == separator) {
            parts.emplace_back();
        } else if (letter != ' ') {
            parts.back() += letter;
        }
    }
    return parts;
}

std::vector<double> parse_series(const std::string& text, std::size_t most) {
    constexpr double resolution = 1e9;
    std::vector<double> series;
    for (const std::string& range : split_at(text, ',')) {
        const std::vector<std::string> parts = split_at(range, ':');
        const double first = parse_number(parts.front());
        const double step = parts.size() == 3 ? parse_number(parts[1]) : 1;
        const double steps = step == 0 ? -1 : (parse_number(parts.back()) - first) / step + 1e-9;
        if (parts.size() > 3 || steps < 0) {
            throw UsageError(fmt::format(
                "'{}' is not a range; write it as FIRST:LAST or FIRST:STEP:LAST", range));
        }
        if (steps >= static_cast<double>(most - series.size())) {
            throw UsageError(fmt::format("'{}' holds more than {} numbers", text, most));
        }
        for (int index = 0; index <= steps; ++index) {
            series.push_back(std::round((first + index * step) * resolution) / resolution);
        }
    }
    return series;
}

std::uint64_t parse_count(const std::string& text) {
    constexpr double largest = 0x1p63;
    std::uint64_t exact = 0;
    const char* const end = text.data() + text.size();
    if (const auto [stop, error] = std::from_chars(text.data(), end, exact);
        error == std::errc{} && stop == end) {
        return exact;
    }
    const bool is_power = text.starts_with("2^");
    std::optional<double> value = read_quantity(text.substr(is_power ? 2 : 0),
                                                {{"", 1},
                                                 {"k", 1e3},
                                                 {"m", 1e6},
                                                 {"g", 1e9},
                                                 {"ki", 0x1p10},
                                                 {"mi", 0x1p20},
                                                 {"gi", 0x1p30}},
                                                {""});
    if (value && is_power) {
        value = std::exp2(*value);
    }
    if (!value || *value < 0 || *value > largest || *value != std::floor(*value)) {
        throw UsageError(fmt::format(
            "'{}' is not a whole number from 0 to 2^63; write it as 1024, 10M or 2^20", text));
    }
    return static_cast<std::uint64_t>(*value);
}

std::function<std::size_t(const std::string&)> count_between(std::size_t lowest,
                                                             std::size_t highest) {
    return [=](const std::string& text) {
        const std::uint64_t value = parse_count(text);
        if (value < lowest || value > highest) {
            throw UsageError(
                fmt::format("it must be from {} to {}, not {}", lowest, highest, text));
        }
        return value;
    };
}

Prefix::Prefix(double value) {
    constexpr std::array<std::string_view, 8> symbols{"n", "u", "m", "", "k", "M", "G", "T"};
    constexpr double plain = 3;
    const double thousands = value == 0 ? 0 : std::floor(std::log10(std::abs(value)) / 3);
    const double index = std::clamp<double>(thousands + plain, 0, symbols.size() - 1);
    factor = std::pow(1000, index - plain);
    symbol = symbols.at(static_cast<std::size_t>(index));
}

std::string with_unit(double value, std::string_view unit, int digits) {
    // It is rounded first, or 999.99 would come out as 1e+03 with no prefix.
    const double rounded = std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
    const Prefix prefix{rounded};
    return fmt::format("{:.{}g} {}{}", rounded / prefix.factor, std::max(digits, 3), prefix.symbol,
                       unit);
}

}  // namespace twiddle::cli
