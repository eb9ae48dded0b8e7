#pragma once

/// @file
/// The physical units of a snapshot's numbers, and the units in which results are shown.

#include <optional>
#include <string>
#include <string_view>

namespace twiddle {

/// States the units of a file that has none, or overrides the units that it has.
///
/// A unit is written as an optional number, a name and an optional "/h", such as "kpc/h", "1e10
/// Msun/h" or "km/s".
struct UnitOptions {
    std::string length_unit{};    ///< In cm, km, Rsun, au, ly, pc, kpc, Mpc or Gpc.
    std::string mass_unit{};      ///< In g, kg, Mearth, Mjup or Msun.
    std::string velocity_unit{};  ///< In cm/s, m/s or km/s.
    /// The scale factor a. Setting it marks the run as cosmological, with comoving stored lengths.
    std::optional<double> scale_factor{};
    std::optional<double> hubble{};  ///< h, the Hubble constant over 100 km/s/Mpc.

    /// Throws `ArgumentError` if a unit is not understood, a number is not positive, or `hubble` is
    /// over 10.
    void validate() const;
};

/// The exponents of the base units in a quantity. A density has a `mass` of 1 and a `length` of -3.
struct Dimensions {
    double length = 0;
    double mass = 0;
    double time = 0;
    double temperature = 0;

    bool operator==(const Dimensions&) const = default;
};

/// The size of each of a snapshot's units in cgs, with the scale factor and h already applied. A
/// unit that is not known is left unset, and is never guessed.
struct Units {
    std::optional<double> length{};    ///< In proper centimetres.
    std::optional<double> mass{};      ///< In grams.
    std::optional<double> velocity{};  ///< In centimetres a second, without the Hubble flow.
    std::optional<double> value{};     ///< The unit of `Particles::values`, in cgs.
    std::optional<Dimensions> value_dimensions{};  ///< The dimensions of `Particles::values`.

    std::optional<double> scale_factor{};  ///< Set only for a cosmological run.
    std::optional<double> hubble{};        ///< h, the Hubble constant over 100 km/s/Mpc.
    /// The time of the snapshot, in the file's own unit. It is set only if the run is not
    /// cosmological.
    std::optional<double> time{};
    std::string problem{};  ///< Why the units that the file states cannot be used, or empty.
    /// The text of `UnitOptions::length_unit`. It lets lengths be converted to units of the same
    /// kind, such as from kpc/h to Mpc/h, even if the scale factor or h is not known.
    std::string given_length{};

    /// Returns the redshift, if the scale factor is known.
    [[nodiscard]] std::optional<double> redshift() const;
    /// Returns the time of the snapshot in seconds, if both the time and its unit are known.
    [[nodiscard]] std::optional<double> seconds() const;

    /// Converts a length such as "30 kpc" to the file's unit. The length is proper unless it is
    /// marked as comoving, as in "10 cMpc/h". Throws `ArgumentError` if the text is not understood,
    /// or if a unit that the conversion needs is not known.
    [[nodiscard]] double length_of(std::string_view text) const;
};

/// A unit in which numbers are shown.
struct Unit {
    std::string name{};  ///< Such as "Msun/pc^2", or empty for the file's own unit.
    double scale = 1;    ///< The factor that converts a stored number to this unit.
};

/// The units in which an image or a table shows each quantity. If a function needs a unit that is
/// not known, it throws an `ArgumentError` that names the option to set.
class DisplayUnits {
public:
    /// Shows everything in the file's own units.
    DisplayUnits() = default;
    /// Chooses the units by `choice`: "file", "physical", or a unit of length such as "pc" or
    /// "cMpc/h". `width` is the width of the view in the file's unit. "physical" means kpc if that
    /// width is at least a parsec, and otherwise au.
    DisplayUnits(Units units, std::string_view choice, double width);

    /// Throws `ArgumentError` unless `choice` has a form that the constructor accepts.
    static void check_choice(std::string_view choice);

    /// Returns false if the file's own units are shown.
    [[nodiscard]] bool is_physical() const { return !length_.name.empty(); }
    /// Returns the unit of length.
    [[nodiscard]] const Unit& length() const { return length_; }
    /// Returns the unit of column density. In physical units it is proper Msun/pc^2 if the unit of
    /// length is at least a parsec, and otherwise g/cm^2.
    [[nodiscard]] Unit column_density() const;
    /// Returns the unit of density: Msun/pc^3 or g/cm^3, chosen as for `column_density`.
    [[nodiscard]] Unit density() const;
    /// Returns the unit of velocity, which in physical units is km/s.
    [[nodiscard]] Unit velocity() const;
    /// Returns the unit of `Particles::values`. It is the file's own unit if their dimensions are
    /// not known.
    [[nodiscard]] Unit values() const;
    /// Returns a label such as "z = 2.6" or "t = 1.25 Myr", or empty text if the file states
    /// neither a redshift nor a time.
    [[nodiscard]] std::string epoch() const;

private:
    /// Returns the display unit for a quantity whose stored unit is `cgs` in cgs units.
    [[nodiscard]] Unit unit_for(const Dimensions& dimensions, double cgs) const;
    /// Returns the stored unit, in cgs, of a quantity made of lengths, masses and velocities.
    [[nodiscard]] double derived(const Dimensions& dimensions) const;
    [[nodiscard]] Unit derived_unit(const Dimensions& dimensions) const;

    Units units_;
    Unit length_;
    bool is_galactic_ = false;
};

}  // namespace twiddle
