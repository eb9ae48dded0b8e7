#include "core/gpu/elementwise.cuh"
#include "math/samples.hpp"
#include "spectrum/gpu/publish.cuh"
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

/// A thread for each of a frame's `shares` interleaved sets of samples.
struct SumFrames {
    const Complex<float>* rows;
    std::size_t size;
    std::size_t shares;
    double* sums;

    __device__ void operator()(std::size_t index) const {
        const std::size_t frame = index / shares;
        Complex<double> sum{0, 0};
        for (std::size_t sample = index % shares; sample < size; sample += shares) {
            sum = {sum.re + rows[frame * size + sample].re,
                   sum.im + rows[frame * size + sample].im};
        }
        atomicAdd(sums + 2 * frame, sum.re);
        atomicAdd(sums + 2 * frame + 1, sum.im);
    }
};

/// A thread for each part of each sample.
struct Detrend {
    float* rows;
    std::size_t size;
    const float* window;
    const double* sums;

    __device__ void operator()(std::size_t index) const {
        const double mean = sums[index / (2 * size) * 2 + index % 2] / static_cast<double>(size);
        rows[index] = static_cast<float>(rows[index] - mean) * window[index / 2 % size];
    }
};

/// A thread for each bin of each run of frames.
struct Reduce {
    static constexpr std::size_t run_frames = 32;

    const Complex<float>* rows;
    std::size_t size;
    std::size_t bins;
    std::size_t frames;
    DeviceTotals totals;
    detail::ProductTargets targets;
    std::uint64_t first_slot;

    __device__ void operator()(std::size_t index) const {
        const auto bin = static_cast<int>(index % bins);
        const std::size_t end = min((index / bins + 1) * run_frames, frames);
        BinRun run{};
        unsigned gathered = 0;
        for (std::size_t frame = index / bins * run_frames; frame < end; ++frame) {
            // The first bin is the sum of the frame, so any NaN or infinity shows there.
            const Complex<float> first = rows[frame * size];
            const float power = detail::squared_magnitude(rows[frame * size + bin]);
            const std::uint64_t slot = first_slot + frame;
            if (isfinite(first.re + first.im)) {
                run = gathered++ == 0
                          ? BinRun{power, power, power, slot}
                          : BinRun{fmaxf(run.max, power), run.sum + power, fminf(run.min, power),
                                   power > run.max ? slot : run.max_slot};
                if (targets.counts != nullptr) {
                    atomicAdd(targets.counts +
                                  level_of(targets, power * targets.weight(bin)) * bins + bin,
                              1ULL);
                }
            } else if (bin == 0) {
                atomicAdd(totals.skipped_frames, 1ULL);
            }
            const bool ends_a_row =
                targets.row_max != nullptr && targets.row_of(slot + 1) != targets.row_of(slot);
            if (gathered != 0 && (frame + 1 == end || ends_a_row)) {
                publish_bin(totals, targets, targets.row_of(slot), bin, run);
                if (bin == 0) {
                    publish_frames(targets, targets.row_of(slot), gathered);
                }
                gathered = 0;
            }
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

void detrend_frames(StreamQueue& queue, float* rows, std::size_t size, std::size_t frames,
                    const float* window, double* sums) {
    constexpr std::size_t samples_per_thread = 64;
    const std::size_t shares = detail::divide_up(size, samples_per_thread);
    queue.fill(sums, 0, 2 * frames * sizeof(double));
    for_each_index(queue, "sum frames", frames * shares,
                   SumFrames{reinterpret_cast<const Complex<float>*>(rows), size, shares, sums});
    for_each_index(queue, "detrend frames", 2 * frames * size, Detrend{rows, size, window, sums});
}

void reduce_frames(StreamQueue& queue, const std::byte* rows, std::size_t size, std::size_t bins,
                   std::size_t frames, const DeviceTotals& totals,
                   const detail::ProductTargets& targets, std::uint64_t first_slot) {
    for_each_index(queue, "reduce frames", detail::divide_up(frames, Reduce::run_frames) * bins,
                   Reduce{reinterpret_cast<const Complex<float>*>(rows), size, bins, frames, totals,
                          targets, first_slot});
}

}  // namespace twiddle::gpu
