// GADGET's layout of HDF5 files, and how AREPO, GIZMO and SWIFT each differ from it.
#include <array>
#include <cmath>
#include <numbers>

#include "core/text.hpp"
#include "io/hdf5_file.hpp"
#include "io/particles/part.hpp"
#include "io/text/cells.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

class GadgetLayout {
public:
    GadgetLayout(const Hdf5File& file, const SnapshotOptions& options)
        : file_(file), options_(options), config_(file.attributes("Config")) {
        check_dimensions();
        const bool is_swift = file.text("Header", "Code").find("SWIFT") != std::string::npos ||
                              file.text("Code", "Code").find("SWIFT") != std::string::npos;
        part_.units = read_hdf5_units(file, is_swift);
        if (is_swift) {
            read_swift_header();
        } else if (!header("GIZMO_version").empty() || !header("Kernel_Function_ID").empty()) {
            read_gizmo_header();
        }
        for (const auto& [option, kernel] : {std::pair{"WENDLAND_C2_KERNEL", Kernel::wendland_c2},
                                             {"WENDLAND_C4_KERNEL", Kernel::wendland_c4},
                                             {"WENDLAND_C6_KERNEL", Kernel::wendland_c6},
                                             {"QUINTIC_KERNEL", Kernel::quintic}}) {
            part_.kernel = is_built_with(option) ? kernel : part_.kernel;
        }
        // A cutout of IllustrisTNG is one file, whatever else it has kept of the snapshot's header.
        part_.parts =
            header("CutoutID").empty() ? to_count(entry(header("NumFilesPerSnapshot"))) : 1;
        part_.time = entry(header("Time"));
        for (const double total : header("NumPart_Total")) {
            part_.totals.push_back(static_cast<std::uint32_t>(to_count(total)));
        }
        read_box();
    }

    Part read() {
        constexpr int most_groups = 16;
        const std::vector<double> counts = header("NumPart_ThisFile");
        const double star_type = build_option("STAR_TYPE").value_or(-1);
        for (int number = 0; number < most_groups; ++number) {
            const std::string group = concat("PartType", number);
            const std::vector<std::uint64_t> sizes = file_.extents(group + "/Coordinates");
            Species species{number == star_type ? "stars" : gadget_type(number), number,
                            sizes.empty()
                                ? to_count(entry(counts, static_cast<std::size_t>(number)))
                                : sizes[0]};
            // AREPO's tracers follow the gas, and have no mass of their own.
            if ((sizes.empty() &&
                 (file_.has(group + "/TracerID") || file_.has(group + "/ParentID"))) ||
                build_option("TRACER_MC") == number || build_option("TRACER_PARTICLE") == number) {
                species.count = 0;
            }
            if (species.is_wanted(options_)) {
                read_species(group, species);
            }
            part_.species.push_back(std::move(species));
        }
        return std::move(part_);
    }

private:
    [[nodiscard]] std::vector<double> header(const std::string& name) const {
        return file_.attribute("Header", name);
    }

    // GADGET-4 and AREPO list the options of their build in Config.
    [[nodiscard]] bool is_built_with(const std::string& option) const {
        return std::ranges::count(config_, option) != 0;
    }
    [[nodiscard]] std::optional<double> build_option(const std::string& option) const {
        const std::vector<double> numbers = file_.attribute("Config", option);
        return !numbers.empty() ? numbers[0]
                                : detail::to_number<double>(file_.text("Config", option));
    }

    void check_dimensions() const {
        const double built = is_built_with("ONEDIMS") || is_built_with("ONEDIMS_SPHERICAL") ? 1
                             : is_built_with("TWODIMS")                                     ? 2
                                                                                            : 3;
        if (const double dimensions = entry(header("Dimension"), 0, built); dimensions != 3) {
            refuse_dimensions(file_.name(), dimensions);
        }
    }

    /// AREPO's LONG_X multiplies a side, and GADGET-4's LONG_X_BITS halves it so many times.
    void read_box() {
        const std::vector<double> stated = header("BoxSize");
        Vector3 box{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::string option = concat("LONG_", "XYZ"[axis]);
            box[axis] = stated.size() == 3
                            ? stated[axis]
                            : entry(stated) * build_option(option).value_or(1) /
                                  std::exp2(build_option(option + "_BITS").value_or(0));
        }
        part_.box = std::ranges::min(box) > 0 ? std::optional{box} : std::nullopt;
    }

    void read_swift_header() {
        // A radius over SWIFT's smoothing length, by kernel.
        constexpr std::array gammas{
            1.825742, 2.018932, 2.195775, 1.936492, 2.207940, 2.449490, 3 / std::numbers::sqrt2};
        part_.format = "SWIFT HDF5";
        const std::string stated = plain_name(file_.text("HydroScheme", "Kernel function"));
        for (std::size_t index = 0; index < gammas.size(); ++index) {
            if (stated.starts_with(plain_name(to_string(static_cast<Kernel>(index))))) {
                part_.kernel = static_cast<Kernel>(index);
            }
        }
        const Kernel kernel = part_.kernel.value_or(options_.kernel.value_or(Kernel::cubic));
        radius_scale_ = entry(file_.attribute("HydroScheme", "Kernel gamma"), 0,
                              gammas.at(static_cast<std::size_t>(kernel)));
        if (file_.text("Header", "OutputType") == "SubSampled") {
            part_.warnings.push_back(
                file_.name() +
                " holds a random sample of its run's particles, and so only a part of the mass");
        }
    }

    /// The numbers are as GIZMO's manual has them. The others are kernels that Twiddle lacks.
    void read_gizmo_header() {
        part_.format = "GIZMO HDF5";
        for (const auto& [number, kernel] : {std::pair{3, Kernel::cubic},
                                             {4, Kernel::quartic},
                                             {5, Kernel::quintic},
                                             {6, Kernel::wendland_c2},
                                             {7, Kernel::wendland_c4},
                                             {9, Kernel::wendland_c6}}) {
            part_.kernel = entry(header("Kernel_Function_ID")) == number ? kernel : part_.kernel;
        }
    }

    /// GADGET-4 can write integers that span the box.
    [[nodiscard]] std::vector<Vector3> read_positions(const std::string& group,
                                                      const Species& species) const {
        if (!file_.has(group)) {
            throw FileError(concat(file_.name(), " counts ", species.count, " particles of type ",
                                   species.type, " and has no ", group,
                                   "; name the others with `types`"));
        }
        const auto integers = file_.array(group + "/IntCoordinates");
        std::vector<Vector3> positions =
            file_.vectors(group + (integers ? "/IntCoordinates" : "/Coordinates"), options_.share);
        if (integers) {
            const double step =
                std::ldexp(entry(header("BoxSize")), -8 * static_cast<int>(integers->number.bytes));
            for (Vector3& position : positions) {
                position = {position[0] * step, position[1] * step, position[2] * step};
            }
        }
        return positions;
    }

    void read_species(const std::string& group, Species& species) {
        Particles& particles = species.particles;
        particles.positions = read_positions(group, species);
        species.fields = file_.scalar_fields(group, species.count);
        const auto first_of = [&](std::initializer_list<const char*> names) -> std::string {
            const auto* const found = std::ranges::find_if(
                names, [&](const char* name) { return file_.has(concat(group, '/', name)); });
            return found != names.end() ? *found : "";
        };
        const auto read = [&](const std::string& name) {
            return file_.numbers(concat(group, '/', name), species.count, options_.share);
        };

        const double mass = entry(header("MassTable"), static_cast<std::size_t>(species.number));
        const std::string masses = first_of({"Masses", "Mass", "DynamicalMasses"});
        particles.masses = mass != 0 ? std::vector(particles.size(), mass)
                                     : read(masses.empty() ? "Masses" : masses);
        const auto vectors = [&](const std::string& name) {
            return file_.vectors(concat(group, '/', name), options_.share);
        };
        const std::vector<std::string> vector_names = file_.vector_fields(group, species.count);
        species.choice = {species.fields, vector_names, options_};
        for (const std::string& name : vector_names) {
            species.fields.push_back(name + ".x");
        }
        species.choice.read({read, vectors}, particles);
        if (!species.choice.name.empty()) {
            species.value_unit =
                read_hdf5_field_unit(file_, concat(group, '/', species.choice.name));
        }
        species.length_name = first_of({"SmoothingLengths", "SmoothingLength", "KernelMaxRadius"});
        const std::string size =
            species.number == 0 ? first_of({"Density", "Densities", "Volume"}) : "";
        // The SmoothingLength of an AREPO cell is how far its search for neighbours must reach.
        const bool is_mesh = is_built_with("VORONOI") || !first_of({"GFM_Metallicity"}).empty();
        if (!size.empty() && (is_mesh || species.length_name.empty())) {
            part_.format = part_.format == "GADGET HDF5" ? "AREPO HDF5" : part_.format;
            set_cell_radii(read(size), size == "Volume", species);
        } else if (!species.length_name.empty()) {
            particles.radii = read(species.length_name);
            species.radius_scale = radius_scale_;
        }
    }

    static void set_cell_radii(std::vector<double> sizes, bool are_volumes, Species& species) {
        // At 2 a uniform lattice of cells shows ripples of 28%, and at 2.5 of 4%.
        species.radius_scale = 2.5;
        species.length_name = "that of a ball of the cell's volume";
        std::ranges::transform(
            species.particles.masses, sizes, sizes.begin(), [&](double mass, double size) {
                const double volume = are_volumes ? size : mass == 0 ? 0 : mass / size;
                return std::cbrt(3 * volume / (4 * std::numbers::pi));
            });
        species.particles.radii = std::move(sizes);
    }

    const Hdf5File& file_;
    const SnapshotOptions& options_;
    std::vector<std::string> config_;
    Part part_{"GADGET HDF5"};
    double radius_scale_ = 1;
};

}  // namespace

Part read_gadget_hdf5(const Hdf5File& file, const SnapshotOptions& options) {
    return GadgetLayout{file, options}.read();
}

}  // namespace twiddle::io
