// Streams the rows of `twiddle fft` through a device, a batch at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "fft/rows.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::cli {

struct FftTask {
    FftOptions options;
    Direction direction = Direction::forward;
    bool is_real = false;
    bool verify = false;

    [[nodiscard]] bool has_real_input() const { return is_real && direction == Direction::forward; }
    [[nodiscard]] bool has_real_output() const {
        return is_real && direction == Direction::inverse;
    }
    /// The shape of one transform's input or output.
    [[nodiscard]] Shape input_shape() const { return side(has_real_output()); }
    [[nodiscard]] Shape output_shape() const { return side(has_real_input()); }

private:
    [[nodiscard]] Shape side(bool is_half) const {
        const std::size_t last = options.shape.rank() - 1;
        return is_half ? options.shape.with(last, options.shape[last] / 2 + 1) : options.shape;
    }
};

struct FftOutcome {
    std::string method;
    std::uint64_t rows = 0;
    double plan_seconds = 0;
    double upload_seconds = 0;
    double transform_seconds = 0;
    double download_seconds = 0;
    /// Relative L2 error against double precision on the CPU, over the rows that are finite.
    std::optional<double> error;
    std::uint64_t unverified_rows = 0;
};

/// Appends each result to the file, if there is one.
FftOutcome transform_all(const Device& device, const FftTask& task, LineReader& input,
                         OutputFile* output);

}  // namespace twiddle::cli
