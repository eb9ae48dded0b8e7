// Units as a file states them, before its scale factor and h are applied.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "twiddle/units.hpp"

namespace twiddle::io {

class Hdf5File;

/// A stored 1 is `cgs` times these powers of the scale factor and h.
struct StatedUnit {
    std::optional<double> cgs{};
    double a_power = 0;
    double h_power = 0;
};

struct StatedUnits {
    StatedUnit length{.a_power = 1};
    StatedUnit mass{};
    StatedUnit velocity{};
    /// Of internal energy, beside the square of the velocity's `cgs`.
    double energy_a_power = 0;

    std::optional<double> time{};
    std::optional<double> scale_factor{};
    std::optional<double> hubble{};
    /// The header has a redshift, but its time is not the matching scale factor.
    bool is_epoch_ambiguous = false;

    // For a temperature.
    double adiabatic_index = 5.0 / 3;
    double molecular_weight = 0.588;  ///< the usual one, which is that of ionised primordial gas
    bool energy_is_entropy = false;
};

/// A dataset's own unit.
struct StatedField {
    StatedUnit unit;
    Dimensions dimensions;
};

/// GADGET's conventions, for a header with these numbers. Where no flag says whether the run is
/// cosmological, it is so if its time is the scale factor of its redshift.
StatedUnits gadget_units(double time, double redshift, double hubble, double omega_matter,
                         std::optional<bool> is_cosmological = {});
/// From the groups and attributes of GADGET, AREPO, GIZMO, EAGLE and SWIFT.
StatedUnits read_hdf5_units(const Hdf5File& file, bool is_swift);
std::optional<StatedField> read_hdf5_field_unit(const Hdf5File& file, const std::string& dataset);

/// Applies the options, the scale factor and h.
class UnitResolver {
public:
    UnitResolver(const StatedUnits& stated, const UnitOptions& options);

    [[nodiscard]] const Units& units() const { return units_; }
    [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
    /// What a stored 1 is in cgs units, if that is known.
    [[nodiscard]] std::optional<double> resolved(const StatedUnit& unit) const;
    /// The same for internal energy per mass.
    [[nodiscard]] std::optional<double> energy() const { return resolved(energy_); }

private:
    Units units_;
    StatedUnit energy_;
    std::vector<std::string> warnings_;
};

}  // namespace twiddle::io
