// The layouts that GADGET, SWIFT, AREPO and Phantom give their HDF5 files, and plain datasets.
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include "core/text.hpp"
#include "io/particles/hdf5_file.hpp"
#include "io/particles/table.hpp"
#include "io/text_table.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// Headers store scalars as arrays, and arrays of any length.
double entry(const std::vector<double>& numbers, std::size_t index = 0, double otherwise = 0) {
    return index < numbers.size() ? numbers[index] : otherwise;
}

std::size_t to_count(double number) {
    return number > 0 ? static_cast<std::size_t>(std::min(number, 0x1p62)) : 0;
}

/// GADGET's layout, which SWIFT and AREPO share.
class GadgetLayout {
public:
    GadgetLayout(const Hdf5File& file, const SnapshotOptions& options)
        : file_(file), options_(options) {
        for (const double dimensions : header("Dimension")) {
            if (dimensions != 3) {
                refuse_dimensions(file.name(), dimensions);
            }
        }
        if (file.text("Header", "Code").find("SWIFT") != std::string::npos ||
            file.text("Code", "Code").find("SWIFT") != std::string::npos) {
            read_swift_kernel();
        }
        part_.parts = to_count(entry(header("NumFilesPerSnapshot")));
        part_.time = entry(header("Time"));
        if (const std::vector<double> box = header("BoxSize"); entry(box) > 0) {
            part_.box = {box[0], entry(box, 1, box[0]), entry(box, 2, box[0])};
        }
        for (const double total : header("NumPart_Total")) {
            part_.totals.push_back(static_cast<std::uint32_t>(to_count(total)));
        }
    }

    Part read() {
        constexpr std::size_t most_types = 16;
        const std::vector<double> counts = header("NumPart_ThisFile");
        for (std::size_t type = 0; type < most_types; ++type) {
            const std::string group = concat("PartType", type);
            const std::vector<std::uint64_t> sizes = file_.extents(group + "/Coordinates");
            const auto number = static_cast<int>(type);
            Species species{gadget_type(number), number,
                            sizes.empty() ? to_count(entry(counts, type)) : sizes[0]};
            if (species.is_wanted(options_)) {
                read_species(group, species);
            }
            part_.species.push_back(std::move(species));
        }
        return std::move(part_);
    }

private:
    [[nodiscard]] std::vector<double> header(const std::string& name) const {
        return file_.attribute("Header", name);
    }

    void read_swift_kernel() {
        // A radius over SWIFT's smoothing length, by kernel.
        constexpr std::array gammas{
            1.825742, 2.018932, 2.195775, 1.936492, 2.207940, 2.449490, 3 / std::numbers::sqrt2};
        part_.format = "SWIFT HDF5";
        const std::string stated = plain_name(file_.text("HydroScheme", "Kernel function"));
        for (std::size_t index = 0; index < gammas.size(); ++index) {
            if (stated.starts_with(plain_name(to_string(static_cast<Kernel>(index))))) {
                part_.kernel = static_cast<Kernel>(index);
            }
        }
        const Kernel kernel = part_.kernel.value_or(options_.kernel.value_or(Kernel::cubic));
        radius_scale_ = entry(file_.attribute("HydroScheme", "Kernel gamma"), 0,
                              gammas.at(static_cast<std::size_t>(kernel)));
    }

    void read_species(const std::string& group, Species& species) {
        Particles& particles = species.particles;
        particles.positions = file_.vectors(group + "/Coordinates", options_.share);
        species.fields = file_.scalar_fields(group, species.count);
        const auto first_of = [&](std::initializer_list<const char*> names) -> std::string {
            const auto* const found = std::ranges::find_if(
                names, [&](const char* name) { return file_.has(concat(group, '/', name)); });
            return found != names.end() ? *found : "";
        };
        const auto read = [&](const std::string& name) {
            return file_.numbers(concat(group, '/', name), species.count, options_.share);
        };

        const double mass = entry(header("MassTable"), static_cast<std::size_t>(species.number));
        const std::string masses = first_of({"Masses", "Mass", "DynamicalMasses"});
        particles.masses = mass != 0 ? std::vector(particles.size(), mass)
                                     : read(masses.empty() ? "Masses" : masses);
        if (const auto field = find_field(species.fields, options_.weight)) {
            particles.values = read(species.fields[*field]);
            species.has_values = true;
        }
        species.length_name = first_of({"SmoothingLengths", "SmoothingLength"});
        const std::string density = first_of({"Density", "Densities"});
        if (!species.length_name.empty()) {
            particles.radii = read(species.length_name);
            species.radius_scale = radius_scale_;
        } else if (species.number == 0 && !density.empty()) {
            part_.format = part_.format == "GADGET HDF5" ? "AREPO HDF5" : part_.format;
            species.length_name = "that of a ball of the cell's volume";
            species.radius_scale = 2;
            particles.radii = read(density);
            std::ranges::transform(
                particles.masses, particles.radii, particles.radii.begin(),
                [](double cell, double rho) {
                    return cell == 0 ? 0 : std::cbrt(3 * cell / (4 * std::numbers::pi * rho));
                });
        }
    }

    const Hdf5File& file_;
    const SnapshotOptions& options_;
    Part part_{"GADGET HDF5"};
    double radius_scale_ = 1;
};

std::string phantom_type(int number) {
    switch (number) {
        case 1: return "gas";
        case 3: return "boundary";
        case 4: return "stars";
        case 5: return "dark";
        case 6: return "bulge";
        default: return "dust";
    }
}

Species read_sinks(const Hdf5File& file, const SnapshotOptions& options) {
    const std::vector<std::uint64_t> sizes = file.extents("sinks/xyz");
    Species sinks{.type = "sinks",
                  .number = -1,
                  .count = sizes.empty() ? 0 : sizes[0],
                  .length_name = "the accretion radius"};
    if (sinks.is_wanted(options)) {
        sinks.particles = {file.vectors("sinks/xyz", options.share),
                           file.numbers("sinks/m", sinks.count, options.share),
                           file.numbers("sinks/h", sinks.count, options.share)};
    }
    return sinks;
}

/// The types are mixed, so every share reads all the types and lengths, to count each type's
/// living.
Part read_phantom(const Hdf5File& file, const SnapshotOptions& options) {
    const std::vector<Vector3> positions = file.vectors("particles/xyz", options.share);
    const std::size_t count = file.size("particles/xyz") / 3;
    const Range own = options.share.of(count);
    const std::vector<double> lengths = file.numbers("particles/h", count);
    const std::vector<double> masses = file.numbers("header/massoftype");
    const auto types = file.has("particles/itype") ? file.numbers("particles/itype", count)
                                                   : std::vector<double>(count, 1);
    const std::vector<std::string> fields = file.scalar_fields("particles", count);
    const auto field = find_field(fields, options.weight);
    const auto values = field ? file.numbers("particles/" + fields[*field], count, options.share)
                              : std::vector<double>{};

    std::map<std::size_t, Species> by_type;
    for (std::size_t index = 0; index < count; ++index) {
        if (lengths[index] <= 0) {
            continue;  // Phantom's mark for a particle that is dead or accreted
        }
        const std::size_t type = to_count(std::abs(types[index]));
        if (type == 0 || type > masses.size()) {
            throw FileError(concat("particle ", index, " of ", file.name(), " has the type ",
                                   types[index], ", which has no mass in header/massoftype"));
        }
        if (!by_type.contains(type)) {
            const auto number = static_cast<int>(type);
            by_type[type] = {phantom_type(number), number, 0, {}, "h", 2, fields, false,
                             field.has_value()};
        }
        Species& species = by_type[type];
        ++species.count;
        if (index < own.first || index >= own.end()) {
            continue;
        }
        species.particles.positions.push_back(positions[index - own.first]);
        species.particles.masses.push_back(masses[type - 1]);
        species.particles.radii.push_back(lengths[index]);
        if (field) {
            species.particles.values.push_back(values[index - own.first]);
        }
    }
    Part part{"Phantom HDF5"};
    for (auto& [type, species] : by_type) {
        part.species.push_back(std::move(species));
    }
    part.species.push_back(read_sinks(file, options));
    return part;
}

/// Datasets at the root, with the positions as one array or as three.
Part read_plain(const Hdf5File& file, const SnapshotOptions& options) {
    const std::vector<std::string> children = file.children("/");
    std::vector<Vector3> positions;
    std::size_t count = 0;
    Table table{"HDF5", {}, {}};
    for (const char* const name : {"coordinates", "positions", "position", "pos", "xyz"}) {
        if (const auto found = find_field(children, name); found && table.names.empty()) {
            positions = file.vectors(children[*found], options.share);
            count = file.size(children[*found]) / 3;
            table.names = {"x", "y", "z"};
        }
    }
    const std::size_t axes = table.names.size();
    const auto x = find_field(children, "x");
    if (axes == 0 && !x) {
        throw FileError(concat(file.name(), " has no PartType groups, Coordinates or x; it has ",
                               listed(children)));
    }
    count = axes != 0 ? count : file.size(children[*x]);
    table.names.insert(table.names.end(), children.begin(), children.end());
    table.read = [&](std::span<const std::size_t> wanted) {
        Columns columns;
        for (const std::size_t column : wanted) {
            columns.push_back(column < axes
                                  ? std::vector<double>(positions.size())
                                  : file.numbers(table.names[column], count, options.share));
            for (std::size_t index = 0; column < axes && index < positions.size(); ++index) {
                columns.back()[index] = positions[index][column];
            }
        }
        return Table::Rows{std::move(columns), count};
    };
    return read_table(table, file.name(), options);
}

}  // namespace

std::optional<Part> read_hdf5(Source& file, const std::filesystem::path& path,
                              const SnapshotOptions& options) {
    // A block of the user's own may come before the signature.
    for (std::uint64_t offset = 0; file.read_text(offset, 8) != "\x89HDF\r\n\x1a\n";
         offset = std::max<std::uint64_t>(2 * offset, 512)) {
        if (offset >= file.size()) {
            return std::nullopt;
        }
    }
    const Hdf5File hdf5{path, file.name()};
    const auto is_type = [](const std::string& name) { return name.starts_with("PartType"); };
    if (!hdf5.attribute("Header", "NumPart_ThisFile").empty() ||
        std::ranges::any_of(hdf5.children("/"), is_type)) {
        return GadgetLayout{hdf5, options}.read();
    }
    return hdf5.has("particles") && hdf5.has("header") ? read_phantom(hdf5, options)
                                                       : read_plain(hdf5, options);
}

}  // namespace twiddle::io
