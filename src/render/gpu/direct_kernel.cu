// The direct sum. A block has 32 x 32 wave numbers and a share of the splats; a thread has one kx
// and four ky. A phase is the product of one along x and one along y, so a block works out 64 sines
// for a splat and not 1024. They are staged in shared memory beside the kernel's transform.
#include <algorithm>

#include "core/sizes.hpp"
#include "render/gpu/kernels.hpp"

namespace twiddle::render {
namespace {

constexpr int side = 32;
constexpr int rows = 4;
constexpr int threads = side * side / rows;
constexpr int stage_splats = 32;

struct Stage {
    float2 across[stage_splats][side];  // times the mass
    float2 down[stage_splats][side];
    float supports[stage_splats];

    /// Splats past the end have no mass.
    __device__ void fill(const Splats& splats, std::size_t first, const DirectSum& terms) {
        const int k = threadIdx.x % side;
        for (int index = threadIdx.x / side; index < stage_splats; index += threads / side) {
            const std::size_t own = min(first + index, splats.count - 1);
            const Key key = splats.keys[own];
            const Splat splat = splats.all[splats.order[own]];
            const float mass = first + index < splats.count ? splat.mass : 0;
            const float2 x = phase((blockIdx.x * side + k) * terms.cycles_x(key, splat));
            across[index][k] = {x.x * mass, x.y * mass};
            down[index][k] = phase((blockIdx.y * side + k) * terms.cycles_y(key, splat));
            if (k == 0) {
                supports[index] = splat.size;
            }
        }
    }

    __device__ static float2 phase(double cycles) {
        float2 result;
        sincospif(2 * static_cast<float>(cycles - rint(cycles)), &result.y, &result.x);
        return result;
    }
};

__global__ void __launch_bounds__(threads)
    direct_kernel(const Splats splats, const DirectSum terms) {
    __shared__ Piece pieces[TransformTable::size];
    __shared__ __align__(16) Stage stage;
    for (int index = threadIdx.x; index < TransformTable::size; index += threads) {
        pieces[index] = terms.transform.pieces[index];
    }
    const TransformTable transform{pieces};
    const int column = threadIdx.x % side;
    const int first_row = threadIdx.x / side * rows;
    const int kx = blockIdx.x * side + column;
    const int first_ky = blockIdx.y * side + first_row;
    float steps[rows];
    for (int row = 0; row < rows; ++row) {
        steps[row] = terms.spectrum.frequency(first_ky + row, kx) * TransformTable::steps_per_cycle;
    }

    TrigSums<double> totals[rows]{};
    for (std::size_t first = std::size_t{blockIdx.z} * stage_splats; first < splats.count;
         first += std::size_t{gridDim.z} * stage_splats) {
        __syncthreads();
        stage.fill(splats, first, terms);
        __syncthreads();
        TrigSums<float> sums[rows]{};
#pragma unroll 4
        for (int index = 0; index < (first_ky <= terms.max_ky ? stage_splats : 0); ++index) {
            const float2 x = stage.across[index][column];
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                const float size = transform(steps[row] * stage.supports[index]);
                const float2 y = stage.down[index][first_row + row];
                sums[row].cos_cos += size * x.x * y.x;
                sums[row].sin_sin += size * x.y * y.y;
                sums[row].sin_cos += size * x.y * y.x;
                sums[row].cos_sin += size * x.x * y.y;
            }
        }
#pragma unroll
        for (int row = 0; row < rows; ++row) {
            totals[row].cos_cos += sums[row].cos_cos;
            totals[row].sin_sin += sums[row].sin_sin;
            totals[row].sin_cos += sums[row].sin_cos;
            totals[row].cos_sin += sums[row].cos_sin;
        }
    }
#pragma unroll
    for (int row = 0; row < rows; ++row) {
        const int ky = first_ky + row;
        for (int sign = ky == 0 ? 1 : -1; sign <= 1; sign += 2) {
            if (kx <= terms.max_kx && ky <= terms.max_ky && terms.spectrum.has_row(sign * ky)) {
                atomicAdd(&terms.spectrum.at(sign * ky, kx).re, totals[row].bin(sign).re);
                atomicAdd(&terms.spectrum.at(sign * ky, kx).im, totals[row].bin(sign).im);
            }
        }
    }
}

}  // namespace

void launch_sum(gpu::StreamQueue& queue, Splats splats, DirectSum terms) {
    constexpr std::size_t wanted_blocks = 4096;
    dim3 blocks(terms.max_kx / side + 1, terms.max_ky / side + 1);
    blocks.z = std::min(detail::divide_up(wanted_blocks, blocks.x * blocks.y),
                        detail::divide_up(splats.count, stage_splats));
    queue.submit("direct sum", [&](cudaStream_t stream) {
        void* parameters[] = {&splats, &terms};
        return gpu::launch_kernel(direct_kernel, blocks, threads, parameters, 0, stream);
    });
}

}  // namespace twiddle::render
