// The input of a FileFft: lines of numbers along the last axis, from an array or a recording.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/shape.hpp"

namespace twiddle::jobs {

struct LineFormat {
    std::string name;
    Shape shape;  ///< a stream's first extent is zero, since it is not yet known
    bool is_stream = false;
    bool is_complex = false;
    bool is_double = false;
    std::vector<std::filesystem::path> files;
    std::size_t group = 1;  ///< lines that can only be read together

    [[nodiscard]] std::size_t length() const { return shape[shape.rank() - 1]; }
    /// The floats or doubles in one line.
    [[nodiscard]] std::size_t numbers() const { return length() * (is_complex ? 2 : 1); }
};

class LineReader {
public:
    /// Is asked while a recording is read. If it returns false, the read ends with what has come.
    using KeepsReading = std::function<bool()>;

    explicit LineReader(LineFormat format) : format_(std::move(format)) {}
    virtual ~LineReader() = default;

    [[nodiscard]] const LineFormat& format() const { return format_; }
    [[nodiscard]] virtual std::vector<std::string> warnings() const { return warnings_; }
    [[nodiscard]] virtual std::vector<Overflow> overflows() const { return {}; }
    /// Reads as many of the next lines as fit, and returns their count.
    virtual std::size_t read(std::span<float> numbers, const KeepsReading& keeps_reading) = 0;
    virtual std::size_t read(std::span<double> numbers, const KeepsReading& keeps_reading) = 0;

protected:
    void warn(std::string message) { warnings_.push_back(std::move(message)); }

private:
    LineFormat format_;
    std::vector<std::string> warnings_;
};

std::unique_ptr<LineReader> read_array(const std::filesystem::path& path);

/// Cuts a recording into rows, each with a line for each channel. With no length, it is one row.
std::unique_ptr<LineReader> cut_recording(Recording recording, std::optional<std::size_t> length);

}  // namespace twiddle::jobs
