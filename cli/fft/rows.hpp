// The input of `twiddle fft`: lines of numbers along the last axis, from an array or a recording.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "twiddle/recording.hpp"
#include "twiddle/shape.hpp"

namespace twiddle::cli {

struct LineFormat {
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
    explicit LineReader(LineFormat format) : format_(std::move(format)) {}
    virtual ~LineReader() = default;

    [[nodiscard]] const LineFormat& format() const { return format_; }
    /// Reads as many of the next lines as fit, and returns their count.
    virtual std::size_t read(std::span<float> numbers) = 0;
    virtual std::size_t read(std::span<double> numbers) = 0;

private:
    LineFormat format_;
};

std::unique_ptr<LineReader> read_array(const std::filesystem::path& path);

/// Cuts a recording into rows, each with a line for each channel. With no length, it is one row.
std::unique_ptr<LineReader> cut_recording(Recording recording, std::optional<std::size_t> length);

}  // namespace twiddle::cli
