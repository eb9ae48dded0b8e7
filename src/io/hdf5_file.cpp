#include "io/hdf5_file.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <mutex>
#include <numeric>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "io/particles/part.hpp"
#include "io/recoder.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// Holds the HDF5 library for this thread, and keeps it from printing errors.
class Hdf5Lock {
public:
    Hdf5Lock() {
        H5Eget_auto2(H5E_DEFAULT, &printer_, &context_);
        H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    }
    Hdf5Lock(const Hdf5Lock&) = delete;
    Hdf5Lock& operator=(const Hdf5Lock&) = delete;
    ~Hdf5Lock() { H5Eset_auto2(H5E_DEFAULT, printer_, context_); }

private:
    static inline std::recursive_mutex mutex;
    std::scoped_lock<std::recursive_mutex> lock_{mutex};
    H5E_auto2_t printer_ = nullptr;
    void* context_ = nullptr;
};

/// Owns any of HDF5's handles. A failed call gives a negative one, which further calls refuse.
class Handle {
public:
    explicit Handle(hid_t id) : id_(id) {}
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;
    ~Handle() {
        if (id_ >= 0) {
            const Hdf5Lock lock;
            H5Idec_ref(id_);
        }
    }

    operator hid_t() const { return id_; }

private:
    hid_t id_;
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
    const Hdf5Lock lock;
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
                                   " keeps some of its data there"));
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

/// The one string of a dataset or an attribute, which `read(buffer)` gets.
template <class Read>
std::string read_string(hid_t type, hid_t space, const Read& read) {
    constexpr std::size_t longest = 1 << 16;
    if (H5Tget_class(type) != H5T_STRING || H5Tget_size(type) > longest ||
        H5Sget_simple_extent_npoints(space) != 1) {
        return {};
    }
    if (H5Tis_variable_str(type) > 0) {
        char* letters = nullptr;
        read(static_cast<void*>(&letters));
        const std::unique_ptr<char, herr_t (*)(void*)> owner{letters, H5free_memory};
        return letters != nullptr ? letters : "";
    }
    std::string letters(H5Tget_size(type), '\0');
    read(letters.data());
    return letters.substr(0, letters.find('\0'));
}

template <class Info>
herr_t add_name(hid_t /*place*/, const char* name, const Info* /*info*/, void* list) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
}

/// Threads read small pieces, so the cache must hold whole chunks or each would be unpacked again.
hid_t access_with_cache(hid_t file, const std::string& path) {
    constexpr std::size_t hash_slots = 12421;
    const Handle plain{H5Dopen2(file, path.c_str(), H5P_DEFAULT)};
    hsize_t sides[H5S_MAX_RANK]{};
    const int rank =
        std::max(H5Pget_chunk(Handle{H5Dget_create_plist(plain)}, H5S_MAX_RANK, sides), 0);
    const std::size_t chunk = std::accumulate(
        sides, sides + rank, H5Tget_size(Handle{H5Dget_type(plain)}), std::multiplies{});
    const hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, hash_slots, std::max(64 * detail::mebibyte, 4 * chunk), 1);
    return access;
}

/// The type in which an array's elements come. Those of a compound are matched by name.
hid_t memory_type(const Hdf5File::Array& array, hid_t stored) {
    const auto [kind, bytes, big_endian] = array.number;
    const Handle number{H5Tcopy(kind == 'f'   ? (bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE)
                                : kind == 'i' ? H5T_NATIVE_INT8
                                              : H5T_NATIVE_UINT8)};
    if (kind != 'f') {
        H5Tset_precision(number, 8 * bytes);
    }
    if (!array.is_complex) {
        return H5Tcopy(number);
    }
    const hid_t pair = H5Tcreate(H5T_COMPOUND, 2 * bytes);
    for (const unsigned member : {0U, 1U}) {
        const std::unique_ptr<char, herr_t (*)(void*)> name{H5Tget_member_name(stored, member),
                                                            H5free_memory};
        H5Tinsert(pair, name.get(), member * bytes, number);
    }
    return pair;
}

}  // namespace

bool is_hdf5(Source& file) {
    // A block of the user's own may come before the signature.
    for (std::uint64_t offset = 0; offset < file.size();
         offset = std::max<std::uint64_t>(2 * offset, 512)) {
        if (file.read_text(offset, 8) == "\x89HDF\r\n\x1a\n") {
            return true;
        }
    }
    return false;
}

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
    Handle file;
};

Hdf5File::Hdf5File(const std::filesystem::path& path, std::string name)
    : name_(std::move(name)), state_(std::make_unique<State>(path, name_)) {}

Hdf5File::~Hdf5File() = default;

bool Hdf5File::has(const std::string& path) const {
    const Hdf5Lock lock;
    return H5Lexists(state_->file, path.c_str(), H5P_DEFAULT) > 0;
}

std::vector<std::string> Hdf5File::children(const std::string& group) const {
    const Hdf5Lock lock;
    std::vector<std::string> names;
    if (H5Literate_by_name(state_->file, group.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr,
                           add_name<H5L_info_t>, &names, H5P_DEFAULT) < 0) {
        throw FileError(concat("cannot list ", group, " in ", name_, ": ", last_error()));
    }
    return names;
}

std::vector<std::string> Hdf5File::datasets() const {
    const Hdf5Lock lock;
    std::vector<std::string> names;
    if (H5Lvisit(state_->file, H5_INDEX_NAME, H5_ITER_INC, add_name<H5L_info_t>, &names) < 0) {
        throw FileError(concat("cannot list the datasets of ", name_, ": ", last_error()));
    }
    std::erase_if(names, [&](const std::string& name) { return state_->dataset(name) < 0; });
    return names;
}

std::optional<Hdf5File::Array> Hdf5File::array(const std::string& path) const {
    const Hdf5Lock lock;
    const Handle dataset = state_->dataset(path);
    hsize_t sizes[H5S_MAX_RANK]{1};
    const int rank = H5Sget_simple_extent_dims(Handle{H5Dget_space(dataset)}, sizes, nullptr);
    const Handle type{H5Dget_type(dataset)};
    const bool is_pair =
        H5Tget_class(type) == H5T_COMPOUND && H5Tget_nmembers(type) == 2 &&
        H5Tequal(Handle{H5Tget_member_type(type, 0)}, Handle{H5Tget_member_type(type, 1)}) > 0;
    const Handle stored{is_pair ? H5Tget_member_type(type, 0) : H5Tcopy(type)};
    if (rank < 0 || !is_numeric(stored)) {
        return std::nullopt;
    }
    const char kind = H5Tget_class(stored) == H5T_FLOAT     ? 'f'
                      : H5Tget_sign(stored) == H5T_SGN_NONE ? 'u'
                                                            : 'i';
    const std::size_t bytes =
        std::clamp<std::size_t>(std::bit_ceil(H5Tget_size(stored)), kind == 'f' ? 4 : 1, 8);
    return Array{{sizes, sizes + std::max(rank, 1)}, {kind, bytes}, is_pair};
}

std::unique_ptr<Source> Hdf5File::open_array(const std::shared_ptr<const Hdf5File>& file,
                                             const std::string& path) {
    const Hdf5Lock lock;
    const Array array = file->array(path).value();
    file->require_data(path);
    const Handle access{access_with_cache(file->state_->file, path)};
    const auto dataset =
        std::make_shared<Handle>(H5Dopen2(file->state_->file, path.c_str(), access));
    const auto type = std::make_shared<Handle>(memory_type(array, Handle{H5Dget_type(*dataset)}));
    const std::vector<hsize_t> extents(array.extents.begin(), array.extents.end());
    const auto time_axis =
        static_cast<std::size_t>(std::ranges::max_element(extents) - extents.begin());
    const auto product = [](auto first, auto last) {
        return std::accumulate(first, last, std::size_t{1}, std::multiplies{});
    };
    const std::size_t before = product(extents.data(), extents.data() + time_axis);
    const std::size_t element = H5Tget_size(*type);
    const std::size_t run =
        element * product(extents.data() + time_axis + 1, extents.data() + extents.size());
    const auto read = [=](std::uint64_t first, std::span<std::byte> bytes) {
        const Hdf5Lock own_lock;
        std::vector<hsize_t> starts(extents.size());
        std::vector<hsize_t> counts = extents;
        starts[time_axis] = first;
        counts[time_axis] = bytes.size() / (before * run);
        const Handle stored{H5Dget_space(*dataset)};
        H5Sselect_hyperslab(stored, H5S_SELECT_SET, starts.data(), nullptr, counts.data(), nullptr);
        const Handle wanted{
            H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr)};
        std::vector<std::byte> by_channel(before > 1 ? bytes.size() : 0);
        if (H5Dread(*dataset, *type, wanted, stored, H5P_DEFAULT,
                    before > 1 ? by_channel.data() : bytes.data()) < 0) {
            file->refuse_read(path);
        }
        for (std::size_t index = 0; index * run < by_channel.size(); ++index) {
            std::copy_n(&by_channel[(index % before * counts[time_axis] + index / before) * run],
                        run, &bytes[index * run]);
        }
    };
    return decoded(file->name_, extents[time_axis], before * run, read);
}

std::vector<std::uint64_t> Hdf5File::extents(const std::string& path) const {
    const std::optional<Array> found = array(path);
    return found && !found->is_complex ? found->extents : std::vector<std::uint64_t>{};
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

std::vector<std::string> Hdf5File::vector_fields(const std::string& group,
                                                 std::size_t count) const {
    std::vector<std::string> names = children(group);
    std::erase_if(names, [&](const std::string& name) {
        return extents(concat(group, '/', name)) != std::vector<std::uint64_t>{count, 3};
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

void Hdf5File::require_data(const std::string& path) const {
    const Handle dataset = state_->dataset(path);
    const Handle creation{H5Dget_create_plist(dataset)};
    if (H5Pget_layout(creation) == H5D_VIRTUAL) {
        check_sources(creation, state_->place, name_);
    } else if (!is_written(dataset, creation, array(path).value().extents)) {
        throw FileError(concat(name_, " is damaged: not all of ", path, " was ever written"));
    }
}

void Hdf5File::refuse_read(const std::string& path) const {
    const std::string cause = last_error();
    const auto filter = missing_filter(Handle{H5Dget_create_plist(state_->dataset(path))});
    throw FileError(concat("cannot read ", path, " in ", name_, ": ",
                           filter ? "it needs the filter " + detail::quote(*filter) +
                                        "; set HDF5_PLUGIN_PATH, or save it with gzip"
                                  : cause));
}

template <class T>
std::vector<T> Hdf5File::read(const std::string& path, const Share& share,
                              std::size_t width) const {
    const Hdf5Lock lock;
    const std::vector<std::uint64_t> sizes = require(path);
    const Share::Range rows = share.of(sizes[0]);
    if (rows.count * width == 0) {
        return {};
    }
    check_count(name_, static_cast<double>(rows.count * width));
    require_data(path);
    const Handle dataset = state_->dataset(path);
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
        refuse_read(path);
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
    const Share::Range own = share.of(all);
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
    const Hdf5Lock lock;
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

std::vector<std::string> Hdf5File::attributes(const std::string& path) const {
    const Hdf5Lock lock;
    std::vector<std::string> names;
    H5Aiterate_by_name(state_->file, path.c_str(), H5_INDEX_NAME, H5_ITER_INC, nullptr,
                       add_name<H5A_info_t>, &names, H5P_DEFAULT);
    return names;
}

std::string Hdf5File::text(const std::string& path) const {
    const Hdf5Lock lock;
    const Handle dataset = state_->dataset(path);
    const Handle type{H5Dget_type(dataset)};
    return read_string(type, Handle{H5Dget_space(dataset)}, [&](void* buffer) {
        H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer);
    });
}

std::string Hdf5File::text(const std::string& group, const std::string& name) const {
    const Hdf5Lock lock;
    const Handle attribute = state_->attribute(group, name);
    const Handle type{H5Aget_type(attribute)};
    return read_string(type, Handle{H5Aget_space(attribute)},
                       [&](void* buffer) { H5Aread(attribute, type, buffer); });
}

}  // namespace twiddle::io
