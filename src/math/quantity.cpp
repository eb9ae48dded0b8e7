#include "math/quantity.hpp"

#include <array>
#include <cmath>
#include <vector>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

struct NamedUnit {
    std::string_view name;
    Dimensions dimensions;
    double cgs;
};

// The metre is left out, since the command reads "5m" as five million.
constexpr auto named_units = std::to_array<NamedUnit>({{"cm", of_length, 1},
                                                       {"km", of_length, kilometre},
                                                       {"Rsun", of_length, 6.957e10},
                                                       {"au", of_length, astronomical_unit},
                                                       {"ly", of_length, 9.4607304725808e17},
                                                       {"pc", of_length, parsec},
                                                       {"kpc", of_length, 1e3 * parsec},
                                                       {"Mpc", of_length, 1e6 * parsec},
                                                       {"Gpc", of_length, 1e9 * parsec},
                                                       {"g", of_mass, 1},
                                                       {"kg", of_mass, 1e3},
                                                       {"Mearth", of_mass, 5.97216787e27},
                                                       {"Mjup", of_mass, 1.8981246e30},
                                                       {"Msun", of_mass, solar_mass},
                                                       {"cm/s", of_velocity, 1},
                                                       {"m/s", of_velocity, 100},
                                                       {"km/s", of_velocity, kilometre}});

const char* kind_of(const Dimensions& dimensions) {
    return dimensions == of_length ? "length" : dimensions == of_mass ? "mass" : "velocity";
}

const char* example_of(const Dimensions& dimensions) {
    return dimensions == of_length ? "kpc/h" : dimensions == of_mass ? "1e10Msun/h" : "km/s";
}

}  // namespace

Quantity::Quantity(std::string_view text, const Dimensions& dimensions) {
    std::string rest = lower_case(text.substr(text.starts_with('+') ? 1 : 0));
    const char* const start = rest.data();
    const auto [stop, error] = std::from_chars(start, start + rest.size(), count);
    rest.erase(0, static_cast<std::size_t>(stop - start));
    std::erase_if(rest, [](char mark) { return mark == ' ' || mark == '*'; });
    is_per_h = rest.ends_with("/h");
    rest.resize(rest.size() - (is_per_h ? 2 : 0));

    if (text.find("mpc") != std::string::npos) {
        throw ArgumentError(concat(quote(text), " may mean milli or mega; write Mpc, or use pc"));
    }

    std::string names;
    for (const NamedUnit& each : named_units) {
        if (each.dimensions != dimensions) {
            continue;
        }
        names += concat(names.empty() ? "" : ", ", each.name);
        for (const auto& [prefix, marked] :
             {std::pair{"", Frame::unmarked}, {"c", Frame::comoving}, {"p", Frame::proper}}) {
            if (rest == prefix + lower_case(each.name) &&
                (marked == Frame::unmarked || each.name.ends_with("pc"))) {
                unit = each.cgs;
                frame = marked;
                name = concat(prefix, each.name, is_per_h ? "/h" : "");
            }
        }
    }
    if (name.empty() || error == std::errc::result_out_of_range || !std::isfinite(cgs())) {
        throw ArgumentError(concat(quote(text), " is not a ", kind_of(dimensions),
                                   " with a unit, such as ", example_of(dimensions),
                                   "; the units are ", names));
    }
}

double known_unit(const Units& units, const Dimensions& dimensions) {
    const std::optional<double>& unit = dimensions == of_length ? units.length
                                        : dimensions == of_mass ? units.mass
                                                                : units.velocity;
    if (!unit) {
        const char* const option = dimensions == of_length ? "`length_unit`"
                                   : dimensions == of_mass ? "`mass_unit`"
                                                           : "`velocity_unit`";
        throw ArgumentError(!units.problem.empty() ? units.problem
                                                   : concat("the file does not state its unit of ",
                                                            kind_of(dimensions), "; give ", option,
                                                            ", such as ", example_of(dimensions)));
    }
    return *unit;
}

}  // namespace twiddle::detail
