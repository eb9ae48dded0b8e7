// What the cases of the CPU's FFT share.
#pragma once

#include <string>
#include <vector>

#include "fftw.hpp"
#include "harness.hpp"

namespace twiddle::bench {

/// As many rows as make 2^20 points, and the place for a peer's bins.
struct RowBatch {
    RowBatch(std::size_t points, bool of_reals)
        : length(points),
          is_real(of_reals),
          rows((std::size_t{1} << 20) / length),
          bins(is_real ? length / 2 + 1 : length),
          input(rows * length * (is_real ? 1 : 2)),
          theirs(2 * rows * bins) {}

    [[nodiscard]] std::string name() const {
        return (is_real ? "r2c/" : "c2c/") + std::to_string(length);
    }
    /// Fills the input, and times Twiddle and a peer, each forward and on one thread.
    [[nodiscard]] Result race_with(const Work& peer) const;

    std::size_t length;
    bool is_real;
    std::size_t rows;
    std::size_t bins;
    FftwArray input;
    FftwArray theirs;
};

std::vector<std::size_t> power_lengths();
std::vector<std::size_t> other_lengths();

}  // namespace twiddle::bench
