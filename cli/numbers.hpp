// Numbers as people type and read them. The parsers throw UsageError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "command.hpp"

namespace twiddle::cli {

/// A finite number such as 0.5, 2.4e6, 250k, 433.92MHz or 2Msps.
double parse_number(const std::string& text);
double parse_positive(const std::string& text);
double parse_at_least_zero(const std::string& text);
/// LOW:HIGH or LOW,HIGH, with the first under the second.
std::pair<double, double> parse_range(const std::string& text);
/// A time of at least zero, such as 1.5, 2s, 100ms or 10us.
double parse_seconds(const std::string& text);
/// A whole number such as 1024, 10M, 1e9, 4Ki or 2^20.
std::uint64_t parse_count(const std::string& text);

/// Up to `most` numbers and ranges between commas, such as 1,4:6,10:5:30. A range is FIRST:LAST or
/// FIRST:STEP:LAST, and holds its last.
std::vector<double> parse_series(const std::string& text, std::size_t most);
/// There is always one more part than there are separators.
std::vector<std::string> split_at(const std::string& text, char separator);

inline std::string parse_text(const std::string& text) {
    return text;
}

/// A parser of whole numbers within limits.
std::function<std::size_t(const std::string&)> count_between(std::size_t lowest,
                                                             std::size_t highest);

/// A parser of one of several words.
template <class T>
auto one_of(std::vector<std::pair<std::string, T>> choices) {
    return [choices = std::move(choices)](const std::string& text) {
        std::string names;
        for (const auto& [name, value] : choices) {
            if (name == text) {
                return value;
            }
            names += (names.empty() ? "" : ", ") + name;
        }
        throw UsageError("'" + text + "' is not one of " + names);
    };
}

/// A power of a thousand, and its SI prefix.
struct Prefix {
    /// The one under which this value has one to three digits before the point.
    explicit Prefix(double value);

    double factor = 1;
    std::string_view symbol;
};

/// For example "433.92 MHz", to at most this many significant digits.
std::string with_unit(double value, std::string_view unit, int digits = 4);

}  // namespace twiddle::cli
