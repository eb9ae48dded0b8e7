// The spectrum's products, against the chain with kernels for them.
#include <algorithm>
#include <string>

#include "core/backend.hpp"
#include "gpu_chain.hpp"
#include "twiddle/detail/stages/reduce.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned threads = 128;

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

Result all_products(const Card& card, std::size_t size) {
    const SpectrumChain chain{card, {Format::ci16, size}, TraceSet::all, gpu_samples};
    const PeerProducts products{card, size};
    Spectrum spectrum{
        card.device(),
        chain.options(),
        {WaterfallOptions{waterfall_rows}, PersistenceOptions{levels, 1, lowest_level}, true}};
    const Work ours = [&] { spectrum.push(chain.input()); };
    const Work peer = [&] { products.add(chain.run(), chain.frames()); };
    ours();
    peer();
    chain.require_same(spectrum.traces());
    products.require_same(spectrum.products());
    Result result = race(card.timer(), ours, peer, 25);
    result.limit = card.memory_time(chain.input().size());
    return result;
}

/// All of a picture, in one block of memory so that one copy fetches it.
struct Picture {
    __host__ __device__ Picture(void* memory, std::size_t bins, std::size_t rows)
        : peaks(static_cast<unsigned long long*>(memory)),
          max(reinterpret_cast<float*>(peaks + bins)),
          mean(max + bins),
          min(mean + bins),
          row_max(min + bins),
          row_mean(row_max + rows * bins) {}

    static std::size_t bytes(std::size_t bins, std::size_t rows) { return bins * (20 + 8 * rows); }

    unsigned long long* peaks;
    float* max;
    float* mean;
    float* min;
    float* row_max;
    float* row_mean;
};

/// A thread for each two bins of each row. It takes the place of the chain's reduce kernel.
__global__ void picture_kernel(const float4* bins, unsigned pairs, unsigned frames, Picture out) {
    const unsigned pair = blockIdx.x * threads + threadIdx.x;
    const unsigned each = (frames + gridDim.y - 1) / gridDim.y;
    const unsigned first = blockIdx.y * each;
    const unsigned end = min(first + each, frames);
    detail::stages::BinRun runs[2];
    unsigned when[2] = {first, first};
#pragma unroll 8
    for (unsigned frame = first; frame < end; ++frame) {
        const float4 two = bins[std::size_t{frame} * pairs + pair];
        const float power[2] = {two.x * two.x + two.y * two.y, two.z * two.z + two.w * two.w};
        for (int side = 0; side < 2; ++side) {
            when[side] =
                runs[side].add<detail::stages::Keep::times>(power[side]) ? frame : when[side];
        }
    }
    for (int side = 0; side < 2; ++side) {
        const unsigned bin = 2 * pair + side;
        const auto& run = runs[side];
        out.row_max[blockIdx.y * 2 * pairs + bin] = run.max;
        out.row_mean[blockIdx.y * 2 * pairs + bin] = run.sum / static_cast<float>(end - first);
        detail::stages::raise_to(out.max + bin, run.max);
        detail::stages::lower_to(out.min + bin, run.min);
        atomicAdd(out.mean + bin, run.sum / static_cast<float>(frames));
        atomicMax(out.peaks + bin, detail::stages::Reduce::peak_key(run.max, when[side]));
    }
}

/// By the clock, from cleared totals until the host has three traces, their times and a waterfall.
Result picture(const Card& card, std::size_t size, std::size_t rows) {
    const SpectrumChain chain{card, {Format::ci16, size}, TraceSet::all, gpu_samples};
    const std::size_t bytes = Picture::bytes(size, rows);
    const auto on_card = card.device().allocate<std::byte>({bytes});
    const detail::Memory fetched = card.device().backend()->allocate_pinned(bytes);
    const Work peer = [&] {
        const Picture out{on_card.address(), size, rows};
        const auto pairs = static_cast<unsigned>(size / 2);
        cudaMemsetAsync(out.peaks, 0, 16 * size, card.stream());
        cudaMemsetAsync(out.min, 0xFF, 4 * size, card.stream());
        picture_kernel<<<dim3{pairs / threads, static_cast<unsigned>(rows)}, threads, 0,
                         card.stream()>>>(chain.transform(), pairs, chain.frames(), out);
        cudaMemcpyAsync(fetched.get(), out.peaks, bytes, cudaMemcpyDeviceToHost, card.stream());
        card.wait();
    };
    Spectrum spectrum{card.device(), chain.options(), {WaterfallOptions{rows}}};
    Levels mine;
    const Work ours = [&] {
        spectrum.reset();
        spectrum.push(chain.input());
        mine = spectrum.levels();
    };
    const Result result = race(wall_time, ours, peer, 25);

    const Picture theirs{fetched.get(), size, rows};
    const auto require_same = [&](std::span<const float> all, const float* others,
                                  std::size_t row) {
        const std::span line = all.subspan(row * size, size);
        require_agreement(trace_distance({line.begin(), line.end()}, {others + row * size, size}),
                          1e-5);
    };
    require_same(mine.max, theirs.max, 0);
    require_same(mine.mean, theirs.mean, 0);
    require_same(mine.waterfall_max, theirs.row_max, rows - 1);
    require_same(mine.waterfall_mean, theirs.row_mean, rows - 1);
    const std::uint64_t frame = detail::stages::Reduce::frame_of_key(theirs.peaks[0]);
    require_agreement(mine.max_sample[size / 2] == frame * (size / 2) ? 0 : 1, 0);
    return result;
}

/// Fetching the traces, by the clock, against computing them.
Result fetch(const Card& card, std::size_t size) {
    const auto input = card.random_bytes(4 * gpu_samples);
    Spectrum spectrum{card.device(),
                      {.format = Format::ci16, .fft_size = size, .stream = card.stream()}};
    const Work compute = [&] {
        spectrum.push(input);
        card.wait();
    };
    Result result = race(wall_time, [&] { (void)spectrum.levels(); }, compute);
    result.note =
        detail::concat(std::lround(wall_time([&] { (void)spectrum.traces(); })), " ms as doubles");
    return result;
}

}  // namespace

void gpu_products(Suite& suite) {
    const Card card;
    suite.add("gpu/spectrum/all-products/1024", [&] { return all_products(card, 1024); });
    suite.add("gpu/spectrum/picture/1024", [&] { return picture(card, 1024, 512); });
    suite.add("gpu/spectrum/picture/65536", [&] { return picture(card, 65536, 128); });
    suite.add("gpu/spectrum/fetch/1048576", [&] { return fetch(card, 1048576); });
}

}  // namespace twiddle::bench
