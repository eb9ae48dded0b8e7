// Sorts the particles with CUB, and has each block sum a run of one tile's particles in shared
// memory. The sums are integers, since shared memory has no atomic addition of floats.
#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "core/gpu/gpu_backend.hpp"
#include "core/scratch.hpp"
#include "render/gpu/run_steps.cuh"
#include "render/power/engine.hpp"

namespace twiddle::render {
namespace {

constexpr int threads = 256;

/// The cells that one tile's particles reach. Each plane of them is stored as square bricks, as
/// wide as the window, and a cell's bank depends only on its place in a brick.
///
/// In a plane, a window holds exactly one cell at each of those places. So every lane can walk
/// through them from a start of its own, and no two lanes meet in a bank, wherever their particles
/// are. That holds even in a cusp, whose particles all share their cells. A window of 5 has only 25
/// places, and leaving 7 lanes idle is faster than the conflicts that they would cause.
template <int Window>
struct Bricks {
    static constexpr int lanes = std::min(Window * Window, 32);
    static constexpr int reach = mesh_tile_side(Window) + Window - 1;
    static constexpr int across = (reach - 1) / Window + 1;
    static constexpr int brick_words = (Window * Window + 31) / 32 * 32;
    static constexpr int plane_words = across * across * brick_words;
    static constexpr int words = reach * plane_words;

    /// A cell's word in a plane is the sum of this for x and y.
    template <int Axis>
    __device__ static int offset(int brick, int place) {
        return Axis == 0 ? brick * brick_words + place
                         : brick * across * brick_words + place * Window;
    }
    template <int Axis>
    __device__ static int offset(unsigned cell) {
        return offset<Axis>(cell / Window, cell % Window);
    }
};

/// SpreadWindow::at by the card's quick instructions, for a cell this far after the one that holds
/// the particle's position.
template <int Window>
__device__ float quick_weight(const Mesh& mesh, float cells) {
    const float exponent = mesh.window.sharpness * Window * std::numbers::log2e_v<float>;
    const float at = cells * (2.0F / Window) + (2.0F / Window - 1);
    float value = __saturatef(1 - at * at);
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(exponent * value - exponent));
    return value;
}

/// A particle's cells along x or y, in the order in which this lane visits them.
template <int Window, int Axis>
struct Stencil {
    __device__ Stencil(const Mesh& mesh, std::uint64_t key) {
        const float position = mesh.position_of(key, Axis);
        const auto first = static_cast<unsigned>(position);
        const unsigned brick = first / Window;
        const float start = static_cast<float>(brick * Window) - position;
#pragma unroll
        for (int index = 0; index < Window; ++index) {
            const unsigned place = (threadIdx.x % 32 / (Axis == 0 ? 1 : Window) + index) % Window;
            const bool is_in_next = place < first % Window;
            weights[index] = quick_weight<Window>(
                mesh, (is_in_next ? start + Window : start) + static_cast<float>(place));
            bytes[index] = 4 * Bricks<Window>::template offset<Axis>(brick + is_in_next, place);
            sum += weights[index];
        }
    }

    float weights[Window];
    int bytes[Window];
    float sum = 0;
};

/// Sorted particles. Blocks take runs of them that end with a tile, or at a multiple of `chunk`.
struct Runs {
    static constexpr unsigned chunk = 8192;

    [[nodiscard]] __host__ __device__ unsigned chunks() const { return (count - 1) / chunk + 1; }

    const std::uint64_t* keys;
    const float* weights;
    unsigned count;
    unsigned* starts;  ///< of each tile, and then the count
};

struct FindTiles {
    __device__ void operator()(std::size_t tile) const {
        unsigned low = 0;
        unsigned high = runs.count;
        while (low < high) {
            const unsigned middle = (low + high) / 2;
            if (mesh.tile_of(runs.keys[middle]) < tile) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        runs.starts[tile] = low;
    }

    Mesh mesh;
    Runs runs;
};

/// The weight that 2^32 units of the sums stand for. No cell gets a quarter of a particle's weight,
/// so no sum overflows, and no term is over 2^23 units.
__device__ float full_scale(const Runs& runs, unsigned first, unsigned end) {
    constexpr float least_particles = 256;
    if (runs.weights == nullptr) {
        return fmaxf(static_cast<float>(end - first), least_particles) / 2;
    }
    using Reduce = cub::BlockReduce<float2, threads>;
    __shared__ Reduce::TempStorage storage;
    __shared__ float scale;
    const auto join = [](float2 one, float2 other) {
        return float2{one.x + other.x, fmaxf(one.y, other.y)};
    };
    float2 sum_and_most{0, 0};
    for (unsigned index = first + threadIdx.x; index < end; index += threads) {
        sum_and_most = join(sum_and_most, {runs.weights[index], runs.weights[index]});
    }
    sum_and_most = Reduce{storage}.Reduce(sum_and_most, join);
    if (threadIdx.x == 0) {
        scale = fmaxf(fmaxf(sum_and_most.x, least_particles * sum_and_most.y) / 2, 1e-20F);
    }
    __syncthreads();
    return scale;
}

template <int Window>
__device__ void add_particle(const Mesh& mesh, std::uint64_t key, float share, unsigned* sums) {
    const Stencil<Window, 0> x{mesh, key};
    const Stencil<Window, 1> y{mesh, key};
    const float position = mesh.position_of(key, 2);
    const int front = static_cast<int>(position);
    float planes[Window];
    float sum = 0;
#pragma unroll
    for (int plane = 0; plane < Window; ++plane) {
        planes[plane] = quick_weight<Window>(
            mesh, static_cast<float>(front) - position + static_cast<float>(plane));
        sum += planes[plane];
    }
    // The last product is a denormal number, whose bits are its count of units of 2^-149. So one
    // multiplication both rounds it and converts it to units of 2^-32.
    const float scale = __fdividef(share, x.sum * y.sum * sum) * 0x1p-60F;
    for (float& weight : planes) {
        weight *= scale;
    }
    char* const corner = reinterpret_cast<char*>(sums + front * Bricks<Window>::plane_words);
#pragma unroll
    for (int row = 0; row < Window; ++row) {
#pragma unroll
        for (int column = 0; column < Window; ++column) {
            const float weight = y.weights[row] * 0x1p-57F * x.weights[column];
            auto* const line = reinterpret_cast<unsigned*>(corner + y.bytes[row] + x.bytes[column]);
#pragma unroll
            for (int plane = 0; plane < Window; ++plane) {
                atomicAdd(line + plane * Bricks<Window>::plane_words,
                          __float_as_uint(weight * planes[plane]));
            }
        }
    }
}

/// Adds a patch to the grid, four cells at a time.
template <int Window>
__device__ void flush(const Mesh& mesh, std::uint32_t tile, const unsigned* sums, float unit,
                      float* cells) {
    using Layout = Bricks<Window>;
    constexpr unsigned fours = (Layout::reach + 3) / 4;
    constexpr unsigned plane_threads = fours * Layout::reach;
    constexpr unsigned planes_at_once = threads / plane_threads;
    const unsigned x = threadIdx.x % fours * 4;
    const unsigned y = threadIdx.x / fours % Layout::reach;
    int offsets[4];
#pragma unroll
    for (unsigned index = 0; index < 4; ++index) {
        // Cells past the reach that lie in a brick are zero. The last stands for any beyond them.
        const unsigned cell = min(x + index, Layout::across * Window - 1U);
        offsets[index] = Layout::template offset<0>(cell) + Layout::template offset<1>(y);
    }
    static_assert(4 * fours == Layout::reach || Layout::across * Window > Layout::reach);
    float* const column = cells + mesh.wrapped(mesh.corner_of(tile, 0) + x, 0) +
                          mesh.wrapped(mesh.corner_of(tile, 1) + y, 1) * mesh.cells[0];
    const int front = mesh.corner_of(tile, 2);
    const std::ptrdiff_t plane_cells = mesh.cells[0] * mesh.cells[1];
    const unsigned first = threadIdx.x / plane_threads;
    for (unsigned z = first < planes_at_once ? first : Layout::reach; z < Layout::reach;
         z += planes_at_once) {
        const unsigned* const plane = sums + z * Layout::plane_words;
        const unsigned counts[]{plane[offsets[0]], plane[offsets[1]], plane[offsets[2]],
                                plane[offsets[3]]};
        if ((counts[0] | counts[1] | counts[2] | counts[3]) != 0) {
            float* const four = column + mesh.wrapped(front + z, 2) * plane_cells;
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12010
            atomicAdd(reinterpret_cast<float4*>(four),
                      {counts[0] * unit, counts[1] * unit, counts[2] * unit, counts[3] * unit});
#else
            for (int index = 0; index < 4; ++index) {
                atomicAdd(four + index, counts[index] * unit);
            }
#endif
        }
    }
}

/// The first blocks start at the multiples of a chunk, and the others at the starts of the tiles.
template <int Window>
__global__ void __launch_bounds__(threads, Window == 5 ? 4 : 2)
    mesh_kernel(const Mesh mesh, const Runs runs, float* cells) {
    __shared__ alignas(16) unsigned sums[Bricks<Window>::words];
    const bool is_chunk = blockIdx.x < runs.chunks();
    const std::uint32_t tile =
        is_chunk ? mesh.tile_of(runs.keys[blockIdx.x * Runs::chunk]) : blockIdx.x - runs.chunks();
    const unsigned first = is_chunk ? blockIdx.x * Runs::chunk : runs.starts[tile];
    const unsigned limit = (first + Runs::chunk - (is_chunk ? 0 : 1)) / Runs::chunk * Runs::chunk;
    const unsigned end = min(limit, runs.starts[tile + 1]);
    if (first < end) {
        constexpr unsigned lanes = Bricks<Window>::lanes;
        constexpr unsigned stride = threads / 32 * lanes;
        const unsigned own =
            threadIdx.x % 32 < lanes ? first + threadIdx.x / 32 * lanes + threadIdx.x % 32 : end;
        std::uint64_t next = runs.keys[min(own, end - 1)];
        for (int index = threadIdx.x; index < Bricks<Window>::words / 4; index += threads) {
            reinterpret_cast<uint4*>(sums)[index] = {};
        }
        const float scale = full_scale(runs, first, end);
        const float inverse = 1 / scale;
        __syncthreads();
        for (unsigned index = own; index < end; index += stride) {
            const std::uint64_t key = next;
            next = runs.keys[min(index + stride, end - 1)];
            add_particle<Window>(
                mesh, key, runs.weights != nullptr ? runs.weights[index] * inverse : inverse, sums);
        }
        __syncthreads();
        flush<Window>(mesh, tile, sums, scale * 0x1p-32F, cells);
    }
}

class GpuMeshEngine final : public MeshEngine {
public:
    GpuMeshEngine(const Mesh& mesh, detail::Backend& backend, gpu::StreamQueue& queue)
        : mesh_(mesh),
          queue_(queue),
          starts_(backend.allocate((mesh.tile_count() + 1) * sizeof(unsigned))),
          keys_(backend, queue),
          weights_(backend, queue),
          work_(backend, queue) {
        load_cub(queue);
    }

    void for_each(int rows, int columns, const MeshStep& step, int cost) override {
        run_steps(queue_, rows, columns, step, cost);
    }

    void clear(float* cells) override { queue_.fill(cells, 0, mesh_.cell_count() * sizeof(float)); }

    void spread(const KeyedParticles& particles, float* cells) override {
        Runs runs = sort(particles);
        gpu::for_each_index(queue_, "find tiles", mesh_.tile_count() + 1, FindTiles{mesh_, runs});
        const int window = mesh_.window.cells;
        const auto kernel = window == 5   ? mesh_kernel<5>
                            : window == 6 ? mesh_kernel<6>
                                          : mesh_kernel<max_window>;
        queue_.submit("spread particles", [&](cudaStream_t stream) {
            void* parameters[] = {&mesh_, &runs, static_cast<void*>(&cells)};
            return gpu::launch_kernel(kernel, runs.chunks() + mesh_.tile_count(), threads,
                                      parameters, 0, stream);
        });
    }

private:
    Runs sort(const KeyedParticles& particles) {
        const bool has_weights = particles.weights != nullptr;
        const auto count = static_cast<int>(particles.count);
        cub::DoubleBuffer keys{particles.keys, keys_.room_for<std::uint64_t>(count)};
        cub::DoubleBuffer weights{particles.weights,
                                  has_weights ? weights_.room_for<float>(count) : nullptr};
        const int first_bit = 3 * mesh_.offset_bits;
        const int end_bit = first_bit + mesh_.tile_bits;
        std::size_t bytes = 0;
        // With no work area, it only finds the size of one.
        const auto radix_sort = [&](void* work, cudaStream_t stream) {
            return has_weights ? cub::DeviceRadixSort::SortPairs(work, bytes, keys, weights, count,
                                                                 first_bit, end_bit, stream)
                               : cub::DeviceRadixSort::SortKeys(work, bytes, keys, count, first_bit,
                                                                end_bit, stream);
        };
        queue_.submit("plan a sort",
                      [&](cudaStream_t stream) { return radix_sort(nullptr, stream); });
        std::byte* const work = work_.room_for<std::byte>(bytes);
        queue_.submit("sort particles",
                      [&](cudaStream_t stream) { return radix_sort(work, stream); });
        return {keys.Current(), has_weights ? weights.Current() : nullptr,
                static_cast<unsigned>(count), detail::as<unsigned>(starts_)};
    }

    Mesh mesh_;
    gpu::StreamQueue& queue_;
    detail::Memory starts_;
    detail::Scratch keys_;
    detail::Scratch weights_;
    detail::Scratch work_;
};

}  // namespace

std::unique_ptr<MeshEngine> make_gpu_mesh_engine(const Mesh& mesh, detail::Backend& backend,
                                                 detail::Queue& queue) {
    return std::make_unique<GpuMeshEngine>(mesh, backend, gpu::stream_queue(queue));
}

}  // namespace twiddle::render
