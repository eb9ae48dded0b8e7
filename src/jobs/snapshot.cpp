// From what a snapshot's files hold to particles that can be rendered.
#include "twiddle/snapshot.hpp"

#include <cmath>

#include "core/text.hpp"
#include "io/particles/parts.hpp"
#include "jobs/snapshot_weight.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;
using detail::quote;
using io::Species;

SnapshotOptions checked(SnapshotOptions options) {
    options.share.validate();
    options.units.validate();
    if (const double weight = options.molecular_weight.value_or(1);
        !std::isfinite(weight) || weight <= 0) {
        throw ArgumentError(concat("`molecular_weight` must be more than zero, not ", weight));
    }
    const double scale = options.radius_scale.value_or(1);
    if (!std::isfinite(scale) || scale < 0) {
        throw ArgumentError(concat("a radius cannot be ", scale, " smoothing lengths"));
    }
    for (std::string& type : options.types) {
        type = detail::lower_case(type);
        type = type == "dm" || type == "halo" ? "dark"
               : type == "star"               ? "stars"
               : type == "bh"                 ? "black-holes"
                                              : type;
    }
    return options;
}

/// Leaves the species that are to be drawn.
void select(std::vector<Species>& all, const SnapshotOptions& options, const std::string& name) {
    std::erase_if(all, [](const Species& species) { return species.count == 0; });
    std::vector<std::string> types;
    std::ranges::transform(all, std::back_inserter(types), &Species::type);
    for (const std::string& type : options.types) {
        if (std::ranges::none_of(
                all, [&](const Species& species) { return species.is_wanted({{type}}); })) {
            throw FileError(concat(name, " has no particles of type ", quote(type), "; it has ",
                                   detail::listed(types)));
        }
    }
    std::erase_if(all, [&](const Species& species) { return !species.is_wanted(options); });
    if (all.empty()) {
        throw FileError(name + " holds no particles");
    }
    const auto lacks_field = [&](const Species& species) {
        return !options.weight.empty() && !species.choice.has_weight();
    };
    // A table's particles have no type.
    const bool is_table = all.front().type == "particles";
    const char* const add_velocities = "; add the columns vx, vy and vz";
    const auto lacking = std::ranges::find_if(all, lacks_field);
    if (lacking != all.end() && (!options.types.empty() || std::ranges::all_of(all, lacks_field))) {
        const bool is_temperature = lacking->choice.kind == io::FieldKind::derived_temperature;
        throw FileError(
            concat(name, " has no field ", quote(options.weight),
                   is_temperature ? ", and no internal energy" : "",
                   is_table ? "" : concat(is_temperature ? "," : "", " for type ", lacking->type),
                   "; it has ", detail::listed(lacking->fields),
                   is_table && options.weight == "vlos" ? add_velocities : ""));
    }
    std::erase_if(all, lacks_field);
    for (const Species& species : all) {
        if (options.velocities && species.choice.velocities.empty()) {
            throw FileError(concat(name, " has no velocities",
                                   is_table ? add_velocities : " for type " + species.type));
        }
    }
}

/// Isolated systems are often saved with a box that means nothing, and that does not hold them.
bool box_holds_all(const io::Part& part, const Share& share) {
    constexpr double slack = 0.05;
    const auto sticks_out = [&](const Vector3& position) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (std::abs((position[axis] - part.box_origin[axis]) / (*part.box)[axis] - 0.5) >
                0.5 + slack) {
                return true;
            }
        }
        return false;
    };
    return part.box && !share.any(std::ranges::any_of(part.species, [&](const Species& species) {
        return std::ranges::any_of(species.particles.positions, sticks_out);
    }));
}

Vector3 given_box(const Vector3& sides, const std::string& unit, const Units& units) {
    const double scale = unit.empty() ? 1 : units.length_of(unit);
    return {sides[0] * scale, sides[1] * scale, sides[2] * scale};
}

/// Whether no share has a length for any particle of this type.
bool lacks_lengths(const Species& species, const Share& share) {
    // Initial conditions have a block of lengths that is still all zeros.
    const auto is_set = [](double length) { return length != 0; };
    return species.length_name.empty() ||
           (species.type != "particles" &&
            !share.any(std::ranges::any_of(species.particles.radii, is_set)));
}

/// A share's neighbours may be in any other, so it needs all positions of their type.
std::vector<Vector3> read_positions(const std::filesystem::path& path, const Species& species) {
    std::vector<std::filesystem::path> files;
    io::Part part = io::read_parts(path, {.types = {std::to_string(species.number)}}, files);
    return std::move(
        std::ranges::find(part.species, species.number, &Species::number)->particles.positions);
}

/// Returns where they came from.
std::string make_radii(Species& species, const std::filesystem::path& path,
                       const SnapshotOptions& options, const std::optional<Vector3>& box) {
    std::vector<double>& radii = species.particles.radii;
    if (!options.radii) {
        radii.assign(species.particles.size(), 0);
        return "none";
    }
    if (options.neighbors || lacks_lengths(species, options.share)) {
        const bool needs_others = options.share.count > 1 && species.particles.size() != 0;
        const auto among = needs_others ? read_positions(path, species) : std::vector<Vector3>{};
        const NeighborOptions search{options.neighbors.value_or(NeighborOptions{}.neighbors), box,
                                     options.threads, options.checkpoint, among};
        radii = neighbor_radii(species.particles.positions, search);
        return concat("the distance to neighbour ", search.neighbors,
                      box ? ", across the box" : "");
    }
    const double scale = options.radius_scale.value_or(species.radius_scale);
    std::ranges::transform(radii, radii.begin(), [&](double length) { return length * scale; });
    return concat(std::round(scale * 1e6) / 1e6, " x ", species.length_name);
}

}  // namespace

bool is_snapshot(const std::filesystem::path& path) {
    return io::is_snapshot_file(path);
}

Units units_from(const UnitOptions& options) {
    options.validate();
    return io::UnitResolver{{}, options}.units();
}

Snapshot read_snapshot(const std::filesystem::path& path, const SnapshotOptions& given) {
    const SnapshotOptions options = checked(given);
    const Share& share = options.share;
    const std::string name = quote(path.string());
    Snapshot snapshot;
    io::Part part = io::read_parts(path, options, snapshot.files);
    if (part.box_is_doubtful && !box_holds_all(part, share)) {
        part.box.reset();
    }
    select(part.species, options, name);
    snapshot.warnings = std::move(part.warnings);
    snapshot.format = part.format;
    snapshot.kernel = options.kernel.value_or(part.kernel.value_or(Kernel::cubic));
    snapshot.kernel_is_assumed = !options.kernel && !part.kernel;
    const io::UnitResolver resolver{part.units, options.units};
    snapshot.units = resolver.units();
    std::ranges::copy(resolver.warnings(), std::back_inserter(snapshot.warnings));
    jobs::prepare_weight(part, resolver, options, snapshot);
    snapshot.box =
        options.box ? given_box(*options.box, options.box_unit, snapshot.units) : part.box;
    snapshot.box_origin = part.box ? part.box_origin : Vector3{};
    const bool wraps = options.box || box_holds_all(part, share);
    for (Species& species : part.species) {
        try {
            const std::string radius =
                make_radii(species, path, options, wraps ? snapshot.box : std::nullopt);
            species.particles.validate();
            snapshot.groups.push_back(
                {species.type, species.count, radius, species.masses_are_assumed});
        } catch (const ArgumentError& error) {
            throw FileError(concat(
                "in ", share.count > 1 ? concat("share ", share.index, " of ") : "", name,
                species.type == "particles" ? "" : ", type " + species.type, ", ", error.what()));
        }
        io::append(snapshot.particles, std::move(species.particles));
    }
    return snapshot;
}

}  // namespace twiddle
