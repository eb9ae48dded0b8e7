// Finds the files of a snapshot and the format of each.
#include "io/particles/parts.hpp"

#include <array>
#include <utility>

#include "core/text.hpp"
#include "io/hdf5_file.hpp"
#include "twiddle/device.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::quote;

/// NAME.N or NAME.N.hdf5.
struct PartName {
    explicit PartName(const fs::path& path) {
        const auto number_of = [](const fs::path& name) {
            return name.has_extension()
                       ? detail::to_number<std::size_t>(name.extension().string().substr(1))
                       : std::nullopt;
        };
        stem = path;
        if (!number_of(stem)) {
            ending = stem.extension().string();
            stem.replace_extension();
        }
        number = number_of(stem);
        stem.replace_extension();
    }

    [[nodiscard]] fs::path part(std::size_t index) const {
        return concat(stem.string(), '.', index, ending);
    }

    fs::path stem;
    std::string ending;
    std::optional<std::size_t> number;
};

/// A file that is there, for a name that may be a folder's or may lack the part's number.
fs::path first_file(const fs::path& path) {
    std::error_code ignored;
    std::vector<fs::path> found;
    if (fs::is_directory(path, ignored)) {
        for (const fs::path& child : fs::directory_iterator{path, ignored}) {
            if (PartName{child}.number == 0) {
                found.push_back(child);
            }
        }
    } else if (!fs::exists(path, ignored)) {
        const std::string bare = fs::path{path}.replace_extension().string();
        found = {path.string() + ".0", path.string() + ".0.hdf5", path.string() + ".hdf5",
                 bare + ".0" + path.extension().string()};
        std::erase_if(found, [&](const fs::path& name) { return !fs::exists(name, ignored); });
        found.resize(std::min<std::size_t>(found.size(), 1));
    }
    return found.size() == 1 ? found.front() : path;
}

constexpr std::array binary_formats{std::pair{&is_phantom_binary, &read_phantom_binary},
                                    std::pair{&is_gadget_binary, &read_gadget_binary},
                                    std::pair{&is_tipsy, &read_tipsy}};

Part read_part(const fs::path& path, const SnapshotOptions& options) {
    const std::unique_ptr<Source> file = open_file(path);
    if (file->size() == 0) {
        throw FileError(file->name() + " is empty");
    }
    if (!file->is_seekable() && options.share.count > 1) {
        throw FileError(file->name() + " is a pipe, which several processes cannot share; save it");
    }
    std::optional<Part> part;
    if (file->is_seekable()) {
        if (is_hdf5(*file)) {
            return read_hdf5(Hdf5File{path, file->name()}, options);
        }
        part = read_npy(*file, path, options);
        for (const auto& [is_one, read] : binary_formats) {
            if (!part && is_one(*file)) {
                return read(*file, options);
            }
        }
    }
    part = part ? std::move(part) : read_csv(*file, options);
    if (!part) {
        throw FileError(file->name() + (file->is_seekable()
                                            ? " holds no particles in a known format; use HDF5, "
                                              "GADGET or Phantom binary, Tipsy, CSV or .npy"
                                            : " is not CSV, which alone can come through a pipe"));
    }
    return std::move(*part);
}

template <class T>
void append(std::vector<T>& numbers, std::vector<T> more) {
    if (numbers.empty()) {
        numbers = std::move(more);
    } else {
        numbers.insert(numbers.end(), more.begin(), more.end());
    }
}

void join(Part& whole, Part part, const fs::path& path) {
    const std::string name = quote(path.string());
    if (part.parts != whole.parts || part.time != whole.time ||
        part.species.size() != whole.species.size()) {
        throw FileError(name +
                        " is a part of another snapshot: its time or its number of parts differs");
    }
    for (std::size_t type = 0; type < part.species.size(); ++type) {
        Species& all = whole.species[type];
        Species& more = part.species[type];
        if (all.count == 0) {
            all = std::move(more);
        } else if (more.count != 0) {
            if (all.length_name != more.length_name || all.choice != more.choice) {
                throw FileError(concat(
                    name, " does not have the fields of the other parts, for type ", all.type));
            }
            all.count += more.count;
            check_count(name, static_cast<double>(all.particles.size() + more.particles.size()));
            io::append(all.particles, std::move(more.particles));
        }
    }
}

}  // namespace

void refuse_dimensions(const std::string& name, double dimensions) {
    throw FileError(concat(name, " holds ", dimensions, "-D data; only 3-D particles can be read"));
}

void check_count(const std::string& name, double count) {
    constexpr double bytes_each = 64;
    if (count > Particles::max_count) {
        throw FileError(concat(name, " has ", count, " particles, and the most is 2^30"));
    }
    if (const std::size_t memory = Device::cpu().info().memory;
        count * bytes_each > static_cast<double>(memory)) {
        throw FileError(concat(name, " has ", count, " particles, too many for the ",
                               detail::describe_bytes(memory), " of this machine"));
    }
}

void append(Particles& particles, Particles&& more) {
    append(particles.positions, std::move(more.positions));
    append(particles.masses, std::move(more.masses));
    append(particles.radii, std::move(more.radii));
    append(particles.values, std::move(more.values));
    append(particles.velocities, std::move(more.velocities));
}

bool is_snapshot_file(const fs::path& path) {
    std::error_code ignored;
    const fs::path named = first_file(path);
    if (named != path || !fs::is_regular_file(named, ignored)) {
        return named != path || fs::is_directory(path, ignored);
    }
    const std::unique_ptr<Source> file = open_file(path);
    return is_hdf5(*file) ? holds_particles(Hdf5File{path, file->name()})
                          : std::ranges::any_of(binary_formats, [&](const auto& format) {
                                return format.first(*file);
                            });
}

Part read_parts(const fs::path& path, const SnapshotOptions& options,
                std::vector<fs::path>& files) {
    const fs::path named = first_file(path);
    Part whole = read_part(named, options);
    files = {named};
    if (whole.parts <= 1) {
        return whole;
    }
    const PartName name{named};
    if (!name.number || *name.number >= whole.parts) {
        throw FileError(concat(quote(named.string()), " is one of ", whole.parts,
                               " parts, but is not named NAME.N or NAME.N.hdf5, with N from 0"));
    }
    files.clear();
    for (std::size_t index = 0; index < whole.parts; ++index) {
        std::error_code ignored;
        if (!fs::exists(files.emplace_back(name.part(index)), ignored)) {
            throw FileError(concat(quote(files.back().string()), " is missing; it is one of the ",
                                   whole.parts, " parts of this snapshot"));
        }
    }
    if (name.number != 0) {
        whole = {};
        whole = read_part(files.front(), options);
    }
    for (std::size_t index = 1; index < files.size(); ++index) {
        join(whole, read_part(files[index], options), files[index]);
    }
    for (std::size_t type = 0; type < std::min(whole.totals.size(), whole.species.size()); ++type) {
        const Species& species = whole.species[type];
        // A type that was left out of the output stays in the totals.
        if (whole.totals[type] != 0 && species.count != 0 &&
            whole.totals[type] != static_cast<std::uint32_t>(species.count)) {
            throw FileError(concat("the parts of ", quote(named.string()), " hold ", species.count,
                                   " particles of type ", species.type, ", and their header says ",
                                   whole.totals[type]));
        }
    }
    return whole;
}

}  // namespace twiddle::io
