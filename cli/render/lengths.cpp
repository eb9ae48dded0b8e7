#include "render/lengths.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "numbers.hpp"

namespace twiddle::cli {
namespace {

void set_box(const std::string& text, SnapshotOptions& options) {
    const std::array sides =
        parse_point(text.find(',') == std::string::npos ? fmt::format("{0},{0},{0}", text) : text);
    options.box = {sides[0].number, sides[1].number, sides[2].number};
    options.box_unit = sides[0].unit;
    if (std::ranges::min(*options.box) <= 0) {
        throw UsageError("a box's sides must be more than zero");
    }
    if (std::ranges::count(sides, options.box_unit, &Length::unit) != 3) {
        throw UsageError("give a box's three sides in one unit");
    }
}

}  // namespace

Length parse_length(const std::string& text) {
    try {
        return {parse_number(text)};
    } catch (const UsageError&) {
        Length length;
        const char* const end = std::to_address(text.end());
        const auto [stop, error] =
            std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, length.number);
        if (error != std::errc{} || stop == end) {
            throw;
        }
        static_cast<void>(Units{.length = 1, .hubble = 1}.length_of(text));
        length.unit = {stop, end};
        return length;
    }
}

Length parse_positive_length(const std::string& text) {
    Length length = parse_length(text);
    if (length.number <= 0) {
        throw UsageError(fmt::format("it must be more than zero, not {}", text));
    }
    return length;
}

std::array<Length, 3> parse_point(const std::string& text) {
    const std::vector<std::string> parts = split_at(text, ',');
    if (parts.size() != 3) {
        throw UsageError(fmt::format("'{}' is not 3 numbers between commas", text));
    }
    std::array<Length, 3> point;
    std::ranges::transform(parts, point.begin(), parse_length);
    for (Length& length : point) {
        length.unit = length.unit.empty() ? point.back().unit : length.unit;
    }
    return point;
}

void declare_particles(Command& command, SnapshotOptions& options, std::string& units) {
    command.option({"--types", "LIST",
                    "Particle types: gas, dark, stars, black-holes, dust, sinks or numbers "
                    "(default: all except sinks)"},
                   options.types, [](const std::string& text) { return split_at(text, ','); });
    command.option(
        {"--box", "L",
         "Side of the periodic box, or its three sides as X,Y,Z (default: from the file)"},
        options.box, [&](const std::string& text) {
            set_box(text, options);
            return options.box;
        });
    command.option(
        {"--units", "NAME",
         "Units of the result: file, physical, or a length such as pc or cMpc/h (default: file)"},
        units, [](const std::string& text) {
            DisplayUnits::check_choice(text);
            return text;
        });
    const auto declare_unit = [&](const Option& option, std::string UnitOptions::* member) {
        command.option(option, options.units.*member, [member](const std::string& text) {
            UnitOptions alone;
            alone.*member = text;
            alone.validate();
            return text;
        });
    };
    declare_unit({"--length-unit", "UNIT",
                  "Unit of the file's lengths, such as kpc/h or au (default: from the file)"},
                 &UnitOptions::length_unit);
    declare_unit({"--mass-unit", "UNIT",
                  "Unit of the file's masses, such as 1e10Msun/h (default: from the file)"},
                 &UnitOptions::mass_unit);
    declare_unit({"--velocity-unit", "UNIT",
                  "Unit of the file's velocities, such as km/s (default: from the file)"},
                 &UnitOptions::velocity_unit);
    command.option({"--scale-factor", "A",
                    "Scale factor a of a run whose lengths are comoving (default: from the file)"},
                   options.units.scale_factor, parse_positive);
    command.option({"--hubble", "H", "Hubble parameter h, such as 0.7 (default: from the file)"},
                   options.units.hubble, [](const std::string& text) {
                       const UnitOptions alone{.hubble = parse_positive(text)};
                       alone.validate();
                       return alone.hubble;
                   });
}

std::string with_unit_name(const std::string& name, std::string unit) {
    // A unit with a fractional power is left as it is.
    for (const auto& [plain, typeset] :
         {std::pair<std::string_view, std::string_view>{"Msun", "M☉"},
          {"Rsun", "R☉"},
          {"^2", "²"},
          {"^3", "³"},
          {"^-1", "⁻¹"},
          {"^-2", "⁻²"},
          {"^-3", "⁻³"}}) {
        for (std::size_t at = unit.find(plain);
             at != std::string::npos && unit.find('.') == std::string::npos;
             at = unit.find(plain)) {
            unit.replace(at, plain.size(), typeset);
        }
    }
    return unit.empty() ? name : fmt::format("{} ({})", name, unit);
}

std::string units_line(const Units& units, const DisplayUnits& shown) {
    std::vector<std::string> parts{shown.epoch()};
    if (shown.is_physical()) {
        parts.push_back(units.hubble.value_or(1) != 1 ? fmt::format("h = {:.5g}", *units.hubble)
                                                      : "");
        parts.push_back(fmt::format("the file's unit of length is {:.6g} {}", shown.length().scale,
                                    shown.length().name));
    } else if (units.length) {
        parts.emplace_back("the file states its units, which --units physical applies");
    }
    std::erase(parts, "");
    return parts.empty() ? "" : fmt::format("Snapshot: {}\n", fmt::join(parts, "; "));
}

void add_epoch(Json& json, const Units& units) {
    json["time"] = optional_json(units.time);
    json["time_seconds"] = optional_json(units.seconds());
    json["redshift"] = optional_json(units.redshift());
    json["scale_factor"] = optional_json(units.scale_factor);
    json["hubble"] = optional_json(units.hubble);
}

Json unit_json(const Unit& unit) {
    return unit.name.empty() ? Json() : Json(unit.name);
}

}  // namespace twiddle::cli
