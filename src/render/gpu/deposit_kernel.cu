// A block for each multiprocessor. Lanes read the table of masses at scattered places, which is
// three times as fast in shared memory; cards with too little of it read the table where it is.
#include "render/gpu/patches.cuh"

namespace twiddle::render {
namespace {

constexpr int side = Canvas::tile + 2 * Canvas::overhang;
static_assert(side == lanes);
constexpr int most_warps = 32;

struct WarpMemory {
    Splat splats[lanes];
    float sums[side][side + 1];
};

/// MassTable's values alone.
struct StagedTable {
    static constexpr int pitch = MassTable::steps + 1;
    /// The last row and column are read past, with no weight.
    static constexpr int size = pitch * pitch + pitch + 1;

    __device__ float operator()(const MassTable::Edge& x, const MassTable::Edge& y) const {
        const float* const at = values + y.step * pitch + x.step;
        const float below = at[0] + x.rest * (at[1] - at[0]);
        const float above = at[pitch] + x.rest * (at[pitch + 1] - at[pitch]);
        return x.sign * y.sign * (below + y.rest * (above - below));
    }

    const float* values;
};

/// 32 x 32 pixels in shared memory. A subwarp walks up a splat's rows, a lane to each corner.
template <class Table>
class CanvasPatch {
public:
    __device__ CanvasPatch(WarpMemory& shared, const Table& masses, const Canvas& canvas,
                           int subwarp)
        : shared_(shared), masses_(masses), canvas_(canvas), subwarp_(subwarp) {
        for (auto& row : shared.sums) {
            row[lane()] = 0;
        }
    }

    __device__ void stage(const Splat& splat) const { shared_.splats[lane()] = splat; }

    __device__ void add(int first, int last) const {
        const int subwarp_bits = __ffs(subwarp_) - 1;
        const int member = lane() & (subwarp_ - 1);
        for (int base = first; base < last; base += lanes >> subwarp_bits) {
            const int index = base + (lane() >> subwarp_bits);
            const Splat splat = shared_.splats[min(index, last - 1)];
            const int column = Canvas::pixel_of(splat.x - splat.size) + member;
            const bool has_pixel = index < last && column <= Canvas::pixel_of(splat.x + splat.size);
            const int bottom = Canvas::pixel_of(splat.y - splat.size);
            const int top = Canvas::pixel_of(splat.y + splat.size);
            const float scale = __fdividef(1, splat.size);
            const MassTable::Edge x{(static_cast<float>(column) - splat.x) * scale};
            const auto strip = [&](int row) {
                const float mass =
                    masses_(x, MassTable::Edge{(static_cast<float>(row) - splat.y) * scale});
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
        double* const column = canvas_.corner(key) + lane() - Canvas::overhang;
        __syncwarp();
        for (int row = 0; row < side; ++row) {
            float& sum = shared_.sums[row][lane()];
            if (sum != 0) {
                atomicAdd(column + (row - Canvas::overhang) * canvas_.pitch(),
                          static_cast<double>(sum));
                sum = 0;
            }
        }
        __syncwarp();
    }

private:
    WarpMemory& shared_;
    Table masses_;
    const Canvas& canvas_;
    int subwarp_;  // lanes for one splat
};

template <bool Staged>
__global__ void __launch_bounds__(most_warps* lanes)
    deposit_kernel(const Splats splats, const int chunk, const int subwarp, const MassTable masses,
                   const Canvas canvas) {
    extern __shared__ WarpMemory memory[];
    if constexpr (Staged) {
        auto* const values = reinterpret_cast<float*>(memory + blockDim.x / lanes);
        for (int index = threadIdx.x; index < StagedTable::size; index += blockDim.x) {
            values[index] =
                index < StagedTable::pitch * StagedTable::pitch ? masses.pieces[index].value : 0;
        }
        __syncthreads();
        CanvasPatch patch{memory[warp()], StagedTable{values}, canvas, subwarp};
        sum_runs(splats, chunk, patch);
    } else {
        CanvasPatch patch{memory[warp()], masses, canvas, subwarp};
        sum_runs(splats, chunk, patch);
    }
}

}  // namespace

void launch_deposit(const gpu::GpuBackend& backend, gpu::StreamQueue& queue, Splats splats, int bin,
                    MassTable masses, Canvas canvas) {
    constexpr std::size_t table_bytes = StagedTable::size * sizeof(float);
    constexpr std::size_t least_warps = 16;
    const std::size_t limit = backend.shared_memory_limit();
    const bool is_staged = limit >= table_bytes + least_warps * sizeof(WarpMemory);
    const std::size_t beside = is_staged ? table_bytes : 0;
    const auto warps = static_cast<unsigned>(
        std::min<std::size_t>((limit - beside) / sizeof(WarpMemory), most_warps));
    const std::size_t bytes = warps * sizeof(WarpMemory) + beside;
    const unsigned processors = backend.info().processors;
    // With several chunks each, the warps end at about the same time.
    int chunk = chunk_length(splats, std::size_t{8} * processors * warps);
    int subwarp = 4 << bin;
    const auto blocks = static_cast<unsigned>(
        std::min<std::size_t>(detail::divide_up(splats.count, chunk), processors));
    const auto kernel = is_staged ? deposit_kernel<true> : deposit_kernel<false>;
    queue.submit("deposit particles", [&](cudaStream_t stream) {
        void* parameters[] = {&splats, &chunk, &subwarp, &masses, &canvas};
        const cudaError_t status = cudaFuncSetAttribute(
            kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes));
        return status != cudaSuccess
                   ? status
                   : gpu::launch_kernel(kernel, blocks, warps * lanes, parameters, bytes, stream);
    });
}

}  // namespace twiddle::render
