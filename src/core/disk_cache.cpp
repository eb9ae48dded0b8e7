#include "core/disk_cache.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <vector>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "twiddle/checksum.hpp"

namespace twiddle::detail {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::system_clock;

// Files with other names are never removed.
constexpr std::string_view entry_suffix = ".entry";
constexpr std::string_view temporary_suffix = ".partial";
/// A temporary file of this age was left by a process that died.
constexpr std::chrono::minutes stale_age{10};

/// The size of a file or a folder, if it is open, belongs to this user and can be written by no
/// other.
std::optional<std::size_t> size_if_trusted(const Descriptor& file) {
    struct stat status{};
    if (!file.is_open() || fstat(file.get(), &status) != 0 || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(status.st_size);
}

std::optional<fs::path> absolute_path_in(const char* variable) {
    const char* const value = std::getenv(variable);
    return value != nullptr && *value == '/' ? std::optional<fs::path>{value} : std::nullopt;
}

/// It is empty for a user who has no home.
fs::path cache_folder() {
    if (const auto base = absolute_path_in("XDG_CACHE_HOME")) {
        return *base / "twiddle";
    }
    std::error_code ignored;
    const auto home = absolute_path_in("HOME");
    return home && fs::is_directory(*home, ignored) ? *home / ".cache/twiddle" : fs::path{};
}

void make_private_folders(const fs::path& path) {
    fs::path so_far;
    for (const fs::path& part : path) {
        so_far /= part;
        mkdir(so_far.c_str(), S_IRWXU);
    }
}

/// Files are reached through the descriptor, so the folder cannot be swapped once it is checked.
Descriptor open_folder(const fs::path& path) {
    return Descriptor{open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

std::string name_of(std::string_view key) {
    return concat(std::hex, std::hash<std::string_view>{}(key), entry_suffix);
}

/// An entry is this line, the whole key and the value. Keys that share a name are thus told apart.
std::string first_line(std::string_view key, std::string_view value) {
    const std::uint32_t checksum =
        crc32({reinterpret_cast<const std::uint8_t*>(value.data()), value.size()});
    return concat("twiddle 1 ", key.size(), ' ', value.size(), ' ', checksum, '\n');
}

struct Entry {
    std::chrono::nanoseconds last_use;
    std::size_t bytes;
    std::string name;
};

struct CloseListing {
    void operator()(DIR* listing) const { closedir(listing); }
};

/// The entries and the temporary files, with the most recently used first.
std::vector<Entry> list(const Descriptor& folder) {
    std::vector<Entry> entries;
    const int copy = fcntl(folder.get(), F_DUPFD_CLOEXEC, 0);
    const std::unique_ptr<DIR, CloseListing> listing{copy < 0 ? nullptr : fdopendir(copy)};
    while (const dirent* const file = listing ? readdir(listing.get()) : nullptr) {
        const std::string name = file->d_name;
        struct stat status{};
        if ((name.ends_with(entry_suffix) || name.ends_with(temporary_suffix)) &&
            fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
            entries.push_back({std::chrono::seconds{status.st_mtim.tv_sec} +
                                   std::chrono::nanoseconds{status.st_mtim.tv_nsec},
                               static_cast<std::size_t>(status.st_size), name});
        }
    }
    std::ranges::sort(entries, std::greater{}, &Entry::last_use);
    return entries;
}

void trim(const Descriptor& folder, std::size_t capacity) {
    const auto stale_before = (Clock::now() - stale_age).time_since_epoch();
    std::size_t bytes = 0;
    for (const Entry& entry : list(folder)) {
        const bool is_temporary = entry.name.ends_with(temporary_suffix);
        bytes += is_temporary || entry.bytes > capacity ? 0 : entry.bytes;
        if (is_temporary ? entry.last_use < stale_before
                         : std::max(bytes, entry.bytes) > capacity) {
            unlinkat(folder.get(), entry.name.c_str(), 0);
        }
    }
}

}  // namespace

std::optional<std::string> DiskCache::find(std::string_view key) const {
    const Descriptor folder = open_folder(cache_folder());
    if (!size_if_trusted(folder)) {
        return std::nullopt;
    }
    const Descriptor file{
        openat(folder.get(), name_of(key).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    const std::optional<std::size_t> size = size_if_trusted(file);
    if (!size || *size > capacity_) {
        return std::nullopt;
    }
    std::string entry(*size, '\0');
    if (read(file.get(), entry.data(), entry.size()) != std::ssize(entry)) {
        return std::nullopt;
    }
    const std::size_t key_start = entry.find('\n') + 1;
    if (entry.compare(key_start, key.size(), key) != 0) {
        return std::nullopt;
    }
    std::string value = entry.substr(key_start + key.size());
    if (!entry.starts_with(first_line(key, value))) {
        return std::nullopt;
    }
    futimens(file.get(), nullptr);
    return value;
}

void DiskCache::store(std::string_view key, std::string_view value) const {
    const std::string entry = first_line(key, value).append(key).append(value);
    const fs::path path = cache_folder();
    make_private_folders(path);
    const Descriptor folder = open_folder(path);
    if (!size_if_trusted(folder) || entry.size() > capacity_) {
        return;
    }
    // Only a writer of the same entry at the same instant can have this name, and one is enough.
    const std::string name = name_of(key);
    const std::string temporary =
        concat(name, '.', Clock::now().time_since_epoch().count(), temporary_suffix);
    const Descriptor file{openat(folder.get(), temporary.c_str(),
                                 O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
    if (file.is_open() &&
        (write(file.get(), entry.data(), entry.size()) != std::ssize(entry) ||
         renameat(folder.get(), temporary.c_str(), folder.get(), name.c_str()) != 0)) {
        unlinkat(folder.get(), temporary.c_str(), 0);
    }
    trim(folder, capacity_);
}

}  // namespace twiddle::detail
