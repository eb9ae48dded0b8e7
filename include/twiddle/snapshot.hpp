#pragma once

/// @file
/// Reads particles from the snapshots of simulation codes, and from tables. Link with
/// `twiddle::io`.

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"
#include "twiddle/units.hpp"

namespace twiddle {

/// The options of `read_snapshot`. Each option that is set overrides what the file states. Errors
/// and warnings name an option in backquotes, such as `types`.
struct SnapshotOptions {
    /// The particle types to read: any of "gas", "dark", "stars", "black-holes", "dust" and
    /// "sinks", or the file's own type numbers. The default is every type except sinks or, if
    /// `weight` is set, every type that has that field.
    std::vector<std::string> types{};
    /// The dataset, block or column that fills `Particles::values`. It may be a vector's component,
    /// such as "vx" or "MagneticField.z". "temperature" is derived from the internal energy if the
    /// file stores no temperature. "vlos" reads the velocities instead, for a map of the
    /// line-of-sight velocity.
    std::string weight{};

    std::optional<Kernel> kernel{};  ///< The smoothing kernel.
    /// A particle's radius, as a multiple of its stored smoothing length.
    std::optional<double> radius_scale{};
    std::optional<std::size_t> neighbors{};  ///< Sets each radius to enclose this many neighbours.
    std::optional<Vector3> box{};  ///< The side lengths of the periodic box, in `box_unit`.

    unsigned threads = 0;  ///< Zero uses every core.
    Checkpoint checkpoint{};
    /// Divides the particles among processes, each of which gets a range of each type in each file.
    /// A process reads only its own range, unless the file is text or the type's radii come from
    /// neighbours.
    Share share{};

    UnitOptions units{};
    /// The unit of `box`, such as "cMpc/h". The default is the file's unit.
    std::string box_unit{};
    /// The mean molecular weight for a derived temperature, in proton masses. By default it comes
    /// from the electron abundance if the file has one, and is otherwise 2.381 for Phantom and
    /// 0.588 for the other formats.
    std::optional<double> molecular_weight{};
    /// Also reads the velocities. A type that has none then throws `FileError`.
    bool velocities = false;
    bool radii = true;  ///< If false, every radius is zero, which avoids a search for neighbours.
};

/// A summary of a snapshot's particles of one type.
struct ParticleGroup {
    std::string type;                 ///< Such as "gas".
    std::size_t count = 0;            ///< The number of particles, summed over all processes.
    std::string radius;               ///< Where the radii came from, such as "2 x h".
    bool masses_are_assumed = false;  ///< True if the file has no masses, so that each is 1.
};

/// What kind of quantity `SnapshotOptions::weight` selected.
struct SnapshotWeight {
    /// True if the particles have velocities instead of values. Render them with
    /// `Weight::line_of_sight_velocity`.
    bool is_line_of_sight = false;
    bool is_velocity = false;  ///< True for a velocity, along the line of sight or along an axis.
    /// How a temperature was derived, such as "mu = 0.588, gamma = 1.667", or empty.
    std::string assumption{};
    /// The mean molecular weight, if one value was assumed for all particles.
    std::optional<double> molecular_weight{};
};

/// The result of `read_snapshot`.
struct Snapshot {
    Particles particles;
    /// One for each type, in the order in which `particles` holds them.
    std::vector<ParticleGroup> groups;
    Kernel kernel = Kernel::cubic;
    bool kernel_is_assumed = true;  ///< True if neither the file nor the options named the kernel.
    std::optional<Vector3> box;     ///< The side lengths of the periodic box, if there is one.
    std::string format;             ///< The name of the file format, such as "SWIFT HDF5".
    std::vector<std::filesystem::path> files;  ///< The files of the snapshot.
    Vector3 box_origin{};                      ///< The box's lowest corner.
    std::vector<std::string> warnings;
    Units units{};  ///< The units of the particles' numbers, which are left as they are stored.
    SnapshotWeight weight{};
};

/// Returns true if a path names the output of a simulation code, or particles in HDF5. It is false
/// for CSV and .npy files, which may hold anything. Throws `FileError` if the file cannot be
/// opened.
bool is_snapshot(const std::filesystem::path& path);

/// Reads a snapshot or a table of particles, detecting the format from the content. For a snapshot
/// in several files, give any one file, their common name or their folder. Throws `ArgumentError`
/// for an invalid option, and a `FileError` that names what is missing or broken.
Snapshot read_snapshot(const std::filesystem::path& path, const SnapshotOptions& options = {});

/// Returns the units that the options state, for particles that do not come from a file. Throws
/// `ArgumentError` for an invalid option.
Units units_from(const UnitOptions& options);

}  // namespace twiddle
