#include "io/source.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/descriptor.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

class File final : public Source {
public:
    File(std::string name, detail::Descriptor descriptor, std::optional<std::uint64_t> size)
        : Source(std::move(name)), descriptor_(std::move(descriptor)), size_(size) {}

    [[nodiscard]] std::optional<std::uint64_t> size() const override { return size_; }
    [[nodiscard]] bool is_seekable() const override { return size_.has_value(); }

    bool wait(std::chrono::milliseconds timeout) override {
        pollfd request{descriptor_.get(), POLLIN, 0};
        return poll(&request, 1, static_cast<int>(timeout.count())) > 0;
    }

    std::size_t read_some(std::uint64_t offset, std::span<std::byte> bytes) override {
        constexpr std::chrono::milliseconds forever{-1};
        while (true) {
            if (!size_ && !wait(forever)) {
                continue;
            }
            const ssize_t count = size_ ? pread(descriptor_.get(), bytes.data(), bytes.size(),
                                                static_cast<off_t>(offset))
                                        : read(descriptor_.get(), bytes.data(), bytes.size());
            if (count >= 0) {
                return static_cast<std::size_t>(count);
            }
            if (errno != EINTR && errno != EAGAIN) {
                throw_system_error("cannot read " + name());
            }
        }
    }

private:
    detail::Descriptor descriptor_;
    std::optional<std::uint64_t> size_;
};

class InMemory final : public Source {
public:
    InMemory(std::string name, std::vector<std::byte> bytes)
        : Source(std::move(name)), owned_(std::move(bytes)), bytes_(owned_) {}
    InMemory(std::string name, std::span<const std::byte> bytes)
        : Source(std::move(name)), bytes_(bytes) {}

    [[nodiscard]] std::optional<std::uint64_t> size() const override { return bytes_.size(); }
    [[nodiscard]] bool is_seekable() const override { return true; }
    [[nodiscard]] std::span<const std::byte> in_memory() const override { return bytes_; }

    std::size_t read_some(std::uint64_t offset, std::span<std::byte> bytes) override {
        const std::span rest = bytes_.subspan(std::min(offset, bytes_.size()));
        const std::size_t count = std::min(bytes.size(), rest.size());
        std::ranges::copy(rest.first(count), bytes.begin());
        return count;
    }

private:
    std::vector<std::byte> owned_;
    std::span<const std::byte> bytes_;
};

class Joined final : public Source {
public:
    Joined(std::unique_ptr<Source> whole, std::vector<Extent> extents)
        : Source(whole->name()), whole_(std::move(whole)), extents_(std::move(extents)) {
        for (const Extent& extent : extents_) {
            ends_.push_back(size_ += extent.bytes);
        }
    }

    [[nodiscard]] std::optional<std::uint64_t> size() const override { return size_; }
    [[nodiscard]] bool is_seekable() const override { return whole_->is_seekable(); }

    std::size_t read_some(std::uint64_t offset, std::span<std::byte> bytes) override {
        const auto end = std::ranges::upper_bound(ends_, offset);
        if (end == ends_.end()) {
            return 0;
        }
        const Extent& extent = extents_[static_cast<std::size_t>(end - ends_.begin())];
        const std::uint64_t left = *end - offset;
        return whole_->read_some(extent.offset + extent.bytes - left,
                                 bytes.first(std::min(bytes.size(), left)));
    }

private:
    std::unique_ptr<Source> whole_;
    std::vector<Extent> extents_;
    std::vector<std::uint64_t> ends_;
    std::uint64_t size_ = 0;
};

}  // namespace

std::size_t Source::read_up_to(std::uint64_t offset, std::span<std::byte> bytes) {
    std::size_t done = 0;
    while (done < bytes.size()) {
        const std::size_t count = read_some(offset + done, bytes.subspan(done));
        if (count == 0) {
            break;
        }
        done += count;
    }
    return done;
}

void Source::read_exactly(std::uint64_t offset, std::span<std::byte> bytes) {
    if (read_up_to(offset, bytes) != bytes.size()) {
        throw FileError(name() + " ended early; it was cut short while it was being read");
    }
}

std::string Source::read_text(std::uint64_t offset, std::size_t count) {
    std::string text(count, '\0');
    text.resize(read_up_to(offset, std::as_writable_bytes(std::span{text})));
    return text;
}

std::unique_ptr<Source> open_file(const std::filesystem::path& path) {
    const bool is_stdin = path == "-";
    std::string name = is_stdin ? "standard input" : detail::quote(path.string());
    detail::Descriptor descriptor{is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat status{};
    if (!descriptor.is_open() || fstat(descriptor.get(), &status) != 0) {
        throw_system_error("cannot open " + name);
    }
    if (S_ISDIR(status.st_mode)) {
        throw FileError(name + " is a directory; name a file in it");
    }
    std::optional<std::uint64_t> size;
    if (S_ISREG(status.st_mode) && lseek(descriptor.get(), 0, SEEK_CUR) == 0) {
        size = static_cast<std::uint64_t>(status.st_size);
    } else if (S_ISFIFO(status.st_mode)) {
        // A larger pipe rides out a pause here without stalling the radio. It may be refused.
        constexpr int pipe_bytes = 1 << 20;
        fcntl(descriptor.get(), F_SETPIPE_SZ, pipe_bytes);
    }
    return std::make_unique<File>(std::move(name), std::move(descriptor), size);
}

std::unique_ptr<Source> in_memory(std::string name, std::vector<std::byte> bytes) {
    return std::make_unique<InMemory>(std::move(name), std::move(bytes));
}

std::unique_ptr<Source> view_of(std::string name, std::span<const std::byte> bytes) {
    return std::make_unique<InMemory>(std::move(name), bytes);
}

std::unique_ptr<Source> join_extents(std::unique_ptr<Source> whole, std::vector<Extent> extents) {
    return std::make_unique<Joined>(std::move(whole), std::move(extents));
}

void throw_system_error(const std::string& what) {
    throw FileError(concat(what, ": ", detail::lower_case(std::generic_category().message(errno))));
}

}  // namespace twiddle::io
