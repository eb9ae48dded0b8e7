// Particles from the files of simulation codes, and from tables. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/particles.hpp"
#include "twiddle/share.hpp"
#include "twiddle/units.hpp"

namespace twiddle {

/// Errors and warnings name an option in backquotes, such as `types`.
struct SnapshotOptions {
    /// Any of gas, dark, stars, black-holes, dust and sinks, or the file's own type numbers. The
    /// default is every type but sinks or, if `weight` is set, every type that has that field.
    std::vector<std::string> types{};
    /// The dataset, block or column that gives the particles' values. It may also be a vector's
    /// component, such as "vx" or "MagneticField.z"; "temperature", which is derived from the
    /// internal energy if the file stores none; or "vlos", which reads the velocities instead.
    std::string weight{};

    // These options override what the file states.
    std::optional<Kernel> kernel{};
    std::optional<double> radius_scale{};    ///< the radius, in stored smoothing lengths
    std::optional<std::size_t> neighbors{};  ///< sets each radius to enclose this many neighbours
    std::optional<Vector3> box{};

    unsigned threads = 0;  ///< zero uses every core
    Checkpoint checkpoint{};
    /// Each process gets a range of each type in each file. It reads only that range, unless the
    /// file is text or the type's radii come from neighbours.
    Share share{};

    UnitOptions units{};
    std::string box_unit{};  ///< of `box`, such as "cMpc/h"; by default it is the file's
    /// For a derived temperature, in proton masses. By default it comes from the electron abundance
    /// if the file has one, and is otherwise 2.381 for Phantom and 0.588 for the other formats.
    std::optional<double> molecular_weight{};
    bool velocities = false;  ///< reads them too, and fails if a type has none
    bool radii = true;  ///< if false, every radius is zero, which spares a search for neighbours
};

/// A snapshot's particles of one type.
struct ParticleGroup {
    std::string type;
    std::size_t count = 0;            ///< summed over all processes
    std::string radius;               ///< the source of the radii, such as "2 x h"
    bool masses_are_assumed = false;  ///< the file has no masses, so each is 1
};

/// What a weighted map of the particles shows.
struct SnapshotWeight {
    /// The particles have velocities and no values, so use Weight::line_of_sight_velocity.
    bool is_line_of_sight = false;
    bool is_velocity = false;  ///< along the line of sight, or along an axis
    /// How a temperature was derived, such as "mu = 0.588, gamma = 1.667", or else empty.
    std::string assumption{};
    std::optional<double> molecular_weight{};  ///< if one was assumed for all particles
};

struct Snapshot {
    Particles particles;
    std::vector<ParticleGroup> groups;
    Kernel kernel = Kernel::cubic;
    bool kernel_is_assumed = true;
    std::optional<Vector3> box;  ///< the side lengths of the periodic box
    std::string format;
    std::vector<std::filesystem::path> files;
    Vector3 box_origin{};  ///< the box's lowest corner
    std::vector<std::string> warnings;
    Units units{};  ///< the particles' numbers stay as they are stored
    SnapshotWeight weight{};
};

/// Whether a path names the output of a simulation code, or particles in HDF5. It is false for CSV
/// and .npy files, which may hold anything. Throws FileError if the file cannot be opened.
bool is_snapshot(const std::filesystem::path& path);

/// Detects the format from the content. For a snapshot in several files, give any one file, their
/// common name or their folder. Throws a FileError that names what is missing or broken.
Snapshot read_snapshot(const std::filesystem::path& path, const SnapshotOptions& options = {});

/// The units of particles that come from no file. Throws ArgumentError for bad options.
Units units_from(const UnitOptions& options);

}  // namespace twiddle
