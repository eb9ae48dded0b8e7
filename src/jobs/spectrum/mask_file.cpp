// Reads a mask from a table, an array or a saved spectrum.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>
#include <utility>

#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/text/table.hpp"
#include "twiddle/error.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/recording.hpp"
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
            if (spectrum.contains("resolution_bandwidth")) {
                mask.resolution_bandwidth = spectrum["resolution_bandwidth"].get<double>();
            }
        }
        mask.unit = json.value(nlohmann::json::json_pointer{"/input/level_unit"}, "");
    } catch (const nlohmann::json::exception&) {
        throw FileError(name + " is not the JSON of a spectrum; give a table of two columns");
    }
    return mask;
}

/// A text file's trace, and what the file says of its units outside the table's headings.
struct MaskText {
    std::string trace;  ///< with an empty line in place of each other line
    std::string frequency_unit;
    std::string level_unit;
};

bool starts_with_number(std::string_view line) {
    const std::size_t first = line.find_first_not_of(" \t\"+-.");
    return first < line.size() && line[first] >= '0' && line[first] <= '9';
}

/// Bench analysers write their settings first, and mark where the trace starts and ends.
MaskText find_trace(const std::string& text, const std::string& name) {
    constexpr std::size_t longest = 80;
    static const std::regex start{R"((DATA|BEGIN|Values;\d+)[ ,;]*)"};
    static const std::regex setting{
        R"(\W*(?:(x|freq[a-z]*)|y|level|ampl[a-z]*|trace|data)[ _-]?(?:axis[ _-]?)?units?\b(.*))",
        std::regex::icase};
    MaskText found;
    std::size_t traces = 0;
    std::size_t first = 0;  // the byte at which the trace starts
    bool awaits_row = false;
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) {
        const std::string word{io::trimmed(line, " \t\r")};
        std::smatch parts;
        if (starts_with_number(word)) {
            traces += std::exchange(awaits_row, false) ? 1 : 0;
        } else if (word.size() < longest && std::regex_match(word, start)) {
            first = found.trace.size();
            awaits_row = true;
            line.clear();
        } else if (word.size() < longest && std::regex_match(word, parts, setting)) {
            (parts[1].matched ? found.frequency_unit : found.level_unit) +=
                concat(io::trimmed(parts.str(2), " \t,;:=\""), ' ');
        }
        found.trace += word == "END" ? "\n" : line + '\n';
    }
    if (traces > 1) {
        throw FileError(
            concat(name, " has ", traces, " traces; keep only the one that is the mask"));
    }
    found.trace.replace(0, first,
                        static_cast<std::size_t>(std::ranges::count(
                            std::string_view{found.trace}.substr(0, first), '\n')),
                        '\n');
    return found;
}

/// Rewrites numbers such as "433.9 MHz", "2.4G" and "-60 dBm" as plain ones. A unit may also have a
/// cell of its own, after its number's. The last unit of a level goes to `level_unit`.
std::string without_units(const std::string& text, std::string& level_unit) {
    static const std::regex unit{
        "(?:(?:[ ,;]|\u00A0|\u202F)?(?:([kKMGmg])?([Hh][Zz])|(dB(?:m|FS)?(?:/Hz)?))|"
        "(?: |\u00A0|\u202F)?([kKMG]))(?=[\\s,;\"]|$)"};
    constexpr std::string_view en_dash = "\u2013";
    const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
    std::string plain;
    for (auto next = text.begin(); next != text.end();) {
        if (is_digit(*next) && plain.ends_with(en_dash)) {
            plain.replace(plain.size() - en_dash.size(), en_dash.size(), "-");
        }
        plain += *next++;
        // The search is slow, so it is made only where a letter or a special space follows.
        const std::string_view ahead = std::string_view{next, text.end()}.substr(0, 2);
        std::smatch found;
        if (!is_digit(plain.back()) ||
            std::ranges::none_of(ahead, [](unsigned char byte) { return byte >= 'G'; }) ||
            !std::regex_search(next, text.end(), found, unit,
                               std::regex_constants::match_continuous)) {
            continue;
        }
        level_unit = found.str(3).size() > 2 ? found.str(3) : level_unit;
        const std::string prefix = detail::lower_case(found.str(1) + found.str(4));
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

[[noreturn]] void refuse_without_rows(const std::string& text, const std::string& name) {
    std::string example;
    std::istringstream lines{text};
    for (std::string line; example.empty() && std::getline(lines, line);) {
        if (starts_with_number(line)) {
            example = concat(" (its first row is ", detail::quote(io::trimmed(line, " \t\r")), ")");
        }
    }
    throw FileError(concat(name,
                           " has no rows of a frequency and a level; write them as plain "
                           "numbers, with no thousands marks or unknown units",
                           example));
}

/// Those of the frequencies and the levels.
std::array<std::size_t, 2> choose_columns(const io::TextTable& table, const std::string& name) {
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

/// A column's name and unit. Between spaces, a unit in brackets is not a cell of the heading.
std::string heading_of(const io::TextTable& table, std::size_t column) {
    std::string heading;
    for (const auto* const row : {&table.names(), &table.units()}) {
        heading += column < row->size() ? (*row)[column] + ' ' : "";
    }
    if (table.separator() == ' ' && column < table.names().size()) {
        for (const std::string_view line : table.first_lines()) {
            for (const char* const bracket : {" (", " ["}) {
                if (const std::size_t at = line.find(table.names()[column] + bracket);
                    at != std::string_view::npos) {
                    return concat(line.substr(at, line.find_first_of(")]", at) + 1 - at), ' ');
                }
            }
        }
    }
    return heading;
}

bool mentions(const std::string& text, const char* words) {
    return !columns_named({&text, 1}, words).empty();
}

/// The unit of the levels, or nothing if the words state none. It refuses a unit that cannot be
/// compared with a spectrum: a voltage, watts, a level relative to a carrier, or one per megahertz.
std::string level_unit_in(const std::string& words, const std::string& name) {
    if (mentions(words, R"(db\s?(u|µ|μ|m)?v|dbw|\b[mun]?[wv]\b|db[cr]\b|db\w*\s*/(?!\s*hz))")) {
        throw FileError(concat("the levels of ", name, " are ", detail::quote(io::trimmed(words)),
                               "; give absolute levels for each bin or each hertz, in dBFS or, "
                               "with a calibration, in dBm"));
    }
    const std::string unit = mentions(words, "dbm") ? "dBm" : mentions(words, "dbfs") ? "dBFS" : "";
    return mentions(words, R"(db\w*\s*/\s*hz)") ? (unit.empty() ? "dB" : unit) + "/Hz" : unit;
}

Mask from_table(const std::string& text, const std::string& name) {
    const MaskText found = find_trace(text, name);
    std::string cell_unit;
    const std::string plain = without_units(found.trace, cell_unit);
    const auto source = io::view_of(name, std::as_bytes(std::span{plain}));
    io::TextTable table{*source, [](std::span<const std::string> names) {
                            return names.size() > 1 && !columns_named(names, "freq").empty();
                        }};
    if (table.width() == 0) {
        refuse_without_rows(found.trace, name);
    }
    const std::array chosen = choose_columns(table, name);
    const std::string stated = level_unit_in(heading_of(table, chosen[1]) + found.level_unit, name);
    const std::string heading = heading_of(table, chosen[0]);
    const auto has = [&](const char* unit) {
        return mentions(mentions(heading, "hz") ? heading : found.frequency_unit, unit);
    };
    const double unit = has("khz") ? 1e3 : has("mhz") ? 1e6 : has("ghz") ? 1e9 : 1;
    std::vector<std::vector<double>> columns = table.read(chosen);
    std::size_t row = 0;
    table.for_each_row([&](const io::Cells& cells, std::size_t line) {
        for (std::size_t index = 0; index < chosen.size(); ++index) {
            if (!std::isfinite(columns[index].at(row))) {
                table.refuse_cell(cells[chosen[index]], chosen[index], line);
            }
        }
        const std::string_view cell = cells[chosen[0]];
        const std::size_t mark = cell.find('e');
        const bool has_own = mark != std::string::npos && cell.find(in_hertz, mark) == mark + 2;
        columns[0][row++] *= has_own ? 1 : unit;
    });
    return {std::move(columns[0]), std::move(columns[1]), table.warnings(),
            stated.empty() ? cell_unit : stated};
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

bool names_a_recording(const fs::path& path, const std::string& kind) {
    return kind.starts_with(".sigmf") || kind == ".wav" || format_of_extension(path);
}

}  // namespace

Mask read_mask(const fs::path& path) {
    const std::unique_ptr<io::Source> file = io::open_file(path);
    const std::string kind = detail::lower_case(path.extension().string());
    if (names_a_recording(path, kind)) {
        throw FileError(file->name() +
                        " is a recording; save its spectrum as a .json or a .csv, and give that "
                        "file as the `mask`");
    }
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
    if (std::ranges::none_of(mask.frequency, [](double hertz) { return std::isnan(hertz); })) {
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
