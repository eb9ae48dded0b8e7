// The peer is the chain that one writes around cuFFT: a convert kernel, the FFT in place, and a
// reduce kernel, each with 16-byte accesses.
#include <algorithm>
#include <string>

#include "gpu_support.hpp"
#include "twiddle/detail/stages/stage.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned threads = 128;

/// A thread for each two samples.
__global__ void convert_kernel(const short4* samples, const float2* window, float4* frames,
                               detail::stages::Divisor frame_pairs, unsigned hop_pairs,
                               unsigned all_pairs) {
    const unsigned pair = blockIdx.x * (2 * threads) + threadIdx.x;
#pragma unroll
    for (unsigned round = 0; round < 2; ++round) {
        const unsigned index = min(pair + round * threads, all_pairs - 1);
        const unsigned within = frame_pairs.remainder(index);
        const short4 two = samples[frame_pairs.quotient(index) * hop_pairs + within];
        const float2 weights = window[within];
        frames[index] =
            make_float4(two.x * weights.x, two.y * weights.x, two.z * weights.y, two.w * weights.y);
    }
}

struct PeerTraces {
    float* max;
    float* min;
    float* sum;
};

/// A thread for each two bins, and a row of blocks for each share of the frames.
template <bool AllTraces>
__global__ void reduce_kernel(const float4* bins, std::size_t pairs, std::size_t frames,
                              PeerTraces out) {
    const unsigned pair = blockIdx.x * threads + threadIdx.x;
    if (pair >= pairs) {
        return;
    }
    float max[2] = {0, 0};
    float min[2] = {INFINITY, INFINITY};
    float sum[2] = {0, 0};
#pragma unroll 8
    for (std::size_t frame = blockIdx.y; frame < frames; frame += gridDim.y) {
        const float4 two = bins[frame * pairs + pair];
        const float power[2] = {two.x * two.x + two.y * two.y, two.z * two.z + two.w * two.w};
        for (int side = 0; side < 2; ++side) {
            max[side] = fmaxf(max[side], power[side]);
            min[side] = fminf(min[side], power[side]);
            sum[side] += power[side];
        }
    }
    for (int side = 0; side < 2; ++side) {
        const unsigned bin = 2 * pair + side;
        atomicMax(reinterpret_cast<int*>(out.max + bin), __float_as_int(max[side]));
        if constexpr (AllTraces) {
            atomicMin(reinterpret_cast<int*>(out.min + bin), __float_as_int(min[side]));
            atomicAdd(out.sum + bin, sum[side] / static_cast<float>(frames));
        }
    }
}

constexpr unsigned waterfall_rows = 512;
constexpr int levels = 180;
constexpr float lowest_level = -170;

/// A thread for each two bins of each row.
__global__ void waterfall_kernel(const float4* bins, std::size_t pairs, std::size_t frames,
                                 float2* rows) {
    const unsigned pair = blockIdx.x * threads + threadIdx.x;
    const std::size_t each = (frames + waterfall_rows - 1) / waterfall_rows;
    float2 max{0, 0};
#pragma unroll 8
    for (std::size_t frame = blockIdx.y * each; frame < min((blockIdx.y + 1) * each, frames);
         ++frame) {
        const float4 two = bins[frame * pairs + pair];
        max = {fmaxf(max.x, two.x * two.x + two.y * two.y),
               fmaxf(max.y, two.z * two.z + two.w * two.w)};
    }
    rows[blockIdx.y * pairs + pair] = max;
}

/// A block counts 64 bins of a share of the frames in shared memory.
__global__ void persistence_kernel(const float4* bins, std::size_t pairs, std::size_t frames,
                                   unsigned* counts) {
    __shared__ unsigned table[levels][2][32];
    for (unsigned level = threadIdx.y; level < levels; level += blockDim.y) {
        table[level][0][threadIdx.x] = table[level][1][threadIdx.x] = 0;
    }
    __syncthreads();
    const unsigned pair = blockIdx.x * 32 + threadIdx.x;
    const auto level_of = [](float re, float im) {
        return static_cast<int>(
            fminf(fmaxf(3.0103F * __log2f(re * re + im * im) - lowest_level, 0), levels - 1));
    };
#pragma unroll 4
    for (std::size_t frame = blockIdx.y * blockDim.y + threadIdx.y; frame < frames;
         frame += gridDim.y * blockDim.y) {
        const float4 two = bins[frame * pairs + pair];
        atomicAdd(&table[level_of(two.x, two.y)][0][threadIdx.x], 1);
        atomicAdd(&table[level_of(two.z, two.w)][1][threadIdx.x], 1);
    }
    __syncthreads();
    for (unsigned line = threadIdx.y; line < 2 * levels; line += blockDim.y) {
        if (const unsigned count = table[line / 2][line % 2][threadIdx.x]; count != 0) {
            atomicAdd(counts + (line / 2 * pairs + pair) * 2 + line % 2, count);
        }
    }
}

/// The peer's kernels for the waterfall and the persistence.
class PeerProducts {
public:
    PeerProducts(const Card& card, std::size_t size)
        : card_(card),
          size_(size),
          rows_(card.device().allocate<float>({waterfall_rows, size})),
          counts_(card.device().allocate<unsigned>({levels, size})) {}

    void add(const float4* bins, std::size_t frames) const {
        const auto pairs = static_cast<unsigned>(size_ / 2);
        const unsigned shares = 4 * card_.device().info().processors / (pairs / 32);
        waterfall_kernel<<<dim3{pairs / threads, waterfall_rows}, threads, 0, card_.stream()>>>(
            bins, pairs, frames, pointer<float2>(rows_));
        persistence_kernel<<<dim3{pairs / 32, shares}, dim3{32, 16}, 0, card_.stream()>>>(
            bins, pairs, frames, pointer<unsigned>(counts_));
    }

    void require_same(const Products& ours) const {
        const auto line_distance = [&](const auto& mine, const auto& theirs, std::size_t line) {
            const auto first = static_cast<std::ptrdiff_t>(line * size_);
            return trace_distance(
                {mine.begin() + first, mine.begin() + first + size_},
                std::vector<float>(theirs.begin() + first, theirs.begin() + first + size_));
        };
        require_agreement(line_distance(ours.waterfall.max, card_.device().download(rows_), 100),
                          1e-5);
        require_agreement(
            line_distance(ours.persistence.counts, card_.device().download(counts_), 138), 1e-4);
    }

private:
    const Card& card_;
    std::size_t size_;
    Buffer<float> rows_;
    Buffer<unsigned> counts_;
};

Result against_chain(const Card& card, std::size_t size, std::size_t samples, TraceSet set,
                     const ProductOptions& products = {}) {
    const bool all = set == TraceSet::all;
    const std::size_t hop = all ? size / 2 : size;
    const std::size_t frames = 1 + (samples - size) / hop;
    const Device& device = card.device();
    const auto stored = card.random_bytes(4 * (size + (frames - 1) * hop));
    const auto window = device.upload(std::span<const float>{hann_for_int16(size)});
    const auto work = device.allocate<float2>({frames, size});
    const auto max = device.allocate<float>({size});
    const auto mean = device.allocate<float>({size});
    const auto min = device.upload(std::span<const float>{std::vector<float>(size, INFINITY)});
    const CufftPlan plan{{size}, CUFFT_C2C, frames, card.stream()};

    const auto columns = static_cast<unsigned>((size / 2 - 1) / threads + 1);
    const auto shares = static_cast<unsigned>(
        std::min<std::size_t>(16 * device.info().processors / columns, frames / 16));
    const PeerProducts peer_products{card, size};
    const Work peer = [&] {
        convert_kernel<<<(frames * size - 1) / (4 * threads) + 1, threads, 0, card.stream()>>>(
            pointer<short4>(stored), pointer<float2>(window), pointer<float4>(work),
            detail::stages::Divisor{size / 2}, hop / 2, frames * size / 2);
        plan.run(work.address(), work.address());
        (all ? reduce_kernel<true>
             : reduce_kernel<false>)<<<dim3{columns, shares}, threads, 0, card.stream()>>>(
            pointer<float4>(work), size / 2, frames,
            {pointer<float>(max), pointer<float>(min), pointer<float>(mean)});
        if (products.any()) {
            peer_products.add(pointer<float4>(work), frames);
        }
    };
    Spectrum spectrum{device,
                      {.format = Format::ci16,
                       .fft_size = size,
                       .overlap = all ? 0.5 : 0,
                       .traces = set,
                       .stream = card.stream()},
                      products};
    const Work ours = [&] { spectrum.push(stored); };

    ours();
    peer();
    const Traces traces = spectrum.traces();
    require_agreement(trace_distance(traces.max, device.download(max)), 1e-5);
    if (all) {
        require_agreement(trace_distance(traces.mean, device.download(mean)), 1e-5);
        // A minimum is a near cancellation, so it is compared on the scale of the mean.
        require_agreement(
            trace_distance(traces.min, device.download(min)) * traces.min[0] / traces.mean[0],
            1e-5);
    }
    if (products.any()) {
        peer_products.require_same(spectrum.products());
    }
    Result result = race(card.timer(), ours, peer, 25);
    result.limit = card.memory_time(stored.size());
    result.note =
        std::to_string(static_cast<int>(static_cast<double>(samples) / result.ours / 1e6)) +
        " GS/s";
    return result;
}

}  // namespace

void gpu_spectrum(Suite& suite) {
    const Card card;
    for (const std::size_t size : {256U, 400U, 1000U, 1024U, 1200U, 1536U, 4096U, 16384U}) {
        suite.add("gpu/spectrum/max/" + std::to_string(size),
                  [&] { return against_chain(card, size, gpu_samples, TraceSet::max); });
    }
    suite.add("gpu/spectrum/max/4096x1024",
              [&] { return against_chain(card, 1024, std::size_t{4096} * 1024, TraceSet::max); });
    suite.add("gpu/spectrum/traces/1024",
              [&] { return against_chain(card, 1024, gpu_samples, TraceSet::all); });
    suite.add("gpu/spectrum/all-products/1024", [&] {
        return against_chain(
            card, 1024, gpu_samples, TraceSet::all,
            {WaterfallOptions{waterfall_rows}, PersistenceOptions{levels, 1, lowest_level}, true});
    });
}

}  // namespace twiddle::bench
