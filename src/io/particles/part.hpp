// One file of a snapshot, as its reader finds it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/particles/fields.hpp"
#include "io/particles/stated_units.hpp"
#include "io/source.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::io {

using Range = Share::Range;

/// The particles of one type. The count is the file's, and the data are those of one share of it.
/// A type that was not asked for has none.
struct Species {
    std::string type;
    int number = 0;  ///< the file's own for the type
    std::size_t count = 0;

    Particles particles{};      ///< their radii are the stored lengths, or are empty
    std::string length_name{};  ///< empty if it has none
    double radius_scale = 1;
    std::vector<std::string> fields{};  ///< all that could give values
    bool masses_are_assumed = false;
    FieldChoice choice{};
    std::optional<StatedField> value_unit{};

    [[nodiscard]] bool is_wanted(const SnapshotOptions& options) const {
        const auto has = [&](const std::string& word) {
            return std::ranges::count(options.types, word) != 0;
        };
        return count != 0 &&
               (options.types.empty() ? type != "sinks" : has(type) || has(std::to_string(number)));
    }
};

struct Part {
    std::string format;
    std::vector<Species> species{};
    std::optional<Kernel> kernel{};
    std::optional<Vector3> box{};
    std::size_t parts = 1;
    double time = 0;
    std::vector<std::uint32_t> totals{};  ///< in all parts, by number; zero where unknown
    Vector3 box_origin{};
    bool box_is_doubtful = false;  ///< it counts only if it holds all the particles
    std::vector<std::string> warnings{};
    StatedUnits units{};
};

/// Headers store scalars as arrays, and arrays of any length.
inline double entry(const std::vector<double>& numbers, std::size_t index = 0,
                    double otherwise = 0) {
    return index < numbers.size() ? numbers[index] : otherwise;
}

inline std::size_t to_count(double number) {
    return number > 0 ? static_cast<std::size_t>(std::min(number, 0x1p62)) : 0;
}

/// The name of one of GADGET's types, which SWIFT and AREPO share.
inline std::string gadget_type(int number) {
    switch (number) {
        case 0: return "gas";
        case 1: return "dark";
        case 4: return "stars";
        case 5: return "black-holes";
        default: return std::to_string(number);
    }
}

[[noreturn]] void refuse_dimensions(const std::string& name, double dimensions);
/// Throws FileError if so many particles are past the limit, or past this machine's memory.
void check_count(const std::string& name, double count);

class Hdf5File;

// Each of these readers takes a file that its test has passed.
bool is_gadget_binary(Source& file);
Part read_gadget_binary(Source& file, const SnapshotOptions& options);
bool is_phantom_binary(Source& file);
Part read_phantom_binary(Source& file, const SnapshotOptions& options);
bool is_tipsy(Source& file);
Part read_tipsy(Source& file, const SnapshotOptions& options);

/// Whether it has the layout of a simulation code, or positions at its root.
bool holds_particles(const Hdf5File& file);
Part read_hdf5(const Hdf5File& file, const SnapshotOptions& options);
Part read_gadget_hdf5(const Hdf5File& file, const SnapshotOptions& options);

// Each gives nothing if the file is not of its format.
std::optional<Part> read_npy(Source& file, const std::filesystem::path& path,
                             const SnapshotOptions& options);
std::optional<Part> read_csv(Source& file, const SnapshotOptions& options);

}  // namespace twiddle::io
