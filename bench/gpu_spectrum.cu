// The peer is the chain that one writes around cuFFT: a convert kernel, the FFT in place, and a
// reduce kernel, each with 16-byte accesses.
#include <algorithm>
#include <string>

#include "gpu_support.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned threads = 128;

/// A thread for each two samples. The size is a power of two.
__global__ void convert_kernel(const short4* samples, const float2* window, float4* frames,
                               unsigned pair_bits, unsigned hop_pairs) {
    const std::size_t pair = std::size_t{blockIdx.x} * (2 * threads) + threadIdx.x;
#pragma unroll
    for (std::size_t index = pair; index < pair + 2 * threads; index += threads) {
        const std::size_t within = index & ((1U << pair_bits) - 1);
        const short4 two = samples[(index >> pair_bits) * hop_pairs + within];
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

Result against_chain(const Card& card, std::size_t size, std::size_t samples, TraceSet set) {
    const bool all = set == TraceSet::all;
    const std::size_t hop = all ? size / 2 : size;
    const std::size_t frames = 1 + (samples - size) / hop;
    const Device& device = card.device();
    const auto stored = card.random_bytes(4 * samples);
    const auto window = device.upload(std::span<const float>{hann_for_int16(size)});
    const auto work = device.allocate<float2>({frames, size});
    const auto max = device.allocate<float>({size});
    const auto mean = device.allocate<float>({size});
    const auto min = device.upload(std::span<const float>{std::vector<float>(size, INFINITY)});
    const CufftPlan plan{{size}, CUFFT_C2C, frames, card.stream()};

    const auto columns = static_cast<unsigned>(size / 2 / threads);
    const auto shares = static_cast<unsigned>(
        std::min<std::size_t>(16 * device.info().processors / columns, frames / 16));
    const Work peer = [&] {
        convert_kernel<<<frames * size / (4 * threads), threads, 0, card.stream()>>>(
            pointer<short4>(stored), pointer<float2>(window), pointer<float4>(work),
            __builtin_ctzl(size / 2), hop / 2);
        plan.run(work.address(), work.address());
        (all ? reduce_kernel<true>
             : reduce_kernel<false>)<<<dim3{columns, shares}, threads, 0, card.stream()>>>(
            pointer<float4>(work), size / 2, frames,
            {pointer<float>(max), pointer<float>(min), pointer<float>(mean)});
    };
    Spectrum spectrum{device,
                      {.format = Format::ci16,
                       .fft_size = size,
                       .overlap = all ? 0.5 : 0,
                       .traces = set,
                       .stream = card.stream()}};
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
    for (const std::size_t size : {256U, 1024U, 4096U, 16384U}) {
        suite.add("gpu/spectrum/max/" + std::to_string(size),
                  [&] { return against_chain(card, size, gpu_samples, TraceSet::max); });
    }
    suite.add("gpu/spectrum/max/4096x1024",
              [&] { return against_chain(card, 1024, std::size_t{4096} * 1024, TraceSet::max); });
    suite.add("gpu/spectrum/traces/1024",
              [&] { return against_chain(card, 1024, gpu_samples, TraceSet::all); });
}

}  // namespace twiddle::bench
