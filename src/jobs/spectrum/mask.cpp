// A mask's levels, and the files that hold one.
#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>
#include <regex>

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
/// Starts the exponent that stands for a cell's own unit, which then overrides its column's.
constexpr std::string_view in_hertz = "e+000";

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

/// Rewrites numbers such as "433.9 MHz", "2.4G" and "-60 dBm" as plain ones.
std::string without_units(const std::string& text) {
    static const std::regex unit{
        R"((?:(k|K|M|G)|(k|m|g)(?=hz|Hz))?([Hh][Zz])?(?:dB(?:m|FS)?(?:/Hz)?)?(?=[\s,;"]|$))"};
    std::string plain;
    for (auto next = text.begin(); next != text.end();) {
        const char letter = *next++;
        plain += letter;
        const auto word = next != text.end() && *next == ' ' ? next + 1 : next;
        if (std::smatch found; std::isdigit(static_cast<unsigned char>(letter)) != 0 &&
                               word != text.end() &&
                               std::isalpha(static_cast<unsigned char>(*word)) != 0 &&
                               std::regex_search(word, text.end(), found, unit,
                                                 std::regex_constants::match_continuous)) {
            const std::string prefix = detail::lower_case(found.str(1) + found.str(2));
            if (!prefix.empty() || found[3].matched) {
                plain += in_hertz;
                plain += prefix.empty() ? '0' : prefix == "k" ? '3' : prefix == "m" ? '6' : '9';
            }
            next = found[0].second;
        }
    }
    return plain;
}

/// The first column whose name has one of these words.
std::optional<std::size_t> column_named(std::span<const std::string> names, const char* words) {
    const std::regex pattern{words, std::regex::icase};
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
        constexpr std::size_t longest = 200;
        return std::regex_search(name.substr(0, longest), pattern);
    });
    return found != names.end() ? std::optional<std::size_t>{found - names.begin()} : std::nullopt;
}

Mask from_table(const std::string& text, const fs::path& path) {
    const std::string plain = without_units(text);
    const auto source = io::view_of(detail::quote(path.string()), std::as_bytes(std::span{plain}));
    io::TextTable table{*source, [](std::span<const std::string> names) {
                            return names.size() > 1 && column_named(names, "freq");
                        }};
    const std::vector<std::string>& names = table.names();
    std::optional<std::size_t> frequency = column_named(names, "freq");
    std::optional<std::size_t> level = column_named(names, "max|level|limit|mask|power|ampl|db");
    if (table.width() == 2) {
        frequency = frequency.value_or(level == 0 ? 1 : 0);
        level = *frequency == 0 ? 1 : 0;
    }
    if (!frequency || !level || frequency == level ||
        std::max(*frequency, *level) >= table.width()) {
        throw FileError(concat(source->name(), " has ", table.width(),
                               " column(s) of numbers; a mask has two, or columns that are named "
                               "frequency and level"));
    }
    std::string heading;
    for (const auto* const row : {&names, &table.units()}) {
        heading += *frequency < row->size() ? detail::lower_case((*row)[*frequency]) + ' ' : "";
    }
    const auto has = [&](const char* unit) { return heading.find(unit) != std::string::npos; };
    const double unit = has("khz") ? 1e3 : has("mhz") ? 1e6 : has("ghz") ? 1e9 : 1;
    std::vector<std::vector<double>> columns = table.read(std::array{*frequency, *level});
    std::size_t row = 0;
    table.for_each_row([&](const io::Cells& cells, std::size_t /*line*/) {
        columns[0].at(row++) *= cells[*frequency].find(in_hertz) != std::string::npos ? 1 : unit;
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
        throw FileError(file->name() + " cannot be a mask, which is a file of at most 256 MiB");
    }
    Mask mask;
    if (kind == ".npy") {
        mask = from_array(path, file->name());
    } else {
        const std::string text =
            io::to_utf8(file->read_text(0, file->size().value_or(0)), file->name());
        mask = kind == ".json" ? from_json(text, file->name()) : from_table(text, path);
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
