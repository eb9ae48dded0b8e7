#include "io/particles/hdf5_file.hpp"

#include <hdf5.h>

#include <climits>
#include <mutex>
#include <numeric>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "io/particles/part.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// Owns any of HDF5's handles. A failed call gives a negative one, which further calls refuse.
class Handle {
public:
    explicit Handle(hid_t id) : id_(id) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() {
        if (id_ >= 0) {
            H5Idec_ref(id_);
        }
    }

    operator hid_t() const { return id_; }

private:
    hid_t id_;
};

/// Sole and quiet use of the library.
class Turn {
public:
    Turn() {
        H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { H5Eset_auto2(H5E_DEFAULT, printer_, context_); }

private:
    static inline std::mutex mutex;
    std::scoped_lock<std::mutex> lock_{mutex};
    H5E_auto2_t printer_ = nullptr;
    void* context_ = nullptr;
};

/// HDF5's own words for the root of its last failure.
std::string last_error() {
    std::string cause;
    const auto keep_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
        if (depth == 0 && error->desc != nullptr) {
            *static_cast<std::string*>(text) = error->desc;
        }
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, &cause);
    return cause.substr(0, cause.find_first_of(":\n"));
}

hid_t open_hdf5(const std::filesystem::path& path, const std::string& name) {
    // A lock would fail on the file systems of many clusters.
    const Handle access{H5Pcreate(H5P_FILE_ACCESS)};
    H5Pset_file_locking(access, false, true);
    hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
    // If this process has it open already, as h5py may, the two must agree on the lock.
    file = file >= 0 ? file : H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0) {
        throw FileError(concat(name, " is a damaged HDF5 file: ", last_error()));
    }
    return file;
}

/// A virtual dataset reads as zeros, with no error, wherever a file that it maps is missing.
void check_sources(hid_t creation, const std::filesystem::path& path, const std::string& name) {
    std::size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (std::size_t index = 0; index < count; ++index) {
        std::array<char, PATH_MAX> text{};
        H5Pget_virtual_filename(creation, index, text.data(), text.size());
        const std::filesystem::path source{text.data()};
        const auto exists = [](const std::filesystem::path& place) {
            std::error_code ignored;
            return std::filesystem::exists(place, ignored);
        };
        // A % marks a series of files, and the variable gives HDF5 other folders to look in.
        if (source.string().find('%') == std::string::npos &&
            std::getenv("HDF5_VDS_PREFIX") == nullptr && !exists(source) &&
            !exists(path.parent_path() / (source.is_absolute() ? source.filename() : source))) {
            throw FileError(concat(detail::quote(source.string()), " is missing; ", name,
                                   " keeps some of its particles there"));
        }
    }
}

/// The name of a filter that a dataset needs and that this HDF5 lacks, if there is one.
std::optional<std::string> missing_filter(hid_t creation) {
    for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
        std::array<char, 64> name{};
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, static_cast<unsigned>(index), nullptr, nullptr, nullptr,
                           name.size() - 1, name.data(), nullptr);
        if (H5Zfilter_avail(filter) <= 0) {
            return name.data();
        }
    }
    return std::nullopt;
}

/// What was never written reads as zeros. A file of a few bytes can claim any amount of that.
bool is_written(hid_t dataset, hid_t creation, std::span<const std::uint64_t> sizes) {
    hsize_t sides[H5S_MAX_RANK]{};
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, H5S_MAX_RANK, sides) < 0) {
        return H5Dget_storage_size(dataset) != 0;
    }
    hsize_t needed = 1;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        needed *= detail::divide_up(sizes[axis], std::max<std::size_t>(sides[axis], 1));
    }
    hsize_t stored = 0;
    H5Dget_num_chunks(dataset, Handle{H5Dget_space(dataset)}, &stored);
    return stored >= needed;
}

bool is_numeric(hid_t type) {
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

}  // namespace

struct Hdf5File::State {
    State(std::filesystem::path where, const std::string& name)
        : place(std::move(where)), file(open_hdf5(place, name)) {}

    [[nodiscard]] Handle attribute(const std::string& group, const std::string& name) const {
        return Handle{H5Aopen_by_name(file, group.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT)};
    }
    [[nodiscard]] Handle dataset(const std::string& path) const {
        return Handle{H5Dopen2(file, path.c_str(), H5P_DEFAULT)};
    }

    std::filesystem::path place;
    Turn turn;
    Handle file;
};

Hdf5File::Hdf5File(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)), state_(std::make_unique<State>(path, name_)) {}

Hdf5File::~Hdf5File() = default;

bool Hdf5File::has(const std::string& path) const {
    return H5Lexists(state_->file, path.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> Hdf5File::children(const std::string& group) const {
    std::vector<std::string> names;
    const auto add = [](hid_t, const char* name, const H5L_info_t*, void* list) -> herr_t {
        static_cast<std::vector<std::string>*>(list)->emplace_back(name);
        return 0;
    };
    if (H5Literate_by_name(state_->file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr, add,
                           &names, H5P_DEFAULT) < 0) {
        throw FileError(concat("cannot list ", group, " in ", name_, ": ", last_error()));
    }
    return names;
}

std::vector<std::uint64_t> Hdf5File::extents(const std::string& path) const {
    const Handle dataset = state_->dataset(path);
    hsize_t sizes[H5S_MAX_RANK]{1};
    const int rank = H5Sget_simple_extent_dims(Handle{H5Dget_space(dataset)}, sizes, nullptr);
    if (rank < 0 || !is_numeric(Handle{H5Dget_type(dataset)})) {
        return {};
    }
    return {sizes, sizes + std::max(rank, 1)};
}

std::vector<std::string> Hdf5File::scalar_fields(const std::string& group,
                                                 std::size_t count) const {
    std::vector<std::string> names = children(group);
    std::erase_if(names, [&](const std::string& name) {
        const std::vector<std::uint64_t> sizes = extents(concat(group, '/', name));
        return sizes != std::vector<std::uint64_t>{count} &&
               sizes != std::vector<std::uint64_t>{count, 1};
    });
    return names;
}

std::vector<std::uint64_t> Hdf5File::require(const std::string& path) const {
    std::vector<std::uint64_t> sizes = extents(path);
    if (sizes.empty()) {
        throw FileError(concat(name_, " has no dataset ", path));
    }
    if (std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<double>{}) > 0x1p53) {
        throw FileError(concat(name_, " is damaged: ", path, " claims over 2^53 numbers"));
    }
    return sizes;
}

template <class T>
std::vector<T> Hdf5File::read(const std::string& path, const Share& share,
                              std::size_t width) const {
    const std::vector<std::uint64_t> sizes = require(path);
    const Range rows = share.of(sizes[0]);
    if (rows.count * width == 0) {
        return {};
    }
    check_count(name_, static_cast<double>(rows.count * width));
    const Handle dataset = state_->dataset(path);
    const Handle creation{H5Dget_create_plist(dataset)};
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        check_sources(creation, state_->place, name_);
    } else if (!is_written(dataset, creation, sizes)) {
        throw FileError(concat(name_, " is damaged: not all of ", path, " was ever written"));
    }
    std::vector<hsize_t> counts(sizes.begin(), sizes.end());
    counts[0] = rows.count;
    const hsize_t starts[H5S_MAX_RANK]{rows.first};
    const Handle stored{H5Dget_space(dataset)};
    if (rows.count != sizes[0]) {
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, starts, nullptr, counts.data(), nullptr);
    }
    const Handle wanted{H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr)};
    std::vector<T> result(rows.count * width);
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, wanted, stored, H5P_DEFAULT, result.data()) < 0) {
        const std::string cause = last_error();
        const std::optional<std::string> filter = missing_filter(creation);
        throw FileError(concat("cannot read ", path, " in ", name_, ": ",
                               filter ? "it needs the filter " + detail::quote(*filter) +
                                            "; set HDF5_PLUGIN_PATH, or save it with gzip"
                                      : cause));
    }
    return result;
}

std::size_t Hdf5File::size(const std::string& path) const {
    const std::vector<std::uint64_t> sizes = require(path);
    return std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies{});
}

std::vector<double> Hdf5File::numbers(const std::string& path, std::optional<std::size_t> count,
                                      const Share& share) const {
    const std::size_t all = size(path);
    if (count.value_or(all) != all) {
        throw FileError(
            concat(path, " in ", name_, " has ", all, " numbers for ", *count, " particles"));
    }
    const std::size_t rows = require(path)[0];
    if (rows == all) {
        return read<double>(path, share, 1);
    }
    // Such as 1 x N, whose rows are not particles.
    const std::vector<double> whole = read<double>(path, {}, all / rows);
    const Range own = share.of(all);
    return {whole.data() + own.first, whole.data() + own.end()};
}

std::vector<Vector3> Hdf5File::vectors(const std::string& path, const Share& share) const {
    const std::vector<std::uint64_t> sizes = require(path);
    if (sizes.size() != 2 || sizes[1] != 3) {
        refuse_dimensions(name_, sizes.size() > 1 ? static_cast<double>(sizes[1]) : 1);
    }
    return read<Vector3>(path, share, 1);
}

std::vector<double> Hdf5File::attribute(const std::string& group, const std::string& name) const {
    constexpr hssize_t most = 1 << 16;
    const Handle attribute = state_->attribute(group, name);
    const hssize_t count = H5Sget_simple_extent_npoints(Handle{H5Aget_space(attribute)});
    if (count <= 0 || count > most || !is_numeric(Handle{H5Aget_type(attribute)})) {
        return {};
    }
    std::vector<double> result(static_cast<std::size_t>(count));
    if (H5Aread(attribute, H5T_NATIVE_DOUBLE, result.data()) < 0) {
        throw FileError(
            concat("cannot read ", group, '/', name, " in ", name_, ": ", last_error()));
    }
    return result;
}

std::string Hdf5File::text(const std::string& group, const std::string& name) const {
    constexpr std::size_t longest = 1 << 16;
    const Handle attribute = state_->attribute(group, name);
    const Handle type{H5Aget_type(attribute)};
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) > longest ||
        H5Sget_simple_extent_npoints(Handle{H5Aget_space(attribute)}) != 1) {
        return {};
    }
    if (H5Tis_variable_str(type) > 0) {
        char* letters = nullptr;
        H5Aread(attribute, type, static_cast<void*>(&letters));
        const std::unique_ptr<char, herr_t (*)(void*)> owner{letters, H5free_memory};
        return letters != nullptr ? letters : "";
    }
    std::string letters(H5Tget_size(type), '\0');
    H5Aread(attribute, type, letters.data());
    return letters.substr(0, letters.find('\0'));
}

}  // namespace twiddle::io
