// It is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace twiddle {

/// A file that appears whole or not at all. Until `commit`, whatever had its name is untouched.
/// A pipe or a device cannot be replaced, and is written directly. Failures throw FileError.
class OutputFile {
public:
    explicit OutputFile(const std::filesystem::path& path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    OutputFile(OutputFile&& other) noexcept;
    OutputFile& operator=(OutputFile&& other) noexcept;
    ~OutputFile();

    [[nodiscard]] const std::filesystem::path& path() const;

    /// Throws at once if the disk has no room for this many bytes.
    void expect(std::uint64_t bytes) const;
    void write(std::span<const std::byte> bytes);
    void write(std::string_view text) { write(std::as_bytes(std::span{text})); }
    /// Overwrites the start, for a header that holds a size.
    void rewrite_start(std::string_view text);

    /// Flushes to the disk, where a late failure would show. `commit` does it if need be.
    void flush();
    void commit();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
