// How a thread hands over what it has gathered from a run of frames in one row of the waterfall.
#pragma once

#include "spectrum/gpu/steps.hpp"

namespace twiddle::gpu {

struct BinRun {
    float max;
    float sum;
    float min;
    std::uint64_t max_slot;
};

__device__ __forceinline__ void publish_bin(const DeviceTotals& totals,
                                            const detail::ProductTargets& targets, std::size_t row,
                                            int bin, const BinRun& run) {
    atomicMax(totals.max + bin, __float_as_uint(run.max));
    atomicMin(totals.min + bin, __float_as_uint(run.min));
    atomicAdd(totals.sum + bin, static_cast<double>(run.sum));
    if (targets.peaks != nullptr) {
        atomicMax(targets.peaks + bin, detail::ProductTargets::peak_key(run.max, run.max_slot));
    }
    if (targets.row_max != nullptr) {
        const std::size_t cell = targets.cell_of(row, bin);
        atomicMax(reinterpret_cast<unsigned*>(targets.row_max) + cell,
                  __float_as_uint(targets.weight(bin) * run.max));
        atomicAdd(targets.row_sum + cell, static_cast<double>(targets.weight(bin) * run.sum));
    }
}

/// One thread of the run does it.
__device__ __forceinline__ void publish_frames(const detail::ProductTargets& targets,
                                               std::size_t row, unsigned frames) {
    if (targets.row_frames != nullptr) {
        atomicAdd(targets.row_frames + row, detail::Count{frames});
    }
}

/// The hardware's logarithm is good to 1e-5 dB.
__device__ __forceinline__ int level_of(const detail::ProductTargets& targets, float power) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(power));
    // A sum with 2^23 holds the whole part in its lowest bits, which spares a conversion.
    return __float_as_int(__fadd_rd(targets.level_of(power), 0x1p23F)) & 0xFFFF;
}

}  // namespace twiddle::gpu
