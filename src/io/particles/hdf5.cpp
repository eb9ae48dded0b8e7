// Particles in HDF5: which layout a file has, Phantom's, and plain datasets.
#include <array>
#include <numeric>
#include <utility>

#include "core/text.hpp"
#include "io/hdf5_file.hpp"
#include "io/particles/phantom.hpp"
#include "io/particles/table.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

class Hdf5Dump final : public PhantomDump {
public:
    explicit Hdf5Dump(const Hdf5File& file) : file_(file), count_(file.size("particles/xyz") / 3) {}

    [[nodiscard]] std::vector<double> header(const std::string& name) const override {
        return file_.extents("header/" + name).empty() ? std::vector<double>{}
                                                       : file_.numbers("header/" + name);
    }
    [[nodiscard]] std::string identifier() const override { return file_.text("header/fileident"); }
    [[nodiscard]] std::size_t count() const override { return count_; }
    [[nodiscard]] std::vector<std::string> fields() const override {
        return file_.scalar_fields("particles", count_);
    }
    [[nodiscard]] std::vector<double> field(const std::string& name,
                                            const Share& share) const override {
        return file_.numbers("particles/" + name, count_, share);
    }
    [[nodiscard]] std::vector<std::string> vector_fields() const override {
        return file_.vector_fields("particles", count_);
    }
    [[nodiscard]] std::vector<Vector3> vectors(const std::string& name,
                                               const Share& share) const override {
        return file_.vectors("particles/" + name, share);
    }
    [[nodiscard]] std::vector<Vector3> positions(const Share& share) const override {
        return file_.vectors("particles/xyz", share);
    }

    [[nodiscard]] std::vector<double> dust_fraction(std::size_t columns,
                                                    const Share& share) const override {
        const std::string path = "particles/dustfrac";
        const std::size_t width = file_.size(path) / std::max<std::size_t>(count_, 1);
        const std::vector<double> table = file_.numbers(path, width * count_);
        const Range own = share.of(count_);
        std::vector<double> sums;
        for (std::size_t row = own.first; row < own.end(); ++row) {
            const double* const first = table.data() + row * width;
            sums.push_back(std::accumulate(first, first + std::min(columns, width), 0.0));
        }
        return sums;
    }

    [[nodiscard]] Particles sinks() const override {
        const std::vector<std::uint64_t> sizes = file_.extents("sinks/xyz");
        if (sizes.empty() || sizes[0] == 0) {
            return {};
        }
        return {file_.vectors("sinks/xyz", {}),
                file_.numbers("sinks/m", sizes[0]),
                file_.numbers("sinks/h", sizes[0]),
                {},
                file_.extents("sinks/vxyz") == sizes ? file_.vectors("sinks/vxyz", {})
                                                     : std::vector<Vector3>{}};
    }

private:
    const Hdf5File& file_;
    std::size_t count_;
};

constexpr std::array position_names{"coordinates", "positions", "position", "pos", "xyz"};

bool is_gadget(const Hdf5File& file) {
    const auto is_type = [](const std::string& name) { return name.starts_with("PartType"); };
    return !file.attribute("Header", "NumPart_ThisFile").empty() ||
           std::ranges::any_of(file.children("/"), is_type);
}

bool is_phantom(const Hdf5File& file) {
    return file.has("particles") && file.has("header");
}

/// Datasets at the root. One with three numbers for each particle counts as three columns, such as
/// Velocities.x, and the positions are such a dataset or three others.
Part read_plain(const Hdf5File& file, const SnapshotOptions& options) {
    const std::vector<std::string> children = file.children("/");
    std::vector<std::string> vectors;
    for (const char* const name : position_names) {
        if (const auto found = find_field(children, name); found && vectors.empty()) {
            vectors.push_back(children[*found]);
        }
    }
    const bool has_positions = !vectors.empty();
    const auto x = find_field(children, "x");
    if (!has_positions && !x) {
        throw FileError(concat(file.name(), " has no PartType groups, Coordinates or x; it has ",
                               detail::listed(children)));
    }
    const auto is_other = [&](const std::string& name) {
        return std::ranges::count(vectors, name) == 0;
    };
    const std::size_t count = has_positions ? file.size(vectors[0]) / 3 : file.size(children[*x]);
    std::ranges::copy_if(file.vector_fields("/", count), std::back_inserter(vectors), is_other);
    Table table{"HDF5", {}, {}};
    for (std::size_t index = 0; index < 3 * vectors.size(); ++index) {
        table.names.push_back(
            concat(has_positions && index < 3 ? "" : vectors[index / 3] + '.', "xyz"[index % 3]));
    }
    std::ranges::copy_if(children, std::back_inserter(table.names), is_other);
    table.read = [&](std::span<const std::size_t> wanted) {
        Columns columns;
        std::size_t loaded = vectors.size();
        std::vector<Vector3> triples;
        for (const std::size_t column : wanted) {
            if (column >= 3 * vectors.size()) {
                columns.push_back(file.numbers(table.names[column], count, options.share));
                continue;
            }
            if (std::exchange(loaded, column / 3) != column / 3) {
                triples = file.vectors(vectors[loaded], options.share);
            }
            std::ranges::transform(triples, columns.emplace_back(triples.size()).begin(),
                                   [&](const Vector3& triple) { return triple[column % 3]; });
        }
        return Table::Rows{std::move(columns), count};
    };
    return read_table(table, file.name(), options);
}

}  // namespace

bool holds_particles(const Hdf5File& file) {
    const std::vector<std::string> children = file.children("/");
    const auto has = [&](const char* name) { return find_field(children, name).has_value(); };
    return is_gadget(file) || is_phantom(file) || std::ranges::any_of(position_names, has) ||
           (has("x") && has("y") && has("z"));
}

Part read_hdf5(const Hdf5File& file, const SnapshotOptions& options) {
    if (is_gadget(file)) {
        return read_gadget_hdf5(file, options);
    }
    return is_phantom(file) ? read_phantom(Hdf5Dump{file}, "Phantom HDF5", file.name(), options)
                            : read_plain(file, options);
}

}  // namespace twiddle::io
