#include "io/particles/table.hpp"

#include <array>
#include <numeric>

#include "core/sizes.hpp"
#include "io/npy_array.hpp"
#include "io/text/table.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// The column that has the first of these names to be there.
std::optional<std::size_t> find_column(std::span<const std::string> names,
                                       std::initializer_list<std::string> spellings) {
    for (const std::string& spelling : spellings) {
        const auto found = std::ranges::find(names, spelling, plain_name);
        if (found != names.end()) {
            return found - names.begin();
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> find_axis(std::span<const std::string> names, const std::string& axis) {
    return find_column(names, {axis, "pos" + axis, axis + "pos", "position" + axis});
}

std::vector<std::string> usual_names(std::size_t width, const std::string& name) {
    std::vector<std::string> names{"x", "y", "z", "mass", "radius"};
    if (width == 2) {
        refuse_dimensions(name, 2);
    }
    if (width < 3 || width > names.size()) {
        throw FileError(concat(name, " has ", width,
                               " columns with no names; it must have x, y, z, ",
                               "and may have mass and then radius"));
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
Table::Rows read_lines(TextTable& text, std::span<const std::size_t> wanted, const Share& share) {
    Columns columns = text.read(wanted);
    const std::size_t rows = columns.front().size();
    const Range own = share.of(rows);
    for (std::vector<double>& column : columns) {
        column.resize(own.end());
        column.erase(column.begin(), column.begin() + static_cast<std::ptrdiff_t>(own.first));
    }
    return {std::move(columns), rows};
}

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
    std::vector<std::size_t> wanted;
    for (const std::string axis : {"x", "y", "z"}) {
        if (!find_axis(names, axis)) {
            throw FileError(concat(name, " has no column ", axis,
                                   axis == "z" ? ", and 2-D data cannot be rendered" : "",
                                   "; it has ", detail::listed(names)));
        }
        wanted.push_back(find_axis(names, axis).value());
    }
    const auto mass = find_column(names, {"mass", "masses", "m"});
    const auto length =
        find_column(names, {"radius", "radii", "h", "hsml", "smoothinglength", "smoothinglengths"});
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
    Part part{table.format};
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
    std::ranges::transform(fields, std::back_inserter(table.names), &NpyField::name);
    return read_table(table, file.name(), options);
}

std::optional<Part> read_csv(Source& file, const SnapshotOptions& options) {
    const std::string start = file.is_seekable() ? file.read_text(0, 512) : "";
    if (start.find(std::string(2, '\0')) != std::string::npos) {
        return std::nullopt;
    }
    TextTable text{file, [](std::span<const std::string> names) {
                       return find_axis(names, "x") && find_axis(names, "y");
                   }};
    if (text.width() == 0) {
        return std::nullopt;
    }
    Part part = read_table(
        {"CSV", text.names().empty() ? usual_names(text.width(), file.name()) : text.names(),
         [&](auto wanted) { return read_lines(text, wanted, options.share); }},
        file.name(), options);
    part.warnings = text.warnings();
    return part;
}

}  // namespace twiddle::io
