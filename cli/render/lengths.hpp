// Lengths on the command line, which may carry a unit, and the options that say what a file's are.
#pragma once

#include <array>
#include <string>

#include "command.hpp"
#include "console.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::cli {

struct Length {
    /// In the file's unit. Throws ArgumentError if it has a unit and the file's is not known.
    [[nodiscard]] double in(const Units& units) const {
        return unit.empty() ? number : number * units.length_of(unit);
    }

    double number = 0;
    std::string unit{};  ///< empty for the file's own
};

// The parsers throw UsageError or ArgumentError.
/// Such as 2.5, 30kpc or 10cMpc/h.
Length parse_length(const std::string& text);
Length parse_positive_length(const std::string& text);
/// Three lengths between commas. A unit after the last one serves for those that have none.
std::array<Length, 3> parse_point(const std::string& text);

/// Declares --types, --box, --units and the options that state a file's units.
void declare_particles(Command& command, SnapshotOptions& options, std::string& units);

/// For example "Column density (M☉/pc²)", for a picture. With no unit it is the name alone.
std::string with_unit_name(const std::string& name, std::string unit);
/// A line of a summary about the epoch and the units, or nothing if there is nothing to say.
std::string units_line(const Units& units, const DisplayUnits& shown);
/// Adds the time, the redshift and h, each of which may be null.
void add_epoch(Json& json, const Units& units);
/// Its name, or null for the file's own.
Json unit_json(const Unit& unit);

}  // namespace twiddle::cli
