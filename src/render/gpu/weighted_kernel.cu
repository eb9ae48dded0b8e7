// Particles cover from one pixel to millions. So a block lays the pixels of its particles end to
// end, and its threads stride along them, each finding its particle by a binary search.
#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "core/sizes.hpp"
#include "render/gpu/kernels.hpp"

namespace twiddle::render {
namespace {

constexpr unsigned threads = 256;
using Count = unsigned long long;

/// The fraction of a particle's mass that falls in a pixel.
__device__ double fraction_of(const WeightedSplat& splat, const Disc& disc, int row, int column) {
    if (splat.slice.is_on) {
        return splat.slice.fraction(disc, row, column);
    }
    const double x = disc.x.offset(column) * disc.side;
    const double y = disc.y.offset(row) * disc.side;
    if (splat.footprint.is_gaussian) {
        return Footprint::gaussian_fraction(x, disc.side) *
               Footprint::gaussian_fraction(y, disc.side);
    }
    const auto s = static_cast<float>(1 - x * x - y * y);
    if (s > splat.footprint.interior(disc.side)) {
        return double{disc.side} * disc.side * splat.footprint.pixel_mean(s, disc.side);
    }
    float share = 0;
    disc.for_each_rectangle(row, column, [&](const Rectangle& area) {
        if (area.x * area.x + area.y * area.y < 1) {
            share += splat.footprint.mass_in(area);
        }
    });
    return share;
}

/// The blocks of one column of the grid have the same particles, and take turns at their pixels.
__global__ void __launch_bounds__(threads) weighted_kernel(const WeightedSplat splat) {
    using Scan = cub::BlockScan<Count, threads>;
    __shared__ Scan::TempStorage scan;
    __shared__ Disc discs[threads];
    __shared__ Count starts[threads];

    const std::size_t own = std::size_t{blockIdx.x} * threads + threadIdx.x;
    const Disc mine = own < splat.count ? splat.disc(own) : Disc{};
    const auto area = static_cast<Count>(mine.x.end - mine.x.first) * (mine.y.end - mine.y.first);
    Count total = 0;
    Scan{scan}.ExclusiveSum(area, starts[threadIdx.x], total);
    discs[threadIdx.x] = mine;
    __syncthreads();

    for (Count next = blockIdx.y * threads + threadIdx.x; next < total;
         next += gridDim.y * threads) {
        unsigned index = 0;
        for (unsigned step = threads / 2; step != 0; step /= 2) {
            index += starts[index + step] <= next ? step : 0;
        }
        const Disc& disc = discs[index];
        const auto pixel = static_cast<int>(next - starts[index]);
        const int columns = disc.x.end - disc.x.first;
        const int row = disc.y.first + pixel / columns;
        const int column = disc.x.first + pixel % columns;
        const double mass = fraction_of(splat, disc, row, column) * disc.mass;
        if (mass != 0) {
            atomicAdd(splat.masses.at(row, column), mass);
            atomicAdd(splat.weighted.at(row, column), mass * disc.value);
        }
    }
}

}  // namespace

void launch_weighted(gpu::StreamQueue& queue, WeightedSplat splat) {
    constexpr std::size_t least_blocks = 8192;
    constexpr std::size_t most_turns = 1024;
    const std::size_t groups = detail::divide_up(splat.count, threads);
    const dim3 blocks(groups, std::min(detail::divide_up(least_blocks, groups), most_turns));
    queue.submit("splat particles", [&](cudaStream_t stream) {
        void* parameters[] = {&splat};
        return gpu::launch_kernel(weighted_kernel, blocks, threads, parameters, 0, stream);
    });
}

}  // namespace twiddle::render
