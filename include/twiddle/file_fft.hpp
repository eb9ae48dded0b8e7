#pragma once

/// @file
/// The Fourier transform of a .npy array or a recording that may be larger than memory. Link with
/// `twiddle::io`.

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

/// The options of a `FileFft`.
struct FileFftOptions {
    bool inverse = false;
    bool real = false;  ///< Uses `numpy.fft.rfftn` or, with `inverse`, `irfftn`.
    /// How many of the last axes to transform, from 1 to 3. The other axes form the rows.
    std::size_t dims = 1;
    /// The number of points along the last axis, like NumPy's `n`. An array is cropped or padded
    /// with zeros to this length. A recording is cut into rows of this length, or is one row if no
    /// length is set.
    std::optional<std::size_t> length{};
    Norm norm = Norm::backward;
    /// Repeats each transform in double precision on the CPU, and compares the results.
    bool verify = false;
};

/// The result of `FileFft::run`.
struct FileFftResult {
    /// The lengths of one transform. For a real transform, they are those of the real samples.
    Shape transform_shape;
    std::uint64_t rows = 0;  ///< The number of transforms.
    Shape shape;             ///< The shape of the output array.
    NpyType type;            ///< The element type of the output array.
    std::string method;      ///< The algorithm that the planner chose.

    double plan_seconds = 0;       ///< The time spent planning.
    double upload_seconds = 0;     ///< The total time spent copying to the device.
    double transform_seconds = 0;  ///< The total time spent transforming.
    double download_seconds = 0;   ///< The total time spent copying from the device.

    /// The relative L2 error over the rows that are finite, if `FileFftOptions::verify` is set.
    std::optional<double> error;
    std::vector<std::string> warnings;  ///< Warnings in addition to the recording's own.
    std::vector<Overflow> overflows{};  ///< A radio's overflows. No row spans an overflow.
};

/// Streams the rows of a file through an FFT on a device. A batch is about 2^22 numbers, or one row
/// if that is larger. From one file to another, reading, transforming and writing overlap. An array
/// is transformed in the precision that NumPy would choose, and a recording in single precision
/// unless its samples need more.
///
///     tw::FileFft job{"signals.npy"};
///     tw::OutputFile output{"bins.npy"};
///     job.run(device, &output);
///     output.commit();
class FileFft {
public:
    /// A callback that is given the number of rows done. It is called after each batch, and several
    /// times a second while a stream is read. If it returns false, a stream ends with the rows so
    /// far; for any other input, `run` throws `Error`.
    using Progress = std::function<bool(std::uint64_t rows)>;

    /// Prepares to transform a .npy array. Throws `ArgumentError` for an invalid option, and
    /// `FileError` if the file cannot be read or does not suit the transform.
    explicit FileFft(const std::filesystem::path& array, const FileFftOptions& options = {});
    /// Prepares to transform a recording's samples, scaled so that full scale is 1. The output is
    /// rows x channels x bins. It has no axis of rows unless `length` is set, and no axis of
    /// channels if there is only one channel. Throws `ArgumentError` for an invalid option, and
    /// `FileError` if the recording does not suit the transform.
    explicit FileFft(Recording recording, const FileFftOptions& options = {});
    FileFft(const FileFft&) = delete;
    FileFft& operator=(const FileFft&) = delete;
    FileFft(FileFft&& other) noexcept;
    FileFft& operator=(FileFft&& other) noexcept;
    ~FileFft();

    /// Returns the shape of the input. For a stream, the first extent is zero.
    [[nodiscard]] const Shape& input_shape() const;
    /// Returns the number of transforms, or `std::nullopt` for a stream.
    [[nodiscard]] std::optional<std::uint64_t> rows() const;

    /// Throws `ArgumentError` if the output would overwrite an input, or is a pipe while the input
    /// is a stream. `run` makes the same check.
    void check_output(const OutputFile& output) const;

    /// Transforms the input, and writes a .npy array to `output` unless that is null. The caller
    /// commits the file. Throws `FileError` if a read or a write fails, `DeviceError` if `verify`
    /// finds ten times the promised error, and `StateError` on a second call.
    FileFftResult run(const Device& device, OutputFile* output, const Progress& progress = {});

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
