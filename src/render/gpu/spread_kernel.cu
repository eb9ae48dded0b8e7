#include "render/gpu/patches.cuh"

namespace twiddle::render {
namespace {

constexpr int warps = 4;

/// 16 x 16 cells of four grids, in registers: a lane has half a column of each.
class GridPatch {
public:
    /// Its size is an odd number of 16-byte words, which spreads the lanes over the banks.
    struct alignas(16) Weights {
        float across[patch_side];
        float down[patch_side];
        float terms[spline_terms];
    };
    using Shared = Weights[lanes];

    __device__ GridPatch(Shared& shared, const Grids& grids) : shared_(shared), grids_(grids) {}

    __device__ void stage(const Splat& splat) const {
        Weights& own = shared_[lane()];
        own = {};
        spline_weights(splat.size, splat.mass, own.terms);
        place(splat.x, own.across);
        place(splat.y, own.down);
    }

    __device__ void add(int first, int last) {
        for (int index = first; index < last; ++index) {
            const Weights& weights = shared_[index];
            const float across = weights.across[column()];
            const auto* const down = reinterpret_cast<const float4*>(weights.down + first_row());
            const float heights[rows] = {down[0].x, down[0].y, down[0].z, down[0].w,
                                         down[1].x, down[1].y, down[1].z, down[1].w};
#pragma unroll
            for (int term = 0; term < spline_terms; ++term) {
                const float weight = across * weights.terms[term];
#pragma unroll
                for (int row = 0; row < rows; ++row) {
                    sums_[term][row] += weight * heights[row];
                }
            }
        }
    }

    __device__ void flush(Key key) {
#pragma unroll
        for (int term = 0; term < spline_terms; ++term) {
            double* const corner = grids_.patch(key, term);
#pragma unroll
            for (int row = 0; row < rows; ++row) {
                if (corner != nullptr && sums_[term][row] != 0) {
                    atomicAdd(corner + (first_row() + row) * grids_.pitch() + column(),
                              static_cast<double>(sums_[term][row]));
                }
                sums_[term][row] = 0;
            }
        }
    }

private:
    static constexpr int rows = patch_side * patch_side / lanes;

    __device__ static int column() { return lane() % patch_side; }
    __device__ static int first_row() { return lane() / patch_side * rows; }

    __device__ void place(float at, float (&line)[patch_side]) const {
        float weights[max_window];
        const int first = window_weights(grids_.window, at, weights);
#pragma unroll
        for (int index = 0; index < max_window; ++index) {
            if (index < grids_.window) {
                line[first + index] = weights[index];
            }
        }
    }

    Shared& shared_;
    const Grids& grids_;
    float sums_[spline_terms][rows]{};
};

__global__ void __launch_bounds__(warps* lanes)
    spread_kernel(const Splats splats, const int chunk, const Grids grids) {
    __shared__ GridPatch::Shared shared[warps];
    GridPatch patch{shared[warp()], grids};
    sum_runs(splats, chunk, patch);
}

}  // namespace

void launch_spread(gpu::StreamQueue& queue, Splats splats, Grids grids) {
    constexpr std::size_t wanted_warps = 8192;
    int chunk = chunk_length(splats, wanted_warps);
    const auto blocks = static_cast<unsigned>(detail::divide_up(splats.count, warps * chunk));
    queue.submit("spread particles", [&](cudaStream_t stream) {
        void* parameters[] = {&splats, &chunk, &grids};
        return gpu::launch_kernel(spread_kernel, blocks, warps * lanes, parameters, 0, stream);
    });
}

}  // namespace twiddle::render
