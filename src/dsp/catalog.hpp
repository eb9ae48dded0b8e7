#pragma once

#include <cstddef>

#include "pipeline/runner.hpp"

namespace twiddle::detail {

inline constexpr std::size_t smallest_fused_filter = 1024;
inline constexpr std::size_t largest_fused_filter = 16384;

/// The kernels of this folder's products. A build has it from dsp/gpu or, without CUDA, from
/// no_cuda.cpp.
const pipeline::Catalog& dsp_catalog();

}  // namespace twiddle::detail
