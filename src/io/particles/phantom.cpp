// From the arrays of a Phantom dump to its species: their masses, their radii and their box.
#include "io/particles/phantom.hpp"

#include <array>
#include <cmath>
#include <map>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::size_t gas_type = 1;

std::string type_name(std::size_t type) {
    switch (type) {
        case gas_type: return "gas";
        case 3: return "boundary";
        case 4: return "stars";
        case 5: return "dark";
        case 6: return "bulge";
        default: return "dust";
    }
}

/// Where a kernel ends, in units of h. A dump does not say which kernel its run used.
double kernel_radius(Kernel kernel) {
    return kernel == Kernel::quartic                                 ? 2.5
           : kernel == Kernel::quintic || kernel == Kernel::gaussian ? 3
                                                                     : 2;
}

/// A sink that has merged into another stays in the list, with its mass negated.
Species read_sinks(const PhantomDump& dump, const SnapshotOptions& options) {
    const Particles all = dump.sinks();
    std::vector<std::size_t> living;
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (!std::signbit(all.masses[index])) {
            living.push_back(index);
        }
    }
    Species sinks{.type = "sinks",
                  .number = -1,
                  .count = living.size(),
                  .length_name = "the accretion radius"};
    const Range own = options.share.of(living.size());
    std::vector<Vector3> velocities;
    for (const std::size_t index : std::span{living}.subspan(own.first, own.count)) {
        sinks.particles.positions.push_back(all.positions[index]);
        sinks.particles.masses.push_back(all.masses[index]);
        sinks.particles.radii.push_back(all.radii[index]);
        velocities.push_back(all.velocities.empty() ? Vector3{} : all.velocities[index]);
    }
    sinks.choice = {{}, std::vector<std::string>(all.velocities.empty() ? 0 : 1, "vxyz"), options};
    sinks.choice.read({{}, [&](const std::string& /*name*/) { return velocities; }},
                      sinks.particles);
    return sinks;
}

/// How many columns of dustfrac are shares of a gas particle's own mass. Any others describe dust
/// that has particles of its own.
std::size_t one_fluid_columns(const PhantomDump& dump) {
    constexpr std::size_t all = 1 << 16;
    const std::vector<double> stated = dump.header("ndustsmall");
    return !stated.empty()                                         ? to_count(stated[0])
           : dump.identifier().find("+1dust") != std::string::npos ? all
                                                                   : 0;
}

/// Older versions state a box even if the run is not periodic.
void read_box(const PhantomDump& dump, Part& part) {
    Vector3 sides{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto letter = static_cast<char>('x' + axis);
        part.box_origin[axis] = entry(dump.header(concat(letter, "min")));
        sides[axis] = entry(dump.header(concat(letter, "max"))) - part.box_origin[axis];
    }
    part.box = std::ranges::min(sides) > 0 ? std::optional{sides} : std::nullopt;
    part.box_is_doubtful = true;
}

StatedUnits read_units(const PhantomDump& dump) {
    const auto unit = [&](const char* name) {
        const double cgs = entry(dump.header(name));
        return cgs > 0 ? std::optional{cgs} : std::nullopt;
    };
    constexpr double molecular_gas = 2.381;  // Phantom's own default
    StatedUnits units{
        .length = {unit("udist")},
        .mass = {unit("umass")},
        .time = entry(dump.header("time")),
        .adiabatic_index = entry(dump.header("gamma"), 0, StatedUnits{}.adiabatic_index),
        .molecular_weight = molecular_gas};
    if (const auto time = unit("utime"); time && units.length.cgs) {
        units.velocity.cgs = *units.length.cgs / *time;
    }
    return units;
}

/// A particle of gas and dust stays whole unless one of the two is asked for by name.
void part_dust_from_gas(std::span<const double> fractions, const SnapshotOptions& options,
                        std::vector<Species>& species) {
    const auto is_asked = [&](const char* type) {
        return std::ranges::count(options.types, type) != 0;
    };
    Species& gas = species.front();
    if (!is_asked("gas") && !is_asked("dust")) {
        gas.type = "gas and dust";
        return;
    }
    Species dust = gas;
    dust.type = "dust";
    for (std::size_t index = 0; index < fractions.size(); ++index) {
        const double fraction = std::clamp(fractions[index], 0.0, 1.0);
        dust.particles.masses[index] *= fraction;
        gas.particles.masses[index] *= 1 - fraction;
    }
    species.push_back(std::move(dust));
}

}  // namespace

/// The types are mixed, so every share reads all the types and lengths, to count each type's
/// living.
Part read_phantom(const PhantomDump& dump, const std::string& format, const std::string& name,
                  const SnapshotOptions& options) {
    const Share& share = options.share;
    const std::size_t count = dump.count();
    const Range own = share.of(count);
    const std::vector<std::string> fields = dump.fields();
    const auto has = [&](const char* field) { return std::ranges::count(fields, field) != 0; };
    const std::vector<Vector3> positions = dump.positions(share);
    const std::vector<double> lengths = dump.field("h", {});
    const std::vector<double> masses = dump.header("massoftype");
    const auto types =
        has("itype") ? dump.field("itype", {}) : std::vector<double>(count, gas_type);
    const auto levels =
        has("apr_level") ? dump.field("apr_level", share) : std::vector<double>(own.count, 1);
    const FieldChoice choice{fields, dump.vector_fields(), options};
    Particles chosen;
    choice.read({[&](const std::string& field) { return dump.field(field, share); },
                 [&](const std::string& field) { return dump.vectors(field, share); }},
                chosen);
    const std::size_t dust_columns = one_fluid_columns(dump);
    const auto fractions =
        dust_columns != 0 ? dump.dust_fraction(dust_columns, share) : std::vector<double>{};
    const double radius_scale = kernel_radius(options.kernel.value_or(Kernel::cubic));

    std::map<std::size_t, Species> by_type;
    std::vector<double> gas_fractions;
    for (std::size_t index = 0; index < count; ++index) {
        if (lengths[index] <= 0) {
            continue;  // Phantom's mark for a particle that is dead or accreted
        }
        const std::size_t type = to_count(std::abs(types[index]));
        if (type == 0 || type > masses.size()) {
            throw FileError(concat("particle ", index, " of ", name, " has the type ", types[index],
                                   ", which has no mass in the header's massoftype"));
        }
        if (!by_type.contains(type)) {
            by_type[type] = {
                type_name(type), static_cast<int>(type), 0, {}, "h", radius_scale, fields, false,
                choice};
        }
        Species& species = by_type[type];
        ++species.count;
        if (index < own.first || index >= own.end()) {
            continue;
        }
        const std::size_t at = index - own.first;
        species.particles.positions.push_back(positions[at]);
        // Adaptive refinement halves a particle at each level.
        species.particles.masses.push_back(masses[type - 1] *
                                           std::exp2(1 - std::max(levels[at], 1.0)));
        species.particles.radii.push_back(lengths[index]);
        if (!chosen.values.empty()) {
            species.particles.values.push_back(chosen.values[at]);
        }
        if (!chosen.velocities.empty()) {
            species.particles.velocities.push_back(chosen.velocities[at]);
        }
        if (type == gas_type && dust_columns != 0) {
            gas_fractions.push_back(fractions[at]);
        }
    }
    Part part{.format = format, .units = read_units(dump)};
    for (auto& [type, species] : by_type) {
        part.species.push_back(std::move(species));
    }
    if (dust_columns != 0 && by_type.contains(gas_type)) {
        part_dust_from_gas(gas_fractions, options, part.species);
    }
    part.species.push_back(read_sinks(dump, options));
    read_box(dump, part);
    return part;
}

}  // namespace twiddle::io
