// Bytes to read: files, pipes, and views of them.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace twiddle::io {

/// Failures throw a FileError that names the source.
class Source {
public:
    explicit Source(std::string name) : name_(std::move(name)) {}
    virtual ~Source() = default;

    /// In quotes, ready for a message.
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] virtual std::optional<std::uint64_t> size() const = 0;
    /// Threads may share a seekable source. Any other must be read in order.
    [[nodiscard]] virtual bool is_seekable() const = 0;
    /// All of it, if it lies in memory, and else nothing.
    [[nodiscard]] virtual std::span<const std::byte> in_memory() const { return {}; }
    /// Whether a read would return without waiting for a writer.
    virtual bool wait(std::chrono::milliseconds /*timeout*/) { return true; }
    /// Reads at least one byte, unless this is the end.
    virtual std::size_t read_some(std::uint64_t offset, std::span<std::byte> bytes) = 0;

    /// Reads until the span is full or the source ends, and returns the count.
    std::size_t read_up_to(std::uint64_t offset, std::span<std::byte> bytes);
    void read_exactly(std::uint64_t offset, std::span<std::byte> bytes);
    /// Up to `count` bytes, as a string.
    std::string read_text(std::uint64_t offset, std::size_t count);

private:
    std::string name_;
};

/// "-" is standard input. A named pipe opens at once, with or without a writer.
std::unique_ptr<Source> open_file(const std::filesystem::path& path);

std::unique_ptr<Source> in_memory(std::string name, std::vector<std::byte> bytes);

/// The bytes must outlive it.
std::unique_ptr<Source> view_of(std::string name, std::span<const std::byte> bytes);

struct Extent {
    std::uint64_t offset;
    std::uint64_t bytes;
};

/// Rising, separate parts of a source of known size, joined end to end.
std::unique_ptr<Source> join_extents(std::unique_ptr<Source> whole, std::vector<Extent> extents);

/// Throws a FileError that ends with what `errno` says.
[[noreturn]] void throw_system_error(const std::string& what);

}  // namespace twiddle::io
