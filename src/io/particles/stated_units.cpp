#include "io/particles/stated_units.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "io/hdf5_file.hpp"
#include "math/quantity.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// Codes write zero for what they do not know.
std::optional<double> if_positive(std::optional<double> number) {
    return number > 0 && std::isfinite(*number) ? number : std::nullopt;
}

/// The first of these attributes that any of these groups has.
std::optional<double> first_attribute(const Hdf5File& file,
                                      std::initializer_list<std::string> groups,
                                      std::initializer_list<const char*> names) {
    for (const std::string& group : groups) {
        for (const char* const name : names) {
            if (const std::vector<double> numbers = file.attribute(group, name); !numbers.empty()) {
                return numbers.front();
            }
        }
    }
    return std::nullopt;
}

std::optional<StatedUnit> dataset_unit(const Hdf5File& file, const std::string& dataset) {
    const auto attribute = [&](std::initializer_list<const char*> names) {
        return first_attribute(file, {dataset}, names);
    };
    const auto cgs =
        attribute({"to_cgs", "CGSConversionFactor", "CGS conversion factor",
                   "Conversion factor to CGS (not including cosmological corrections)"});
    const auto a_power = attribute({"a_scaling", "a-scale exponent", "aexp-scale-exponent"});
    const auto h_power = attribute({"h_scaling", "h-scale exponent", "h-scale-exponent"});
    if (!cgs || !a_power || !h_power) {
        return std::nullopt;
    }
    return StatedUnit{if_positive(cgs), attribute({"Value stored as physical"}) == 1 ? 0 : *a_power,
                      *h_power};
}

StatedUnits swift_units(const Hdf5File& file) {
    const auto unit = [&](const char* name) {
        return if_positive(first_attribute(file, {"Units"}, {name}));
    };
    StatedUnits units;
    units.length.cgs = unit("Unit length in cgs (U_L)");
    units.mass.cgs = unit("Unit mass in cgs (U_M)");
    if (const auto time = unit("Unit time in cgs (U_t)"); time && units.length.cgs) {
        units.velocity.cgs = *units.length.cgs / *time;
    }
    const auto scale_factor =
        if_positive(first_attribute(file, {"Header", "Cosmology"}, {"Scale-factor"}));
    if (first_attribute(file, {"Cosmology"}, {"Cosmological run"}).value_or(scale_factor != 1) !=
        0) {
        units.scale_factor = scale_factor;
        units.hubble = if_positive(first_attribute(file, {"Cosmology"}, {"h"}));
    }
    units.time = first_attribute(file, {"Header"}, {"Time"});
    units.adiabatic_index =
        first_attribute(file, {"HydroScheme"}, {"Adiabatic index"}).value_or(units.adiabatic_index);
    // Some versions give this power the wrong sign in the dataset's attributes.
    units.energy_a_power = -3 * (units.adiabatic_index - 1);
    return units;
}

StatedUnits gadget_hdf5_units(const Hdf5File& file) {
    const auto stated = [&](std::initializer_list<const char*> names) {
        return first_attribute(file, {"Header", "Parameters", "Units", "Cosmology"}, names);
    };
    const auto flag = stated({"ComovingIntegrationOn", "Cosmological run"});
    StatedUnits units = gadget_units(
        stated({"ExpansionFactor", "Time"}).value_or(0), stated({"Redshift"}).value_or(0),
        stated({"HubbleParam"}).value_or(0), stated({"Omega0", "Omega_Matter"}).value_or(0),
        flag ? std::optional{*flag != 0} : std::nullopt);
    // GIZMO divides its units by h before it writes them, under names of its own.
    const auto read = [&](StatedUnit& unit, const char* usual, const char* gizmo) {
        const auto divided = if_positive(stated({gizmo}));
        unit.cgs = divided ? divided : if_positive(stated({usual}));
        unit.h_power = divided ? 0 : unit.h_power;
    };
    read(units.length, "UnitLength_in_cm", "UnitLength_In_CGS");
    read(units.mass, "UnitMass_in_g", "UnitMass_In_CGS");
    read(units.velocity, "UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS");
    const std::vector<std::string> config = file.attributes("Config");
    units.adiabatic_index =
        std::ranges::count(config, "ISOTHERM_EQS") != 0
            ? 1
            : first_attribute(file, {"Config"}, {"GAMMA"})
                  .value_or(detail::to_number<double>(file.text("Config", "GAMMA"))
                                .value_or(units.adiabatic_index));
    units.energy_is_entropy = stated({"Flag_Entropy_ICs"}) == 1;
    return units;
}

}  // namespace

StatedUnits gadget_units(double time, double redshift, double hubble, double omega_matter,
                         std::optional<bool> is_cosmological) {
    StatedUnits units{.length = {.a_power = 1, .h_power = -1},
                      .mass = {.h_power = -1},
                      .velocity = {.a_power = 0.5},
                      .time = time,
                      .hubble = if_positive(hubble)};
    const bool has_redshift = redshift > 1e-6;
    const bool agree = std::abs(time * (1 + redshift) - 1) < 1e-3;
    if (is_cosmological.value_or(agree && (has_redshift || omega_matter > 0))) {
        units.scale_factor = if_positive(time);
        units.is_epoch_ambiguous = !units.scale_factor;
    } else {
        units.is_epoch_ambiguous = !is_cosmological && has_redshift;
    }
    return units;
}

StatedUnits read_hdf5_units(const Hdf5File& file, bool is_swift) {
    StatedUnits units = is_swift ? swift_units(file) : gadget_hdf5_units(file);
    // A dataset's attributes say more than the header, and a cutout may have kept nothing else.
    for (const std::string& group : file.children("/")) {
        const auto read = [&](StatedUnit& unit, const char* name) {
            const auto own = dataset_unit(file, concat(group, '/', name));
            unit = own && own->cgs ? *own : unit;
        };
        if (group.starts_with("PartType")) {
            read(units.length, "Coordinates");
            read(units.mass, "Mass");
            read(units.mass, "Masses");
            read(units.velocity, "Velocity");
            read(units.velocity, "Velocities");
        }
    }
    return units;
}

std::optional<StatedField> read_hdf5_field_unit(const Hdf5File& file, const std::string& dataset) {
    const std::optional<StatedUnit> unit = dataset_unit(file, dataset);
    const auto power = [&](const char* name) { return first_attribute(file, {dataset}, {name}); };
    const auto or_zero = [&](const char* name) { return power(name).value_or(0); };
    if (!unit || !unit->cgs) {
        return std::nullopt;
    }
    if (power("U_L exponent") && or_zero("U_I exponent") == 0) {
        return StatedField{*unit,
                           {or_zero("U_L exponent"), or_zero("U_M exponent"),
                            or_zero("U_t exponent"), or_zero("U_T exponent")}};
    }
    // AREPO and GADGET-4 store some rates in units of their own, such as Msun/yr, with no powers.
    const double velocity = or_zero("velocity_scaling");
    const Dimensions dimensions{or_zero("length_scaling") + velocity, or_zero("mass_scaling"),
                                -velocity};
    return dimensions != Dimensions{} ? std::optional{StatedField{*unit, dimensions}}
                                      : std::nullopt;
}

UnitResolver::UnitResolver(const StatedUnits& stated, const UnitOptions& options) {
    units_.scale_factor = options.scale_factor ? options.scale_factor : stated.scale_factor;
    units_.hubble = options.hubble ? options.hubble : stated.hubble;
    if (stated.is_epoch_ambiguous && !options.scale_factor) {
        units_.problem =
            "the file's time and redshift disagree, so its scale factor is not known; give "
            "`scale_factor`";
        return;
    }
    units_.time = units_.scale_factor ? std::nullopt : stated.time;
    const auto resolve = [&](StatedUnit unit, const std::string& text,
                             const Dimensions& dimensions) {
        if (!text.empty()) {
            const detail::Quantity given{text, dimensions};
            if (!given.is_per_h && unit.h_power == -1 && units_.hubble.value_or(1) != 1) {
                warnings_.push_back(
                    concat("the unit ", detail::quote(text),
                           " is used as it stands, though this format's units are usually "
                           "divided by h; add /h if that is so here"));
            }
            unit = {given.cgs(), given.frame == detail::Quantity::Frame::proper ? 0 : unit.a_power,
                    given.is_per_h ? -1.0 : 0.0};
        }
        // A run that has no cosmology, and states no h, has none in its units.
        if (text.empty() && !units_.scale_factor && !units_.hubble) {
            unit.h_power = 0;
        }
        if (unit.cgs && !resolved(unit)) {
            units_.problem =
                "the units are divided by h, which the file does not state; give `hubble`";
        }
        return unit;
    };
    units_.length = resolved(resolve(stated.length, options.length_unit, detail::of_length));
    const bool is_marked_comoving =
        !options.length_unit.empty() &&
        detail::Quantity{options.length_unit, detail::of_length}.frame ==
            detail::Quantity::Frame::comoving;
    if (is_marked_comoving && !units_.scale_factor) {
        units_.length.reset();
        units_.time.reset();
        units_.problem =
            "the lengths are comoving, and the file states no scale factor; give `scale_factor`";
    }
    units_.given_length = options.length_unit;
    units_.mass = resolved(resolve(stated.mass, options.mass_unit, detail::of_mass));
    const StatedUnit velocity =
        resolve(stated.velocity, options.velocity_unit, detail::of_velocity);
    units_.velocity = resolved(velocity);
    if (velocity.cgs) {
        energy_ = {*velocity.cgs * *velocity.cgs, stated.energy_a_power, 2 * velocity.h_power};
    }
}

std::optional<double> UnitResolver::resolved(const StatedUnit& unit) const {
    if (!unit.cgs || (unit.h_power != 0 && !units_.hubble)) {
        return std::nullopt;
    }
    return *unit.cgs * std::pow(units_.scale_factor.value_or(1), unit.a_power) *
           std::pow(units_.hubble.value_or(1), unit.h_power);
}

}  // namespace twiddle::io
