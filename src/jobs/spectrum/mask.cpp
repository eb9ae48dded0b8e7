// A mask's levels, and the files that hold one.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/text/table.hpp"
#include "twiddle/error.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/trigger.hpp"

namespace twiddle {
namespace {

namespace fs = std::filesystem;
using detail::concat;

constexpr std::size_t most_bytes = std::size_t{1} << 28;
/// The first digits of an exponent that stands for a cell's own unit, which overrides its column's.
constexpr std::string_view in_hertz = "0000";

/// Twiddle's own has rows of frequency, max, mean and min for each spectrum.
Mask from_array(const fs::path& path, const std::string& name) {
    const NpyFile file{path};
    const Shape& shape = file.shape();
    const std::size_t rank = shape.rank();
    if (file.type().is_complex() || rank < 2 || shape.size() == 0 ||
        (shape[rank - 1] != 2 && shape[rank - 2] != 2 && shape[rank - 2] != 4)) {
        throw FileError(concat(name, " has the shape ", to_string(shape),
                               "; a mask is two real columns or rows, of frequencies and levels"));
    }
    std::vector<double> numbers(shape.size());
    file.read(0, numbers);
    const bool has_columns = shape[rank - 1] == 2;
    const std::size_t length = has_columns ? 1 : shape[rank - 1];
    Mask mask;
    for (std::size_t first = 0; first < numbers.size();
         first += has_columns ? 2 : shape[rank - 2] * length) {
        for (std::size_t index = first; index < first + length; ++index) {
            mask.frequency.push_back(numbers[index]);
            mask.level.push_back(numbers[index + length]);
        }
    }
    return mask;
}

Mask from_json(const std::string& text, const std::string& name) {
    Mask mask;
    try {
        const nlohmann::json json = nlohmann::json::parse(text);
        for (const nlohmann::json& spectrum : json.at("spectra")) {
            for (std::size_t bin = 0; bin < spectrum.at("frequency").size(); ++bin) {
                mask.frequency.push_back(spectrum["frequency"].at(bin).get<double>());
                mask.level.push_back(spectrum.at("max").at(bin).get<double>());
            }
        }
    } catch (const nlohmann::json::exception&) {
        throw FileError(name + " is not the JSON of a spectrum; give a table of two columns");
    }
    return mask;
}

/// Bench analysers write their settings first, and mark where the trace starts and ends.
std::string trace_part(const std::string& text) {
    static const std::regex start{R"((DATA|BEGIN|Values;\d+)[ ,;]*)"};
    std::string part;
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) {
        const std::string word{io::trimmed(line, " \t\r")};
        if (word.size() < 40 && std::regex_match(word, start)) {
            part.clear();
        } else if (word != "END") {
            part += line + '\n';
        }
    }
    return part;
}

/// Rewrites numbers such as "433.9 MHz", "2.4G" and "-60 dBm" as plain ones. A unit may also have a
/// cell of its own, after its number's.
std::string without_units(const std::string& text) {
    static const std::regex unit{
        R"((?:[ ,;]?(?:([kKMGmg])?([Hh][Zz])|dB(?:m|FS)?(?:/Hz)?)| ?([kKMG]))(?=[\s,;"]|$))"};
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    std::string plain;
    for (auto next = text.begin(); next != text.end();) {
        plain += *next++;
        std::smatch found;
        if (!is_digit(plain.back()) || text.end() - next < 1 || is_digit(next[0]) ||
            !std::regex_search(next, text.end(), found, unit,
                               std::regex_constants::match_continuous)) {
            continue;
        }
        const std::string prefix = detail::lower_case(found.str(1) + found.str(3));
        if (!prefix.empty() || found[2].matched) {
            int exponent = prefix.empty() ? 0 : prefix == "k" ? 3 : prefix == "m" ? 6 : 9;
            const std::size_t mark = plain.find_last_not_of("+-0123456789");
            if (mark != std::string::npos && std::tolower(plain[mark]) == 'e' &&
                plain.size() - mark < 6) {
                exponent +=
                    std::stoi("0" + plain.substr(plain.find_last_not_of("0123456789") + 1)) *
                    (plain[mark + 1] == '-' ? -1 : 1);
                plain.resize(mark);
            }
            plain += concat(exponent < 0 ? "e-" : "e+", in_hertz, std::abs(exponent));
        }
        next = found[0].second;
    }
    return plain;
}

std::vector<std::size_t> columns_named(std::span<const std::string> names, const char* words) {
    constexpr std::size_t longest = 200;
    const std::regex pattern{words, std::regex::icase};
    std::vector<std::size_t> columns;
    for (std::size_t column = 0; column < names.size(); ++column) {
        if (std::regex_search(names[column].substr(0, longest), pattern)) {
            columns.push_back(column);
        }
    }
    return columns;
}

/// Those of the frequencies and the levels.
std::array<std::size_t, 2> choose_columns(const io::TextTable& table, const std::string& name) {
    if (table.width() == 0) {
        throw FileError(name +
                        " has no rows of a frequency and a level; write them as plain numbers, "
                        "with no thousands marks");
    }
    const std::span names =
        std::span{table.names()}.first(std::min(table.names().size(), table.width()));
    const std::vector<std::size_t> frequency = columns_named(names, "freq");
    std::vector<std::size_t> level;
    for (const char* const words : {"limit|mask", "max", "level|power|ampl", "db"}) {
        level = level.empty() ? columns_named(names, words) : level;
        std::erase_if(level,
                      [&](std::size_t column) { return std::ranges::count(frequency, column); });
    }
    if (table.width() == 2) {
        const bool is_swapped = frequency == std::vector<std::size_t>{1} ||
                                (frequency.empty() && level == std::vector<std::size_t>{0});
        return {is_swapped ? 1U : 0U, is_swapped ? 0U : 1U};
    }
    if (frequency.size() != 1 || level.size() != 1) {
        throw FileError(concat(name, " has ", table.width(),
                               " column(s); a mask has two, or one that is named frequency and one "
                               "that is named limit, with a row for each corner of the line"));
    }
    return {frequency[0], level[0]};
}

Mask from_table(const std::string& text, const std::string& name) {
    const std::string plain = without_units(trace_part(text));
    const auto source = io::view_of(name, std::as_bytes(std::span{plain}));
    io::TextTable table{*source, [](std::span<const std::string> names) {
                            return names.size() > 1 && !columns_named(names, "freq").empty();
                        }};
    const std::array chosen = choose_columns(table, name);
    std::array<std::string, 2> headings;
    for (std::size_t index = 0; index < 2; ++index) {
        for (const auto* const row : {&table.names(), &table.units()}) {
            headings[index] += chosen[index] < row->size() ? (*row)[chosen[index]] + ' ' : "";
        }
    }
    if (!columns_named(std::span{headings}.last(1), R"(db\s?(u|µ|μ|m)?v|dbw|\b[mun]?[wv]\b)")
             .empty()) {
        throw FileError(concat("the levels of ", name, " are ",
                               detail::quote(io::trimmed(headings[1])),
                               "; give them in dBFS or, with a calibration, in dBm"));
    }
    const auto has = [&](const char* unit) {
        return !columns_named(std::span{headings}.first(1), unit).empty();
    };
    const double unit = has("khz") ? 1e3 : has("mhz") ? 1e6 : has("ghz") ? 1e9 : 1;
    std::vector<std::vector<double>> columns = table.read(chosen);
    std::size_t row = 0;
    table.for_each_row([&](const io::Cells& cells, std::size_t /*line*/) {
        const std::string_view cell = cells[chosen[0]];
        const std::size_t mark = cell.find('e');
        const bool has_own = mark != std::string::npos && cell.find(in_hertz, mark) == mark + 2;
        columns[0].at(row++) *= has_own ? 1 : unit;
    });
    return {std::move(columns[0]), std::move(columns[1]), table.warnings()};
}

void put_in_order(Mask& mask) {
    std::vector<std::pair<double, double>> points;
    std::ranges::transform(mask.frequency, mask.level, std::back_inserter(points),
                           [](double hertz, double level) { return std::pair{hertz, level}; });
    if (std::ranges::is_sorted(mask.frequency, std::greater{})) {
        std::ranges::reverse(points);  // which keeps the two sides of a step in their places
    }
    std::ranges::stable_sort(points, {}, &std::pair<double, double>::first);
    for (std::size_t index = 0; index < points.size(); ++index) {
        std::tie(mask.frequency[index], mask.level[index]) = points[index];
    }
}

bool is_finite(const std::vector<double>& numbers) {
    return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

}  // namespace

void Mask::validate() const {
    if (frequency.size() != level.size() || frequency.size() < 2 || frequency.size() > max_points) {
        throw ArgumentError(concat("a mask has from 2 to ", max_points,
                                   " points, each with a frequency and a level"));
    }
    if (!is_finite(frequency) || !is_finite(level)) {
        throw ArgumentError("a mask must not hold a NaN or an infinity");
    }
    if (std::ranges::any_of(level, [](double each) { return std::abs(each) > 1000; })) {
        throw ArgumentError(
            "a mask's levels must be within 1000 dB of zero; give its frequencies first");
    }
    if (!std::ranges::is_sorted(frequency) || frequency.front() == frequency.back()) {
        throw ArgumentError("a mask's frequencies must rise");
    }
}

std::vector<double> Mask::levels_at(const Traces& traces) const {
    validate();
    // A saved trace's frequencies may have been rounded, but must still meet their own bins.
    const double near = traces.bin_spacing / 50;
    std::vector<double> levels;
    for (const double hertz : traces.frequency) {
        const auto first = std::ranges::lower_bound(frequency, hertz - near) - frequency.begin();
        const auto end = std::ranges::upper_bound(frequency, hertz + near) - frequency.begin();
        if (first != end) {
            levels.push_back(*std::max_element(level.begin() + first, level.begin() + end));
        } else if (first == 0 || first == std::ssize(frequency)) {
            levels.push_back(HUGE_VAL);
        } else {
            const auto above = static_cast<std::size_t>(first);
            levels.push_back(std::lerp(
                level[above - 1], level[above],
                (hertz - frequency[above - 1]) / (frequency[above] - frequency[above - 1])));
        }
    }
    return levels;
}

Mask read_mask(const fs::path& path) {
    const std::unique_ptr<io::Source> file = io::open_file(path);
    const std::string kind = detail::lower_case(path.extension().string());
    if (file->size().value_or(UINT64_MAX) > most_bytes) {
        throw FileError(file->name() +
                        " cannot be a mask, which is a file of at most 256 MiB and no pipe");
    }
    Mask mask;
    if (kind == ".npy") {
        mask = from_array(path, file->name());
    } else {
        const std::string text =
            io::to_utf8(file->read_text(0, file->size().value_or(0)), file->name());
        mask = kind == ".json" ? from_json(text, file->name()) : from_table(text, file->name());
    }
    if (is_finite(mask.frequency)) {
        put_in_order(mask);
    }
    try {
        mask.validate();
    } catch (const ArgumentError& error) {
        throw FileError(concat(file->name(), " cannot be used: ", error.what()));
    }
    return mask;
}

}  // namespace twiddle
