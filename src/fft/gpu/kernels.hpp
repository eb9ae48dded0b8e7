// Twiddle's own transform kernels, as the planner sees them. All are for single precision.
#pragma once

#include <cstddef>
#include <optional>

#include "core/gpu/kernel.hpp"
#include "fft/gpu/arguments.hpp"

namespace twiddle::gpu {

/// From this padded size on, a block of Bluestein's kernel reads its next row ahead.
inline constexpr std::size_t bluestein_reads_ahead = 8192;

// Sizes count complex points, and each of these has a kernel for some powers of two. Its
// parameters are TransformArguments, and the rows as a std::size_t.

std::optional<Kernel> find_row_kernel(Mode mode, std::size_t size);
/// It also has those of 9216 and 12288.
std::optional<Kernel> find_bluestein_kernel(std::size_t padded_size);
std::optional<Kernel> find_cluster_kernel(Mode mode, std::size_t size);
std::optional<Kernel> find_tile_kernel(std::size_t height, std::size_t width);

}  // namespace twiddle::gpu
