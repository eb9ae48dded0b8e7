// Spreading and depositing. A warp takes a stretch of the sorted splats, and sums each run that has
// one key on a patch of its own. Only the patch goes to memory, so a cusp costs few atomics. No
// barrier is wider than a warp.
#include "core/sizes.hpp"
#include "render/gpu/kernels.hpp"

namespace twiddle::render {
namespace {

constexpr int lanes = 32;
constexpr unsigned all_lanes = ~0U;
constexpr int warps = 4;
/// Short enough that a patch's sums, which are floats, are good to 2e-6.
constexpr int stretch = 256;

__device__ int lane() {
    return threadIdx.x % lanes;
}

/// A `Patch` has `Shared`, its warp's shared memory, and these, which all lanes call together:
///
///     stage(splat)        takes each lane's splat
///     add(first, last)    sums those of some lanes
///     flush(key)          moves the sums to memory
template <class Patch>
__global__ void __launch_bounds__(warps* lanes)
    patch_kernel(const Splats splats, const typename Patch::Target target) {
    __shared__ typename Patch::Shared shared[warps];
    const std::size_t begin = (std::size_t{blockIdx.x} * warps + threadIdx.x / lanes) * stretch;
    const std::size_t end = min(begin + stretch, splats.count);
    if (begin < end) {
        Patch patch{shared[threadIdx.x / lanes], target};
        Key current = splats.keys[begin];
        for (std::size_t base = begin; base < end; base += lanes) {
            const std::size_t own = min(base + lane(), end - 1);
            const std::uint32_t key = splats.keys[own].word;
            const int count = static_cast<int>(min(end - base, std::size_t{lanes}));
            __syncwarp();
            patch.stage(splats.all[splats.order[own]]);
            __syncwarp();
            for (int first = 0; first < count;) {
                const std::uint32_t next = __shfl_sync(all_lanes, key, first);
                const int last = min(first + __popc(__ballot_sync(all_lanes, key == next)), count);
                if (next != current.word) {
                    patch.flush(current);
                    current = {next};
                }
                patch.add(first, last);
                first = last;
            }
        }
        patch.flush(current);
    }
}

/// 16 x 16 cells of four grids, in registers: a lane has half a column of each.
class GridPatch {
public:
    using Target = Grids;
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

struct DepositTarget {
    MassTable masses;
    Canvas canvas;
    int team;  ///< lanes for one splat
};

/// 32 x 32 pixels in shared memory. A team walks up a splat's rows, with a lane for each corner.
class CanvasPatch {
public:
    using Target = DepositTarget;
    static constexpr int side = Canvas::tile + 2 * Canvas::overhang;
    static_assert(side == lanes);
    struct Shared {
        Splat splats[lanes];
        float sums[side][side + 1];
    };

    __device__ CanvasPatch(Shared& shared, const Target& target)
        : shared_(shared), target_(target) {
        for (auto& row : shared.sums) {
            row[lane()] = 0;
        }
    }

    __device__ void stage(const Splat& splat) const { shared_.splats[lane()] = splat; }

    __device__ void add(int first, int last) const {
        const int team_bits = __ffs(target_.team) - 1;
        const int member = lane() & (target_.team - 1);
        for (int base = first; base < last; base += lanes >> team_bits) {
            const int index = base + (lane() >> team_bits);
            const Splat splat = shared_.splats[min(index, last - 1)];
            const int column = Canvas::pixel_of(splat.x - splat.size) + member;
            const bool has_pixel = index < last && column <= Canvas::pixel_of(splat.x + splat.size);
            const int bottom = Canvas::pixel_of(splat.y - splat.size);
            const int top = Canvas::pixel_of(splat.y + splat.size);
            const float scale = 1 / splat.size;
            const MassTable::Edge x{(static_cast<float>(column) - splat.x) * scale};
            const auto strip = [&](int row) {
                const float mass =
                    target_.masses(x, MassTable::Edge{(static_cast<float>(row) - splat.y) * scale});
                return __shfl_down_sync(all_lanes, mass, 1) - mass;
            };
            float below = strip(bottom);
            for (int row = bottom; __any_sync(all_lanes, row <= top); ++row) {
                const float above = strip(row + 1);
                if (has_pixel && row <= top && above != below) {
                    atomicAdd(&shared_.sums[row + Canvas::overhang][column + Canvas::overhang],
                              splat.mass * (above - below));
                }
                below = above;
            }
        }
    }

    __device__ void flush(Key key) const {
        double* const column = target_.canvas.corner(key) + lane() - Canvas::overhang;
        __syncwarp();
        for (int row = 0; row < side; ++row) {
            float& sum = shared_.sums[row][lane()];
            if (sum != 0) {
                atomicAdd(column + (row - Canvas::overhang) * target_.canvas.pitch(),
                          static_cast<double>(sum));
                sum = 0;
            }
        }
        __syncwarp();
    }

private:
    Shared& shared_;
    const Target& target_;
};

template <class Patch>
void launch(gpu::StreamQueue& queue, const char* operation, Splats splats,
            typename Patch::Target target) {
    const auto blocks = static_cast<unsigned>(detail::divide_up(splats.count, warps * stretch));
    queue.submit(operation, [&](cudaStream_t stream) {
        void* parameters[] = {&splats, &target};
        return cudaLaunchKernel(patch_kernel<Patch>, blocks, warps * lanes, parameters, 0, stream);
    });
}

}  // namespace

void launch_spread(gpu::StreamQueue& queue, const Splats& splats, const Grids& grids) {
    launch<GridPatch>(queue, "spread particles", splats, grids);
}

void launch_deposit(gpu::StreamQueue& queue, const Splats& splats, int bin, const MassTable& masses,
                    const Canvas& canvas) {
    launch<CanvasPatch>(queue, "deposit particles", splats, {masses, canvas, 4 << bin});
}

}  // namespace twiddle::render
