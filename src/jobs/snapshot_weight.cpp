#include "jobs/snapshot_weight.hpp"

#include <iomanip>

#include "core/text.hpp"
#include "math/quantity.hpp"
#include "twiddle/error.hpp"

namespace twiddle::jobs {
namespace {

using detail::concat;
using io::FieldKind;

/// T = (gamma - 1) mu m_p u / k.
void derive_temperatures(io::Species& species, const io::StatedUnits& stated,
                         const io::UnitResolver& resolver, const SnapshotOptions& options,
                         SnapshotWeight& weight) {
    if (stated.energy_is_entropy) {
        throw FileError(
            "the file holds entropy in place of internal energy, so it gives no temperature");
    }
    if (stated.adiabatic_index <= 1) {
        throw FileError("the run is isothermal, so its internal energy gives no temperature");
    }
    static_cast<void>(detail::known_unit(resolver.units(), detail::of_velocity));
    const bool has_electrons = !species.choice.electrons.empty();
    const double mu =
        has_electrons ? 1 : options.molecular_weight.value_or(stated.molecular_weight);
    const double kelvin = (stated.adiabatic_index - 1) * mu * detail::proton_mass *
                          resolver.energy().value() / detail::boltzmann;
    for (double& value : species.particles.values) {
        value *= kelvin;
    }
    weight.molecular_weight = has_electrons ? std::nullopt : std::optional{mu};
    weight.assumption =
        concat(has_electrons ? "mu from the electron abundance and X = 0.76" : concat("mu = ", mu),
               ", gamma = ", std::setprecision(4), stated.adiabatic_index);
}

std::optional<Dimensions> dimensions_of(FieldKind kind) {
    switch (kind) {
        case FieldKind::length: return detail::of_length;
        case FieldKind::mass: return detail::of_mass;
        case FieldKind::density: return detail::of_density;
        case FieldKind::energy: return detail::of_specific_energy;
        case FieldKind::temperature:
        case FieldKind::derived_temperature: return detail::of_temperature;
        case FieldKind::velocity:
        case FieldKind::line_of_sight_velocity: return detail::of_velocity;
        default: return std::nullopt;
    }
}

}  // namespace

void prepare_weight(io::Part& part, const io::UnitResolver& resolver,
                    const SnapshotOptions& options, Snapshot& snapshot) {
    for (io::Species& species : part.species) {
        if (species.choice.kind == FieldKind::derived_temperature) {
            derive_temperatures(species, part.units, resolver, options, snapshot.weight);
        }
    }
    if (options.molecular_weight && snapshot.weight.assumption.empty()) {
        snapshot.warnings.emplace_back(
            "`molecular_weight` is not used, since no temperature is derived from internal energy");
    }
    const FieldKind kind = part.species.front().choice.kind;
    const std::optional<io::StatedField>& stated = part.species.front().value_unit;
    snapshot.weight.is_line_of_sight = kind == FieldKind::line_of_sight_velocity;
    snapshot.weight.is_velocity = dimensions_of(kind) == detail::of_velocity;

    // A dataset's own unit comes first. But if options override the base units, a length, mass,
    // density or velocity follows from those.
    const UnitOptions& given = options.units;
    const bool is_own = kind == FieldKind::unknown || kind == FieldKind::temperature ||
                        (kind != FieldKind::derived_temperature &&
                         (given.length_unit + given.mass_unit + given.velocity_unit).empty());
    Units& units = snapshot.units;
    units.value_dimensions = dimensions_of(kind);
    if (kind == FieldKind::energy && !part.units.energy_is_entropy) {
        units.value = resolver.energy();
    } else if (kind == FieldKind::energy) {
        units.value_dimensions.reset();
    } else if (stated && is_own && snapshot.units.problem.empty()) {
        units.value = resolver.resolved(stated->unit);
        units.value_dimensions = units.value ? std::optional{stated->dimensions} : std::nullopt;
    } else if (units.value_dimensions == detail::of_temperature) {
        units.value = 1;
    }
}

}  // namespace twiddle::jobs
