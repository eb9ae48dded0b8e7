#pragma once

/// @file
/// An output file that appears complete or not at all. Link with `twiddle::io`.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace twiddle {

/// What an `OutputFile` does when it writes to a pipe whose reader stops reading.
struct PipeOptions {
    /// Called after each second in which the reader reads nothing. Return false to make the write
    /// fail. With no callback, a write waits for ever.
    std::function<bool()> keep_waiting{};
    /// If true, a failed write does not throw. Later writes are dropped, and `commit` throws
    /// instead.
    bool defer_errors = false;
};

/// A file that appears complete or not at all. An existing file is untouched until `commit`, and
/// destroying the object without a `commit` discards what was written. Failures throw `FileError`.
///
/// A pipe or a device cannot be replaced, so it is written directly. A named pipe needs no reader
/// until the first write.
class OutputFile {
public:
    /// Prepares to write to `path`. Throws `FileError` if it cannot be written.
    explicit OutputFile(const std::filesystem::path& path);
    /// Prepares to write to `path`, with options that apply if it is a pipe.
    OutputFile(const std::filesystem::path& path, PipeOptions options);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    OutputFile(OutputFile&& other) noexcept;
    OutputFile& operator=(OutputFile&& other) noexcept;
    ~OutputFile();

    [[nodiscard]] const std::filesystem::path& path() const;
    /// Returns true for a pipe or a terminal, on which `rewrite_start` cannot work.
    [[nodiscard]] bool is_pipe() const;

    /// Throws `FileError` at once if the disk has no room for this many bytes.
    void expect(std::uint64_t bytes) const;
    /// Appends bytes.
    void write(std::span<const std::byte> bytes);
    /// Appends text.
    void write(std::string_view text) { write(std::as_bytes(std::span{text})); }
    /// Overwrites the start of the file, such as a header that holds the final size.
    void rewrite_start(std::string_view text);

    /// Flushes the data to the disk, so that any late write error is thrown now. `commit` also does
    /// this.
    void flush();
    /// Finishes the file and gives it its name, replacing any existing file.
    void commit();

private:
    struct State;
    std::unique_ptr<State> state_;
};

namespace detail {

/// Writes all the bytes to a descriptor, with `keep_waiting` as in PipeOptions. It returns zero or
/// an `errno`, which is ETIMEDOUT if it gave up.
int write_all(int descriptor, std::span<const std::byte> bytes,
              const std::function<bool()>& keep_waiting);

}  // namespace detail
}  // namespace twiddle
