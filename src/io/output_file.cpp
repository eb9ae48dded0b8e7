#include "twiddle/output_file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <random>
#include <thread>

#include "core/descriptor.hpp"
#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "io/source.hpp"

namespace twiddle {

namespace fs = std::filesystem;
using detail::alive;
using detail::concat;

constexpr std::chrono::milliseconds poll_interval{1000};

int detail::write_all(int descriptor, std::span<const std::byte> bytes,
                      const std::function<bool()>& keep_waiting) {
    // A descriptor that blocks is only sure to take PIPE_BUF bytes when it says that it has room.
    const bool may_block = keep_waiting && lseek(descriptor, 0, SEEK_CUR) < 0 &&
                           (fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0;
    while (!bytes.empty()) {
        pollfd request{descriptor, POLLOUT, 0};
        const int ready = poll(&request, 1, static_cast<int>(poll_interval.count()));
        if (ready == 0 && keep_waiting && !keep_waiting()) {
            return ETIMEDOUT;
        }
        const std::size_t most =
            std::min<std::size_t>(bytes.size(), may_block ? PIPE_BUF : SIZE_MAX);
        const ssize_t count = ready > 0 ? write(descriptor, bytes.data(), most) : 0;
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            return errno;
        }
        bytes = bytes.subspan(count > 0 ? static_cast<std::size_t>(count) : 0);
    }
    return 0;
}

/// The data goes to a file with no name where the file system has those, so that not even a kill
/// leaves anything behind. Elsewhere it goes to a hidden name beside the target.
struct OutputFile::State {
    static constexpr const char* name = "OutputFile";
    static constexpr mode_t everyone = 0666;

    State(const fs::path& wanted, PipeOptions options) : path(wanted), pipe(std::move(options)) {
        struct stat old{};
        const bool exists = stat(path.c_str(), &old) == 0;
        if (exists && !S_ISREG(old.st_mode)) {
            require(open_directly() || (S_ISFIFO(old.st_mode) && errno == ENXIO));
            return;
        }
        require(exists ? access(path.c_str(), W_OK) == 0 : errno == ENOENT);
        std::error_code ignored;
        target = exists ? fs::canonical(path, ignored) : fs::absolute(path, ignored);
        hidden = target.parent_path() / concat(".twiddle-", std::random_device{}(), ".part");
        if (access("/proc/self/fd", X_OK) == 0) {
            descriptor = detail::Descriptor{
                open(target.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, everyone)};
        }
        if (!descriptor.is_open()) {
            descriptor = detail::Descriptor{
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

    bool open_directly() {
        descriptor = detail::Descriptor{open(path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
        return descriptor.is_open();
    }

    /// Waits until a named pipe has a reader, and returns zero or an `errno`.
    int wait_for_reader() {
        constexpr int tries_per_poll = 100;
        for (int tries = 1; !descriptor.is_open() && !open_directly(); ++tries) {
            if (errno != ENXIO) {
                return errno;
            }
            if (tries % tries_per_poll == 0 && pipe.keep_waiting && !pipe.keep_waiting()) {
                return ETIMEDOUT;
            }
            std::this_thread::sleep_for(poll_interval / tries_per_poll);
        }
        return 0;
    }

    void write(std::span<const std::byte> bytes) {
        if (failure == 0 && target.empty()) {
            failure = wait_for_reader();
        }
        if (failure == 0) {
            failure = detail::write_all(descriptor.get(), bytes, pipe.keep_waiting);
        }
        // A large file starts on its way to the disk now, so that `flush` has little to wait for.
        if (!target.empty() && bytes.size() >= detail::mebibyte) {
            sync_file_range(descriptor.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
        }
    }

    void require_written() const {
        if (failure == ETIMEDOUT && target.empty()) {
            throw FileError(
                concat("cannot write ", detail::quote(path.string()), ": nothing is reading it"));
        }
        errno = failure;
        require(failure == 0);
    }

    fs::path path;
    PipeOptions pipe;
    int failure = 0;  // the `errno` of the first write that failed
    fs::path target;  // empty for a pipe or a device
    fs::path hidden;
    bool has_hidden_name = false;
    detail::Descriptor descriptor;
};

OutputFile::OutputFile(const fs::path& path) : OutputFile(path, {}) {}
OutputFile::OutputFile(const fs::path& path, PipeOptions options)
    : state_(std::make_unique<State>(path, std::move(options))) {}
OutputFile::OutputFile(OutputFile&& other) noexcept = default;
OutputFile& OutputFile::operator=(OutputFile&& other) noexcept = default;
OutputFile::~OutputFile() = default;

const fs::path& OutputFile::path() const {
    return alive(state_).path;
}

bool OutputFile::is_pipe() const {
    return lseek(alive(state_).descriptor.get(), 0, SEEK_CUR) < 0;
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
    State& state = alive(state_);
    state.write(bytes);
    if (!state.target.empty() || !state.pipe.defer_errors) {
        state.require_written();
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
    state.write({});  // Even a reader that gets no bytes must see the pipe end.
    state.require_written();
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
    state.descriptor = detail::Descriptor{};
}

}  // namespace twiddle
