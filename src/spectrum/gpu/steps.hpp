// The spectrum's steps as kernels of their own, for what the fused kernels do not cover.
#pragma once

#include <cstddef>

#include "core/gpu/stream_queue.hpp"
#include "spectrum/product_targets.hpp"
#include "twiddle/format.hpp"

namespace twiddle::gpu {

/// A device's running totals. Powers are never negative, so their bits order as integers do.
struct DeviceTotals {
    double* sum;
    unsigned long long* skipped_frames;
    unsigned* max;
    unsigned* min;
};

/// Stored frames to packed rows of floats. Sizes count samples.
struct Conversion {
    Format format;
    const std::byte* samples;
    std::size_t hop;
    std::size_t size;
    const float* window;  ///< may be null
    float* rows;
    bool complex_rows;
};

void convert_frames(StreamQueue& queue, const Conversion& conversion, std::size_t frames);

/// Takes the mean off each complex row, and applies the window. `sums` has room for two a frame.
void detrend_frames(StreamQueue& queue, float* rows, std::size_t size, std::size_t frames,
                    const float* window, double* sums);

/// Adds the powers of the first `bins` of each row to the totals, and to any products.
void reduce_frames(StreamQueue& queue, const std::byte* rows, std::size_t size, std::size_t bins,
                   std::size_t frames, const DeviceTotals& totals,
                   const detail::ProductTargets& targets, std::uint64_t first_slot);

}  // namespace twiddle::gpu
