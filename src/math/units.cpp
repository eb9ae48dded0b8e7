#include "twiddle/units.hpp"

#include <cmath>
#include <iomanip>
#include <utility>

#include "core/text.hpp"
#include "math/quantity.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;
using detail::known_unit;
using detail::of_length;
using detail::Quantity;

constexpr Dimensions of_column_density{.length = -2, .mass = 1};

/// One of a length's units, in proper centimetres.
double proper_unit(const Quantity& length, const Units& units) {
    const double scale_factor = units.scale_factor.value_or(1);
    if (length.is_per_h && !units.hubble) {
        throw ArgumentError(
            concat(length.name, " needs h, which the file does not state; give `hubble`"));
    }
    if (length.is_per_h && length.frame == Quantity::Frame::unmarked &&
        std::abs(scale_factor - 1) > 1e-6) {
        throw ArgumentError(concat(length.name, " may be comoving or proper; write c", length.name,
                                   " or p", length.name));
    }
    return length.unit * (length.frame == Quantity::Frame::comoving ? scale_factor : 1) /
           (length.is_per_h ? *units.hubble : 1);
}

/// How many of a length's units make the file's unit.
double in_stored_unit(const Quantity& length, const Units& units) {
    using Frame = Quantity::Frame;
    if (!units.length && !units.given_length.empty()) {
        const Quantity given{units.given_length, of_length};
        const bool is_comoving = given.frame == Frame::comoving ||
                                 (given.frame == Frame::unmarked && units.scale_factor);
        if (given.is_per_h == length.is_per_h && is_comoving == (length.frame == Frame::comoving)) {
            return given.cgs() / length.unit;
        }
    }
    const double stored = known_unit(units, of_length);
    return stored / proper_unit(length, units);
}

/// For example "g cm^-1 s^-2".
std::string cgs_name(const Dimensions& dimensions) {
    std::string name;
    for (const auto& [symbol, power] : {std::pair{"g", dimensions.mass},
                                        {"cm", dimensions.length},
                                        {"s", dimensions.time},
                                        {"K", dimensions.temperature}}) {
        if (power != 0) {
            name += concat(name.empty() ? "" : " ", symbol, power == 1 ? "" : concat('^', power));
        }
    }
    return name;
}

}  // namespace

void UnitOptions::validate() const {
    for (const auto& [text, dimensions] : {std::pair{length_unit, of_length},
                                           {mass_unit, detail::of_mass},
                                           {velocity_unit, detail::of_velocity}}) {
        if (!text.empty() && Quantity{text, dimensions}.count <= 0) {
            throw ArgumentError(concat("a unit must be more than zero, not ", detail::quote(text)));
        }
    }
    for (const auto& [name, number] :
         {std::pair{"`scale_factor`", scale_factor}, {"`hubble`", hubble}}) {
        if (number && (!std::isfinite(*number) || *number <= 0)) {
            throw ArgumentError(concat(name, " must be more than zero, not ", *number));
        }
    }
    if (hubble > 10) {
        throw ArgumentError(concat("`hubble` is h, such as 0.7, so it cannot be ", *hubble));
    }
}

std::optional<double> Units::redshift() const {
    return scale_factor ? std::optional{1 / *scale_factor - 1} : std::nullopt;
}

std::optional<double> Units::seconds() const {
    return time && length && velocity ? std::optional{*time * *length / *velocity} : std::nullopt;
}

double Units::length_of(std::string_view text) const {
    const Quantity quantity{text, of_length};
    return quantity.count / in_stored_unit(quantity, *this);
}

void DisplayUnits::check_choice(std::string_view choice) {
    try {
        if (choice == "file" || choice == "physical" || Quantity{choice, of_length}.count == 1) {
            return;
        }
    } catch (const ArgumentError&) {  // NOLINT(bugprone-empty-catch): the error below says more
    }
    throw ArgumentError(
        concat("`units` is file, physical, or a unit of length such as pc or cMpc/h, not ",
               detail::quote(choice)));
}

DisplayUnits::DisplayUnits(Units units, std::string_view choice, double width)
    : units_(std::move(units)) {
    check_choice(choice);
    if (choice == "file") {
        return;
    }
    if (choice == "physical") {
        // Files give the parsec to a few digits.
        choice = width * known_unit(units_, of_length) >= 0.999 * detail::parsec ? "kpc" : "au";
    }
    const Quantity shown{choice, of_length};
    length_ = {shown.name, in_stored_unit(shown, units_)};
    is_galactic_ = shown.unit >= detail::parsec;
}

Unit DisplayUnits::unit_for(const Dimensions& dimensions, double cgs) const {
    using detail::kilometre;
    using detail::parsec;
    using detail::solar_mass;
    if (dimensions == of_length) {
        return {length_.name, cgs * length_.scale / known_unit(units_, of_length)};
    }
    if (dimensions == detail::of_mass) {
        return {"Msun", cgs / solar_mass};
    }
    if (dimensions == detail::of_velocity) {
        return {"km/s", cgs / kilometre};
    }
    if (dimensions == detail::of_specific_energy) {
        return {"km^2/s^2", cgs / kilometre / kilometre};
    }
    if (dimensions == of_column_density || dimensions == detail::of_density) {
        const double power = -dimensions.length;
        return is_galactic_
                   ? Unit{concat("Msun/pc^", power), cgs * std::pow(parsec, power) / solar_mass}
                   : Unit{concat("g/cm^", power), cgs};
    }
    return {cgs_name(dimensions), cgs};
}

double DisplayUnits::derived(const Dimensions& dimensions) const {
    double cgs = 1;
    for (const auto& [base, power] : {std::pair{of_length, dimensions.length + dimensions.time},
                                      {detail::of_mass, dimensions.mass},
                                      {detail::of_velocity, -dimensions.time}}) {
        cgs *= power != 0 ? std::pow(known_unit(units_, base), power) : 1;
    }
    return cgs;
}

Unit DisplayUnits::derived_unit(const Dimensions& dimensions) const {
    return is_physical() ? unit_for(dimensions, derived(dimensions)) : Unit{};
}

Unit DisplayUnits::column_density() const {
    return derived_unit(of_column_density);
}

Unit DisplayUnits::density() const {
    return derived_unit(detail::of_density);
}

Unit DisplayUnits::velocity() const {
    return derived_unit(detail::of_velocity);
}

Unit DisplayUnits::values() const {
    const std::optional<Dimensions>& dimensions = units_.value_dimensions;
    const bool is_in_kelvin = dimensions == detail::of_temperature && units_.value == 1;
    if (!dimensions || !(is_physical() || is_in_kelvin)) {
        return {};
    }
    return unit_for(*dimensions, units_.value ? *units_.value : derived(*dimensions));
}

std::string DisplayUnits::epoch() const {
    constexpr int digits = 4;
    if (const std::optional<double> redshift = units_.redshift()) {
        return concat("z = ", std::setprecision(digits),
                      std::abs(*redshift) < 1e-6 ? 0 : *redshift);
    }
    const std::optional<double> seconds = is_physical() ? units_.seconds() : std::nullopt;
    if (!seconds) {
        return units_.time ? concat("t = ", std::setprecision(digits), *units_.time) : "";
    }
    constexpr double year = detail::julian_year;
    std::pair unit{"s", 1.0};
    for (const auto& larger : {std::pair{"d", 86400.0},
                               {"yr", year},
                               {"kyr", 1e3 * year},
                               {"Myr", 1e6 * year},
                               {"Gyr", 1e9 * year}}) {
        unit = std::abs(*seconds) >= larger.second ? larger : unit;
    }
    return concat("t = ", std::setprecision(digits), *seconds / unit.second,
                  *seconds == 0 ? "" : concat(' ', unit.first));
}

}  // namespace twiddle
