// The transform of an array or a recording that may be larger than memory. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/npy.hpp"
#include "twiddle/output_file.hpp"
#include "twiddle/recording.hpp"

namespace twiddle {

struct FileFftOptions {
    bool inverse = false;
    /// numpy.fft.rfftn or, with `inverse`, irfftn.
    bool real = false;
    /// How many of the last axes to transform, from 1 to 3. Each index of the others is a row.
    std::size_t dims = 1;
    /// The points along the last axis, as NumPy's `n`. An array is cropped or padded with zeros.
    /// A recording is cut into rows, and without a length it is one row.
    std::optional<std::size_t> length{};
    Norm norm = Norm::backward;
    /// Repeats each transform in double precision on the CPU, and compares the results.
    bool verify = false;
};

struct FileFftResult {
    Shape transform_shape;  ///< the lengths of one transform, on its real side if it has one
    std::uint64_t rows = 0;
    Shape shape;   ///< of the output array
    NpyType type;  ///< of its elements
    std::string method;

    double plan_seconds = 0;
    double upload_seconds = 0;
    double transform_seconds = 0;
    double download_seconds = 0;

    /// With `verify`, the relative L2 error over the rows that are finite.
    std::optional<double> error;
    std::vector<std::string> warnings;  ///< besides the recording's own
    std::vector<Overflow> overflows{};  ///< of a radio; no row spans one
};

/// Streams the rows of a file through a device in batches of about 2^22 numbers, or of one row if
/// that is larger. Between files it reads, transforms and writes at the same time. An array is
/// transformed in the precision that NumPy would choose, and a recording in single precision unless
/// its samples need more.
class FileFft {
public:
    /// Is told how many rows are done after each batch, and several times a second while a stream
    /// is read. If it returns false, a stream ends with the rows that have come, and any other
    /// input throws Error.
    using Progress = std::function<bool(std::uint64_t rows)>;

    /// Of a .npy array. Throws ArgumentError for a wrong option, and FileError if the file cannot
    /// be read or does not suit the transform.
    explicit FileFft(const std::filesystem::path& array, const FileFftOptions& options = {});
    /// Of a recording's samples, at a full scale of 1. The output is rows x channels x bins. It has
    /// no axis of rows without a `length`, and no axis of channels if there is one channel. Throws
    /// the same errors.
    explicit FileFft(Recording recording, const FileFftOptions& options = {});
    FileFft(const FileFft&) = delete;
    FileFft& operator=(const FileFft&) = delete;
    FileFft(FileFft&& other) noexcept;
    FileFft& operator=(FileFft&& other) noexcept;
    ~FileFft();

    /// A stream's first extent is zero.
    [[nodiscard]] const Shape& input_shape() const;
    /// The number of transforms, which is unknown for a stream.
    [[nodiscard]] std::optional<std::uint64_t> rows() const;

    /// Throws ArgumentError if the output would replace an input, or is a pipe while the input is a
    /// stream. `run` checks this too.
    void check_output(const OutputFile& output) const;

    /// Writes a .npy array to `output`, unless that is null. The caller commits the file. Throws
    /// FileError if a read or a write fails, DeviceError if `verify` finds ten times the promised
    /// error, and StateError if it has run before.
    FileFftResult run(const Device& device, OutputFile* output, const Progress& progress = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
