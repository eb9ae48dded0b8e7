#include "io/particles/table.hpp"

#include <array>
#include <numeric>

#include "core/sizes.hpp"
#include "io/npy_array.hpp"
#include "io/text/table.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

enum class Case : std::uint8_t { lower, upper, any };

std::optional<std::size_t> find_spelt(std::span<const std::string> names,
                                      const std::string& spelling, Case wanted) {
    const auto found = std::ranges::find_if(names, [&](const std::string& name) {
        const std::string word = name.substr(0, name.find_first_of("([", 1));
        const Case own = word == detail::lower_case(word) ? Case::lower : Case::upper;
        return plain_name(name) == spelling && (wanted == Case::any || wanted == own);
    });
    return found == names.end() ? std::nullopt : std::optional<std::size_t>{found - names.begin()};
}

/// The column that has the first of these names to be there. Lower case wins, as h does over H.
std::optional<std::size_t> find_column(std::span<const std::string> names,
                                       const std::vector<std::string>& spellings) {
    for (const std::string& spelling : spellings) {
        for (const Case wanted : {Case::lower, Case::any}) {
            if (const auto found = find_spelt(names, spelling, wanted)) {
                return found;
            }
        }
    }
    return std::nullopt;
}

std::vector<std::string> spellings_of(const std::string& axis) {
    return {axis, "pos" + axis, axis + "pos", "position" + axis};
}

/// Three names that are spelt alike come first, since Z may be a metallicity, and z a redshift.
std::vector<std::size_t> find_coordinates(std::span<const std::string> names,
                                          const std::string& name) {
    std::vector<std::size_t> columns;
    for (std::size_t form = 0; form < spellings_of("x").size(); ++form) {
        for (const Case wanted : {Case::lower, Case::upper}) {
            for (const char* const axis : {"x", "y", "z"}) {
                if (const auto found = find_spelt(names, spellings_of(axis)[form], wanted)) {
                    columns.push_back(*found);
                }
            }
            if (columns.size() == 3) {
                return columns;
            }
            columns.clear();
        }
    }
    for (const std::string axis : {"x", "y", "z"}) {
        const auto found = find_column(names, spellings_of(axis));
        if (!found) {
            throw FileError(concat(name, " has no column ", axis,
                                   axis == "z" ? ", and 2-D data cannot be read" : "", "; it has ",
                                   detail::listed(names), "; name the coordinates x, y and z"));
        }
        columns.push_back(*found);
    }
    return columns;
}

std::optional<std::size_t> find_length(std::span<const std::string> names) {
    const auto first = find_column(names, {"radius", "radii", "h"});
    const auto second = find_column(names, {"hsml", "smoothinglength", "smoothinglengths"});
    const bool is_hydrogen =
        first && names[*first] == "H" && (second || find_column(names, {"he"}));
    return first && !is_hydrogen ? first : second;
}

/// The unit in brackets after a column's name, or else in the row of units. It may be empty.
std::string header_unit(const Table& table, std::size_t column) {
    const std::string& name = table.names[column];
    const std::size_t bracket = name.find_first_of("([", 1);
    const std::string unit = bracket != std::string::npos  ? name.substr(bracket)
                             : column < table.units.size() ? table.units[column]
                                                           : "";
    return std::string{trimmed(unit, "()[] ")};
}

void warn_of_mixed_units(const Table& table, std::span<const std::size_t> lengths,
                         const std::string& name, Part& part) {
    std::vector<std::string> units;
    for (const std::size_t column : lengths) {
        const std::string unit = header_unit(table, column);
        if (!unit.empty() && std::ranges::count(units, unit) == 0) {
            units.push_back(unit);
        }
    }
    if (units.size() > 1) {
        part.warnings.push_back(concat("the lengths in ", name, " have the units ",
                                       detail::listed(units),
                                       ", but are read as they are; convert them to one unit"));
    }
}

void warn_of_unused_mass(const Table& table, const std::string& name, Part& part) {
    const auto found = std::ranges::find_if(table.names, [](const std::string& column) {
        const std::string plain = plain_name(column);
        return (plain.starts_with('m') && !plain.starts_with("met")) ||
               plain.find("mass") != std::string::npos;
    });
    if (found != table.names.end()) {
        part.warnings.push_back(concat(name, " has no column named mass, so each particle has a ",
                                       "mass of 1; if ", detail::quote(*found),
                                       " is the mass, rename it"));
    }
}

/// Whether a share's numbers count the rows, from 0 or from 1.
bool counts_rows(std::span<const double> column, std::size_t first_row) {
    constexpr std::size_t least_rows = 3;
    const auto first = static_cast<double>(first_row);
    const auto skips = [](double one, double next) { return next != one + 1; };
    return column.size() >= least_rows && (column[0] == first || column[0] == first + 1) &&
           std::ranges::adjacent_find(column, skips) == column.end();
}

std::vector<std::string> usual_names(std::size_t width, const std::string& name) {
    std::vector<std::string> names{"x", "y", "z", "mass", "radius"};
    if (width == 2) {
        refuse_dimensions(name, 2);
    }
    if (width < 3 || width > names.size()) {
        throw FileError(concat(name, " has ", width,
                               " columns with no names; it must have x, y, z, ",
                               "and may have mass and then radius; ",
                               "or give it a header with one word for each column"));
    }
    names.resize(width);
    return names;
}

Table::Rows read_records(const NpyArray& array, std::span<const NpyField> fields,
                         std::size_t stride, std::span<const std::size_t> wanted,
                         const Share& share) {
    const auto [start, count] = share.of(array.shape[0]);
    const std::size_t each = detail::divide_up(detail::mebibyte, stride);
    Columns columns(wanted.size(), std::vector<double>(count));
    std::vector<std::byte> piece;
    for (std::size_t first = 0; first < count; first += each) {
        const std::size_t rows = std::min(each, count - first);
        piece.resize(rows * stride);
        array.elements->read_exactly((start + first) * stride, piece);
        for (std::size_t index = 0; index < wanted.size(); ++index) {
            const NpyField& field = fields[wanted[index]];
            convert_numbers(field.type, &piece[field.offset], stride,
                            std::span{columns[index]}.subspan(first, rows));
        }
    }
    return {std::move(columns), array.shape[0]};
}

/// Text has no index of its rows, so every share reads them all.
Table::Rows read_lines(TextTable& text, std::size_t skipped, std::span<const std::size_t> wanted,
                       const Share& share) {
    Columns columns = text.read(wanted);
    const std::size_t rows = columns.front().size() - skipped;
    const Range own = share.of(rows);
    for (std::vector<double>& column : columns) {
        column.resize(skipped + own.end());
        column.erase(column.begin(), column.end() - static_cast<std::ptrdiff_t>(own.count));
    }
    return {std::move(columns), rows};
}

/// pandas heads unnamed columns with 0, 1, 2 and so on, after an empty cell if it saves its index.
struct NumberedHeader {
    explicit NumberedHeader(const TextTable& text) {
        const std::vector<std::string_view> lines = text.first_lines();
        Cells cells;
        split(lines.front(), text.separator(), cells);
        const std::size_t first = !cells.empty() && cells.front().empty() ? 1 : 0;
        is_possible = text.names().empty() && cells.size() == text.width();
        for (std::size_t column = first; column < cells.size(); ++column) {
            is_possible &= cells[column] == std::to_string(column - first);
        }
        has_index = is_possible && first == 1;
        // Among whole numbers, the line may as well be a point of a lattice.
        is_likely = has_index || (is_possible && std::ranges::any_of(lines, [](auto line) {
                                      return line.find('.') != std::string_view::npos;
                                  }));
    }

    bool is_possible = false;
    bool is_likely = false;
    bool has_index = false;
};

/// The name of a table's column says nothing sure of its unit, unless it is part of the velocity.
FieldChoice choose_columns(std::span<const std::string> names, const SnapshotOptions& options) {
    FieldChoice choice{names, {}, options};
    const bool is_sure = choice.kind == FieldKind::velocity ||
                         choice.kind == FieldKind::line_of_sight_velocity ||
                         choice.kind == FieldKind::derived_temperature;
    choice.kind = is_sure ? choice.kind : FieldKind::unknown;
    return choice;
}

}  // namespace

Part read_table(const Table& table, const std::string& name, const SnapshotOptions& options) {
    const std::vector<std::string>& names = table.names;
    Part part{table.format};
    std::vector<std::size_t> wanted = find_coordinates(names, name);
    const auto mass = find_column(names, {"mass", "masses", "m"});
    const auto length = find_length(names);
    warn_of_mixed_units(
        table, std::array{wanted[0], wanted[1], wanted[2], length.value_or(wanted[0])}, name, part);
    if (!mass) {
        warn_of_unused_mass(table, name, part);
    }
    for (const auto& column : {mass, length}) {
        if (column) {
            wanted.push_back(*column);
        }
    }
    const FieldChoice choice = choose_columns(names, options);
    const std::vector<std::string> chosen = choice.names();
    for (const std::string& column : chosen) {
        wanted.push_back(find_field(names, column).value());
    }
    for (const std::size_t column : wanted) {
        if (std::ranges::count(names, names[column]) > 1) {
            throw FileError(concat(name, " has two columns named ", detail::quote(names[column])));
        }
    }
    auto [columns, rows] = table.read(wanted);
    if (!table.has_own_names && mass && counts_rows(columns[0], options.share.of(rows).first)) {
        part.warnings.push_back(concat("the first column of ", name,
                                       " counts the rows, but is read as x; name the columns, ",
                                       "as in id,x,y,z"));
    }
    Species species{.type = "particles",
                    .count = rows,
                    .fields = names,
                    .masses_are_assumed = !mass,
                    .choice = choice};
    Particles& particles = species.particles;
    particles.positions.resize(columns[0].size());
    for (std::size_t index = 0; index < particles.size(); ++index) {
        particles.positions[index] = {columns[0][index], columns[1][index], columns[2][index]};
    }
    auto next = columns.begin() + 3;
    particles.masses = mass ? std::move(*next++) : std::vector<double>(particles.size(), 1);
    if (length) {
        particles.radii = std::move(*next++);
        species.length_name = names[*length];
        species.radius_scale = plain_name(species.length_name) == "h" ? 2 : 1;
    }
    choice.read({[&](const std::string& column) {
                    return next[std::ranges::find(chosen, column) - chosen.begin()];
                }},
                particles);
    part.species.push_back(std::move(species));
    return part;
}

std::optional<Part> read_npy(Source& file, const std::filesystem::path& path,
                             const SnapshotOptions& options) {
    if (file.read_text(0, 6) != "\x93NUMPY") {
        return std::nullopt;
    }
    const NpyArray array{open_file(path), NpyArray::Records::allowed};
    std::vector<NpyField> fields = array.fields;
    std::size_t stride = array.type.bytes;
    if (array.shape.rank() != (fields.empty() ? 2 : 1) || array.type.is_complex()) {
        throw FileError(concat(file.name(), " holds an array of ", to_string(array.shape),
                               "; it must have a row of real numbers for each particle"));
    }
    if (fields.empty()) {
        stride = 0;
        for (const std::string& name : usual_names(array.shape[1], file.name())) {
            fields.push_back({name, array.type, stride});
            stride += array.type.bytes;
        }
    }
    check_count(file.name(), static_cast<double>(options.share.of(array.shape[0]).count));
    Table table{"NumPy", {}, [&](auto wanted) {
                    return read_records(array, fields, stride, wanted, options.share);
                }};
    table.has_own_names = !array.fields.empty();
    std::ranges::transform(fields, std::back_inserter(table.names), &NpyField::name);
    return read_table(table, file.name(), options);
}

std::optional<Part> read_csv(Source& file, const SnapshotOptions& options) {
    const std::string start = file.is_seekable() ? file.read_text(0, 512) : "";
    if (start.find(std::string(2, '\0')) != std::string::npos) {
        return std::nullopt;
    }
    TextTable text{file, [](std::span<const std::string> names) {
                       return find_column(names, spellings_of("x")) &&
                              find_column(names, spellings_of("y"));
                   }};
    if (text.width() == 0) {
        return std::nullopt;
    }
    const NumberedHeader header{text};
    Table table{"CSV", text.names(),
                [&](auto wanted) {
                    return read_lines(text, header.is_likely ? 1 : 0, wanted, options.share);
                },
                !text.names().empty(), text.units()};
    if (!table.has_own_names) {
        table.names = usual_names(text.width() - (header.has_index ? 1 : 0), file.name());
        table.names.insert(table.names.begin(), header.has_index ? 1 : 0, "index");
    }
    Part part = read_table(table, file.name(), options);
    std::ranges::copy(text.warnings(), std::back_inserter(part.warnings));
    if (header.is_possible) {
        part.warnings.push_back(concat("the first line of ", file.name(),
                                       " counts the columns, and is read as a ",
                                       header.is_likely ? "header" : "particle"));
    }
    return part;
}

}  // namespace twiddle::io
