#include "twiddle/output_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "core/exclusive.hpp"
#include "io/descriptor.hpp"
#include "io/source.hpp"

namespace twiddle {

namespace fs = std::filesystem;
using detail::alive;
using detail::concat;

/// The data goes to a file with no name where the file system has those, so that not even a kill
/// leaves anything behind. Elsewhere it goes to a hidden name beside the target.
struct OutputFile::State {
    static constexpr const char* name = "OutputFile";
    static constexpr mode_t everyone = 0666;

    explicit State(const fs::path& wanted) : path(wanted) {
        struct stat old{};
        const bool exists = stat(path.c_str(), &old) == 0;
        if (exists && !S_ISREG(old.st_mode)) {
            descriptor = io::Descriptor{open(path.c_str(), O_WRONLY | O_CLOEXEC)};
            require(descriptor.is_open());
            return;
        }
        require(exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT);
        std::error_code ignored;
        target = exists ? fs::canonical(path, ignored) : fs::absolute(path, ignored);
        hidden = target.parent_path() / concat(".twiddle-", std::random_device{}(), ".part");
        if (access("/proc/self/fd", X_OK) == 0) {
            descriptor = io::Descriptor{
                open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, everyone)};
        }
        if (!descriptor.is_open()) {
            descriptor = io::Descriptor{
                open(hidden.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, everyone)};
            require(descriptor.is_open());
            has_hidden_name = true;
        }
        if (exists) {
            fchmod(descriptor.get(), old.st_mode & everyone);
        }
    }
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
        if (has_hidden_name) {
            unlink(hidden.c_str());
        }
    }

    void require(bool success) const {
        if (!success) {
            io::throw_system_error("cannot write " + detail::quote(path.string()));
        }
    }

    fs::path path;
    fs::path target;  // empty for a pipe or a device
    fs::path hidden;
    bool has_hidden_name = false;
    io::Descriptor descriptor;
};

OutputFile::OutputFile(const fs::path& path) : state_(std::make_unique<State>(path)) {}
OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&& other) noexcept = default;
OutputFile::~OutputFile() = default;

const fs::path& OutputFile::path() const {
    return alive(state_).path;
}

void OutputFile::expect(std::uint64_t bytes) const {
    const State& state = alive(state_);
    struct statvfs disk{};
    if (!state.target.empty() && fstatvfs(state.descriptor.get(), &disk) == 0 &&
        disk.f_blocks != 0 && bytes > disk.f_bfree * disk.f_frsize) {
        throw FileError(concat("cannot write ", detail::quote(state.path.string()), ": it needs ",
                               detail::describe_bytes(bytes), " and the disk has ",
                               detail::describe_bytes(disk.f_bavail * disk.f_frsize), " free"));
    }
}

void OutputFile::write(std::span<const std::byte> bytes) {
    const State& state = alive(state_);
    while (!bytes.empty()) {
        const ssize_t count = ::write(state.descriptor.get(), bytes.data(), bytes.size());
        state.require(count >= 0 || errno == EINTR);
        bytes = bytes.subspan(count > 0 ? static_cast<std::size_t>(count) : 0);
    }
}

void OutputFile::rewrite_start(std::string_view text) {
    const State& state = alive(state_);
    state.require(pwrite(state.descriptor.get(), text.data(), text.size(), 0) == std::ssize(text));
}

void OutputFile::flush() {
    const State& state = alive(state_);
    state.require(state.target.empty() || fdatasync(state.descriptor.get()) == 0 ||
                  errno == EINVAL);
}

void OutputFile::commit() {
    flush();
    State& state = alive(state_);
    if (!state.target.empty()) {
        if (!state.has_hidden_name) {
            const std::string link = concat("/proc/self/fd/", state.descriptor.get());
            state.require(linkat(AT_FDCWD, link.c_str(), AT_FDCWD, state.hidden.c_str(),
                                 AT_SYMLINK_FOLLOW) == 0);
            state.has_hidden_name = true;
        }
        state.require(std::rename(state.hidden.c_str(), state.target.c_str()) == 0);
        state.has_hidden_name = false;
    }
    state.descriptor = io::Descriptor{};
}

}  // namespace twiddle
