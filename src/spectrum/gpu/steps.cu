#include "core/gpu/elementwise.cuh"
#include "math/samples.hpp"
#include "spectrum/gpu/steps.hpp"
#include "twiddle/detail/scalar_math.hpp"

namespace twiddle::gpu {
namespace {

using detail::Complex;

/// A thread for each sample of each frame. A launch has fewer than 2^32 of them.
template <class Stored>
struct Convert {
    Conversion job;

    __device__ void operator()(std::size_t index) const {
        const std::size_t frame = static_cast<unsigned>(index) / static_cast<unsigned>(job.size);
        const std::size_t sample = index - frame * job.size;
        const std::size_t parts = job.format.components();
        const auto* const stored =
            reinterpret_cast<const Stored*>(job.samples) + (frame * job.hop + sample) * parts;
        const float weight = job.window != nullptr ? job.window[sample] : 1;
        const auto part = [&](std::size_t which) {
            const Stored number = stored[which];
            return weight * detail::decode_component<float, Stored>(
                                reinterpret_cast<const std::byte*>(&number), job.format.big_endian);
        };
        if (job.complex_rows) {
            reinterpret_cast<Complex<float>*>(job.rows)[index] = {part(0),
                                                                  parts == 2 ? part(1) : 0};
        } else {
            job.rows[index] = part(0);
        }
    }
};

/// A thread for each bin of each of `shares` interleaved sets of frames.
struct Reduce {
    const Complex<float>* rows;
    std::size_t size;
    std::size_t bins;
    std::size_t frames;
    std::size_t shares;
    DeviceTotals totals;

    __device__ void operator()(std::size_t index) const {
        const std::size_t bin = index % bins;
        float max = 0;
        float min = INFINITY;
        float sum = 0;
        unsigned long long skipped = 0;
#pragma unroll 4
        for (std::size_t frame = index / bins; frame < frames; frame += shares) {
            // The first bin is the sum of the frame, so any NaN or infinity shows there.
            const Complex<float> first = rows[frame * size];
            const float power = detail::squared_magnitude(rows[frame * size + bin]);
            if (isfinite(first.re + first.im)) {
                max = fmaxf(max, power);
                min = fminf(min, power);
                sum += power;
            } else {
                ++skipped;
            }
        }
        atomicMax(totals.max + bin, __float_as_uint(max));
        atomicMin(totals.min + bin, __float_as_uint(min));
        atomicAdd(totals.sum + bin, static_cast<double>(sum));
        if (bin == 0 && skipped != 0) {
            atomicAdd(totals.skipped_frames, skipped);
        }
    }
};

}  // namespace

void convert_frames(StreamQueue& queue, const Conversion& conversion, std::size_t frames) {
    detail::visit_component(conversion.format.component, [&](auto zero) {
        for_each_index(queue, "convert samples", frames * conversion.size,
                       Convert<decltype(zero)>{conversion});
    });
}

void reduce_frames(StreamQueue& queue, const std::byte* rows, std::size_t size, std::size_t bins,
                   std::size_t frames, const DeviceTotals& totals) {
    constexpr std::size_t frames_per_thread = 32;
    const std::size_t shares = detail::divide_up(frames, frames_per_thread);
    for_each_index(
        queue, "reduce frames", shares * bins,
        Reduce{reinterpret_cast<const Complex<float>*>(rows), size, bins, frames, shares, totals});
}

}  // namespace twiddle::gpu
