// Samples in NumPy arrays and in text, with a column for each channel.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <regex>

#include "core/text.hpp"
#include "io/layout.hpp"
#include "io/npy_array.hpp"
#include "io/recoder.hpp"
#include "io/text_table.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

void set_channels(std::size_t columns, bool may_be_iq, Layout& layout) {
    const std::string& name = layout.samples->name();
    if (columns == 0 || columns > RecordingOptions::max_channels) {
        throw FileError(concat(name, " has ", columns,
                               " columns; time must run down the rows, with at most ",
                               RecordingOptions::max_channels, " channels across"));
    }
    if (columns == 2 && may_be_iq && !layout.iq.value) {
        throw FileError(
            name +
            " has two columns; give --iq if they are I and Q, or --real if they are two channels");
    }
    if (layout.format.origin == Origin::option) {
        throw FileError(name + " has a type of its own; leave out --format");
    }
    if (columns > 1) {
        layout.channels.offer(columns, Origin::header);
    }
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> choices) {
    return std::ranges::count(choices, plain_name(name)) != 0;
}

/// A name or a unit such as "Time (ms)", "t_us" or "Second".
std::optional<double> seconds_per_unit(const std::string& name, const std::string& unit) {
    static const std::regex heading{
        R"((?:t|time|timestamp|zeit|x-axis)(?:[ _/,]+(?:in )?|(?=[(\[])|$)(.*))"};
    static const std::regex seconds{
        "[(\\[ ]*(|m|milli|u|\xC2\xB5|\xCE\xBC|micro|n|nano|p|pico)(?:s|sec|secs|seconds?)[)\\] "
        "]*"};
    std::smatch match;
    const std::string lower = detail::lower_case(name.substr(0, 64));
    const bool is_time = std::regex_match(lower, match, heading);
    const std::string text = is_time && match.length(1) != 0 ? match.str(1)
                             : unit.empty() && !is_time ? lower
                                                        : detail::lower_case(unit.substr(0, 64));
    if (!std::regex_match(text, match, seconds) || (!is_time && text == "s" && unit.empty())) {
        return is_time && text.empty() ? std::optional{1.0} : std::nullopt;
    }
    const std::string prefix = match.str(1);
    return prefix.empty()                       ? 1
           : prefix == "m" || prefix == "milli" ? 1e-3
           : prefix[0] == 'n'                   ? 1e-9
           : prefix[0] == 'p'                   ? 1e-12
                                                : 1e-6;
}

bool is_i(const std::string& name) {
    return is_one_of(name, {"i", "re", "real", "inphase"});
}

bool is_q(const std::string& name) {
    return is_one_of(name, {"q", "im", "imag", "imaginary", "quadrature"});
}

/// The step of numbers that rise evenly, to within `slack` steps.
std::optional<double> even_step(std::span<const double> numbers, double slack) {
    const double step =
        (numbers.back() - numbers.front()) / static_cast<double>(numbers.size() - 1);
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        const double miss =
            std::abs(numbers[index] - numbers.front() - step * static_cast<double>(index));
        if (std::isnan(miss) || step <= 0 || miss > slack * step) {
            return std::nullopt;
        }
    }
    return step;
}

/// To 12 digits, so that a round rate stays round.
std::optional<double> rate_of(double seconds) {
    return detail::to_number<double>(concat(1 / seconds));
}

struct Column {
    std::string name;
    std::string unit;
    std::vector<double> numbers;
};

/// Leaves the columns that are signals, and takes the rate from one that is time.
void drop_axes(std::vector<Column>& columns, Layout& layout) {
    const std::string& name = layout.samples->name();
    for (auto column = columns.begin(); column != columns.end() && columns.size() > 1;) {
        const std::optional<double> unit = seconds_per_unit(column->name, column->unit);
        // Printed times are rounded.
        const std::optional<double> step = even_step(column->numbers, unit ? 0.51 : 0.25);
        if (unit && !step && layout.sample_rate.origin != Origin::option) {
            throw FileError(
                concat("the times in ", name,
                       " do not rise in even steps; resample it, or give --rate to ignore them"));
        }
        constexpr std::size_t least_ramp = 8;
        const bool is_ramp =
            step && column->numbers.size() >= least_ramp && column == columns.begin();
        if (unit && step) {
            layout.sample_rate.offer(rate_of(*step * *unit), Origin::header);
        } else if (is_ramp && !layout.sample_rate.value) {
            layout.warnings.push_back(concat(
                "the first column of ", name, " rises by ", *step,
                " in each row, and is left out; if it is in seconds, give --rate ", 1 / *step));
        }
        column = unit || is_ramp ? columns.erase(column) : column + 1;
    }
}

}  // namespace

void read_npy_samples(Layout& layout) {
    NpyArray array{std::move(layout.samples)};
    layout.samples = std::move(array.elements);
    std::vector<std::size_t> extents{array.shape.extents().begin(), array.shape.extents().end()};
    std::erase(extents, 1);
    if (extents.size() > 2) {
        throw FileError(concat(layout.samples->name(), " has the shape ", to_string(array.shape),
                               "; samples have one axis, or two with channels"));
    }
    const NpyType type = array.type;
    set_channels(extents.size() == 2 ? extents[1] : 1, !type.is_complex(), layout);
    const std::size_t bytes = type.bytes / (type.is_complex() ? 2 : 1);
    const bool is_integer = type.kind == 'i' || type.kind == 'u';
    if (is_integer ? bytes <= 4 : bytes >= 4) {
        const std::string order = bytes == 1 ? "" : type.big_endian ? "_be" : "_le";
        layout.format.offer(parse_format(concat(type.is_complex() ? 'c' : 'r',
                                                is_integer ? type.kind : 'f', 8 * bytes, order)),
                            Origin::header);
        return;
    }
    // These have no full scale, and are taken as they are.
    layout.format.offer(Format::rf64, Origin::header);
    layout.stored_component = concat(type.kind, 8 * bytes);
    layout.samples = recode(
        std::move(layout.samples),
        {bytes, sizeof(double), [=](auto in, auto out) {
             convert_numbers(type, in.data(), bytes,
                             {reinterpret_cast<double*>(out.data()), out.size() / sizeof(double)});
         }});
}

void read_text_samples(Layout& layout) {
    const auto is_header = [](std::span<const std::string> names) {
        const auto is_time = [](const std::string& name) {
            return plain_name(name).starts_with('t') && seconds_per_unit(name, "");
        };
        const auto is_value = [](const std::string& name) {
            return name.find(':') != std::string::npos || detail::to_number<double>(name);
        };
        return (std::ranges::any_of(names, is_i) && std::ranges::any_of(names, is_q)) ||
               (names.size() > 1 && std::ranges::any_of(names, is_time) &&
                std::ranges::none_of(names, is_value));
    };
    TextTable table{*layout.samples, is_header, 1};
    const std::vector<std::size_t> numeric = table.numeric_columns();
    if (numeric.empty()) {
        throw FileError(layout.samples->name() + " has no rows of numbers");
    }
    std::vector<Column> columns;
    for (std::vector<double>& numbers : table.read(numeric)) {
        const auto entry = [&](const auto& list) {
            return numeric[columns.size()] < list.size() ? list[numeric[columns.size()]] : "";
        };
        columns.push_back({entry(table.names()), entry(table.units()), std::move(numbers)});
    }
    // Rigol's oscilloscopes number the rows, and put the time between them under "Increment".
    const auto increment = static_cast<std::size_t>(
        std::ranges::find(table.names(), "increment", plain_name) - table.names().begin());
    if (increment < table.units().size()) {
        const double step = detail::to_number<double>(table.units()[increment]).value_or(0);
        layout.sample_rate.offer(step > 0 ? rate_of(step) : std::nullopt, Origin::header);
    }
    drop_axes(columns, layout);
    const auto i = std::ranges::find_if(columns, is_i, &Column::name);
    const auto q = std::ranges::find_if(columns, is_q, &Column::name);
    if (i != columns.end() && q != columns.end()) {
        columns = {std::move(*i), std::move(*q)};
        layout.iq.offer(true, Origin::header);
    } else if (std::ranges::any_of(table.names(), is_i) &&
               std::ranges::any_of(table.names(), is_q)) {
        throw FileError(layout.samples->name() +
                        " has columns for I and Q, but no numbers in one of them");
    }
    set_channels(columns.size(), columns.front().name.empty(), layout);
    layout.format.offer(Format::rf64, Origin::header);
    std::vector<std::byte> bytes(columns.size() * columns.front().numbers.size() * sizeof(double));
    for (std::size_t index = 0; index < bytes.size() / sizeof(double); ++index) {
        std::memcpy(&bytes[index * sizeof(double)],
                    &columns[index % columns.size()].numbers[index / columns.size()],
                    sizeof(double));
    }
    layout.samples = in_memory(layout.samples->name(), std::move(bytes));
}

}  // namespace twiddle::io
