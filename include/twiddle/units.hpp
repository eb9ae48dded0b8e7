// What a snapshot's numbers stand for, and the units in which results are shown.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace twiddle {

/// These state the units of a file that has none, or override those that it has.
///
/// A unit is written as an optional number, a name and an optional "/h", such as "kpc/h",
/// "1e10 Msun/h" or "km/s". The names are cm, km, Rsun, au, ly, pc, kpc, Mpc and Gpc; g, kg,
/// Mearth, Mjup and Msun; and cm/s, m/s and km/s.
struct UnitOptions {
    std::string length_unit{};
    std::string mass_unit{};
    std::string velocity_unit{};
    /// Makes the run a cosmological one, whose stored lengths are comoving.
    std::optional<double> scale_factor{};
    std::optional<double> hubble{};  ///< h, the Hubble constant over 100 km/s/Mpc

    /// Throws ArgumentError if a unit is not understood or a number is not positive.
    void validate() const;
};

/// The powers of the base units in a quantity.
struct Dimensions {
    double length = 0;
    double mass = 0;
    double time = 0;
    double temperature = 0;

    bool operator==(const Dimensions&) const = default;
};

/// What a stored 1 is in cgs units, with the scale factor and h already applied. A unit that is not
/// known is empty, and is never guessed.
struct Units {
    std::optional<double> length{};    ///< in proper centimetres
    std::optional<double> mass{};      ///< in grams
    std::optional<double> velocity{};  ///< in centimetres a second, without the Hubble flow
    std::optional<double> value{};     ///< of the particles' values, in cgs units
    std::optional<Dimensions> value_dimensions{};

    std::optional<double> scale_factor{};  ///< only of a cosmological run
    std::optional<double> hubble{};
    std::optional<double> time{};  ///< only of any other run, in the file's own unit
    /// Why the units that a file states cannot be used, if that is so.
    std::string problem{};
    /// The option `length_unit`, which converts to units like it even if a or h is not known.
    std::string given_length{};

    [[nodiscard]] std::optional<double> redshift() const;
    /// The time in seconds, if both it and its unit are known.
    [[nodiscard]] std::optional<double> seconds() const;

    /// A length such as "30 kpc", in the file's unit. It is proper unless it is marked as comoving,
    /// as in "10 cMpc/h". Throws ArgumentError if it is not understood, or if a unit is not known.
    [[nodiscard]] double length_of(std::string_view text) const;
};

/// A unit in which numbers are shown.
struct Unit {
    std::string name{};  ///< such as "Msun/pc^2", or empty for the file's own unit
    double scale = 1;    ///< multiplies a stored number
};

/// The units of a picture or a table. Each function throws an ArgumentError that names the option
/// to give, if a unit that it needs is not known.
class DisplayUnits {
public:
    /// The file's own units.
    DisplayUnits() = default;
    /// `choice` is "file", "physical", or a unit of length such as "pc" or "cMpc/h". "physical" is
    /// kpc if `width`, in the file's unit, is at least a parsec, and otherwise au.
    DisplayUnits(Units units, std::string_view choice, double width);

    /// Throws ArgumentError if no DisplayUnits can be made with this choice.
    static void check_choice(std::string_view choice);

    [[nodiscard]] bool is_physical() const { return !length_.name.empty(); }
    [[nodiscard]] const Unit& length() const { return length_; }
    /// Proper Msun/pc^2 beside lengths in parsecs or more, and g/cm^2 beside shorter ones.
    [[nodiscard]] Unit column_density() const;
    /// Likewise Msun/pc^3 or g/cm^3.
    [[nodiscard]] Unit density() const;
    [[nodiscard]] Unit velocity() const;  ///< km/s
    /// That of the particles' values. It is the file's own if their dimensions are not known.
    [[nodiscard]] Unit values() const;
    /// For example "z = 2.6" or "t = 1.25 Myr", or empty if the file states neither.
    [[nodiscard]] std::string epoch() const;

private:
    /// The unit for a quantity of which a stored 1 is so much in cgs units.
    [[nodiscard]] Unit unit_for(const Dimensions& dimensions, double cgs) const;
    /// What a stored 1 is in cgs units, for a quantity made of lengths, masses and velocities.
    [[nodiscard]] double derived(const Dimensions& dimensions) const;
    [[nodiscard]] Unit derived_unit(const Dimensions& dimensions) const;

    Units units_;
    Unit length_;
    bool is_galactic_ = false;
};

}  // namespace twiddle
