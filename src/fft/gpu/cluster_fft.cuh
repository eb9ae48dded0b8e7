// Transforms of Inner x Outer points in one pass over memory, held in the registers of one block
// or of a cluster of blocks.
//
// Phase 1 runs Outer block FFTs of length Inner, a share in each block, and leaves their bins in
// shared memory. In phase 2 each block pulls its share of those bins from all the blocks, and runs
// a block FFT of length Outer across them. Its teams are interleaved, so the stores coalesce.
// For a 2-D tile the phase 1 lines are the rows. For a 1-D transform line j is the elements j,
// j + Outer, ..., and phase 2 is shifted in frequency, which supplies the twiddles.
//
// Clusters stride over the batch. Each asks the L2 cache for its next row while it works, which
// keeps the memory busy while its threads wait at barriers.
#pragma once

#include <cooperative_groups.h>

#include <algorithm>

#include "fft/gpu/kernels.hpp"
#include "fft/gpu/plain_io.cuh"

namespace twiddle::gpu {

/// The barrier and the shared memory of a group of blocks. One block needs no cluster hardware.
template <int Blocks>
struct BlockGroup {
#if __CUDA_ARCH__ >= 900
    static constexpr bool is_cluster = Blocks > 1;
#else
    static constexpr bool is_cluster = false;  // the planner launches no clusters on these cards
#endif

    /// Arrives once this thread's reads of other blocks' shared memory are complete.
    __device__ static void arrive() {
        if constexpr (is_cluster) {
            asm volatile("barrier.cluster.arrive.release.aligned;" ::: "memory");
        }
    }
    /// Arrives once its writes to its own block's are. That fence need not reach the L2 cache.
    __device__ static void publish() {
#if CUDART_VERSION >= 12080
        if constexpr (is_cluster) {
            asm volatile(
                "fence.release.sync_restrict::shared::cta.cluster;"
                "barrier.cluster.arrive.relaxed.aligned;" ::
                    : "memory");
        }
#else
        arrive();
#endif
    }
    __device__ static void wait() {
        if constexpr (is_cluster) {
            asm volatile("barrier.cluster.wait.acquire.aligned;" ::: "memory");
        } else {
            __syncthreads();
        }
    }
    /// The same place in another block's shared memory.
    __device__ static const Complex<float>* in_block(const Complex<float>* local,
                                                     [[maybe_unused]] int rank) {
#if __CUDA_ARCH__ >= 900
        if constexpr (is_cluster) {
            return cooperative_groups::this_cluster().map_shared_rank(local, rank);
        }
#endif
        return local;
    }
};

/// Measured on an H100. A block of a cluster holds 8192 points, so that two share a multiprocessor
/// and one works while the other waits. A lone block does best with as many threads as it may have.
template <int Inner, int Outer, bool IsTile>
struct ClusterLayout {
    static constexpr int inner = Inner;
    static constexpr int outer = Outer;
    static constexpr bool is_tile = IsTile;
    static constexpr int size = Inner * Outer;
    static constexpr int blocks = size <= 16384 ? 1 : size / 8192;
    static constexpr int points = blocks > 1 ? 32 : size > 4096 ? 16 : 8;
    static constexpr int block_threads = size / points / blocks;
    static constexpr int min_blocks = (points == 32 ? 512 : 1024) / block_threads;

    static constexpr int first_lines = Outer / blocks;   // in each block
    static constexpr int second_lines = Inner / blocks;  // in each block
    using First = detail::BlockFft<Inner, points, IsTile ? 1 : first_lines>;
    using Second = detail::BlockFft<Outer, points, second_lines, !IsTile>;
    static_assert(first_lines % Second::threads == 0, "a point must come from one block");

    /// Between phase 1's lines in shared memory. It puts half a warp's writes in distinct banks.
    static constexpr int pitch =
        IsTile ? First::scratch_size : Inner + std::max(1, 16 / first_lines);
    static constexpr std::size_t shared_bytes =
        sizeof(Complex<float>) *
        std::max({first_lines * pitch, First::scratch_size, Second::scratch_size});
};

template <class Layout, Mode Kind>
class ClusterTransform {
    using Value = Complex<float>;
    using Group = BlockGroup<Layout::blocks>;
    using First = typename Layout::First;
    using Second = typename Layout::Second;
    static constexpr int points = Layout::points;
    static constexpr int all_threads = Layout::size / points;
    static constexpr int lines = Layout::second_lines;

public:
    __device__ explicit ClusterTransform(const TransformArguments& arguments)
        : io_(arguments),
          first_(Layout::is_tile ? threadIdx.x % First::threads
                                 : threadIdx.x / Layout::first_lines),
          second_(threadIdx.x / lines,
                  Layout::is_tile ? 0 : static_cast<float>(inner_bin()) / Layout::inner) {}

    __device__ void run(std::size_t rows) {
        const std::size_t stride = gridDim.x / Layout::blocks;
        for (std::size_t row = blockIdx.x / Layout::blocks; row < rows; row += stride) {
            Value data[points];
            load(row, data);
            first_phase(data);
            if (Group::is_cluster && row + stride < rows) {
                prefetch(row + stride);
            }
            second_phase(data);
            store(row, data);
        }
    }

private:
    __device__ static int rank() { return blockIdx.x % Layout::blocks; }
    __device__ static int first_line() {
        return Layout::is_tile ? threadIdx.x / First::threads : threadIdx.x % Layout::first_lines;
    }
    __device__ static int second_line() { return threadIdx.x % lines; }

    /// The bin of phase 1 that this thread works on in phase 2. For a real transform a block takes
    /// bins together with their mirrors. Bins 0 and Inner / 2, their own mirrors, make up a pair.
    __device__ static int inner_bin() {
        const int line = second_line();
        if constexpr (Kind == Mode::real_forward) {
            const int lower = rank() * lines / 2 + min(line, lines - 1 - line);
            return line < lines / 2 ? lower
                   : lower == 0     ? Layout::inner / 2
                                    : Layout::inner - lower;
        }
        return rank() * lines + line;
    }

    __device__ void prefetch(std::size_t row) const {
        constexpr int cache_line = 128 / sizeof(Value);
        constexpr int share = Layout::size / Layout::blocks;
        const Value* const start = io_.input(row) + rank() * share + threadIdx.x * cache_line;
#pragma unroll
        for (int offset = 0; offset < share; offset += Layout::block_threads * cache_line) {
            asm volatile("prefetch.global.L2 [%0];" ::"l"(start + offset));
        }
    }

    __device__ void load(std::size_t row, Value (&data)[points]) const {
        const int line = rank() * Layout::first_lines + first_line();
        if constexpr (Layout::is_tile) {
            io_.template load<First::threads>(row, line * Layout::inner + first_.thread(), data);
        } else {
            io_.template load<all_threads>(row, first_.thread() * Layout::outer + line, data);
        }
    }

    __device__ void first_phase(Value (&data)[points]) {
        Value* const line = detail::shared_values() + first_line() * Layout::pitch;
        first_.rederive_twiddles();
        first_.template butterflies<0>(data);
        if constexpr (Layout::is_tile) {
            __syncthreads();  // A tile's first teams wait for their own warp alone.
        }
        first_.later_passes(data, Layout::is_tile ? line : detail::shared_values() + first_line());
        First::synchronize();
#pragma unroll
        for (int point = 0; point < points; ++point) {
            line[first_.thread() + point * First::threads] = data[point];
        }
        Group::publish();
    }

    __device__ void second_phase(Value (&data)[points]) {
        constexpr int points_per_block = points / Layout::blocks;
        const Value* const column =
            detail::shared_values() + second_.thread() * Layout::pitch + inner_bin();
        Group::wait();
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const int line = point % points_per_block * Second::threads;
            data[point] = Group::in_block(column, point / points_per_block)[line * Layout::pitch];
        }
        second_.rederive_twiddles();
        second_.template butterflies<0>(data);
        // Until all have read this block's shared memory, it may neither reuse it nor leave.
        Group::arrive();
        Group::wait();
        second_.later_passes(data, detail::shared_values() + second_line());
    }

    __device__ void store(std::size_t row, const Value (&data)[points]) const {
        const int first = second_.thread() * Layout::inner + inner_bin();
        if constexpr (Kind == Mode::real_forward) {
            const int partner = (all_threads - first) % all_threads;
            const bool same_line = partner % Layout::inner == inner_bin();
            const int slot = partner / Layout::inner * lines +
                             (same_line ? second_line() : lines - 1 - second_line());
            Value mirrors[points / 2];
            __syncthreads();
            io_.template offer<Layout::block_threads>(data, detail::shared_values() + threadIdx.x);
            __syncthreads();
            io_.template take<Layout::block_threads>(first, data, detail::shared_values() + slot,
                                                     mirrors);
            io_.template store_bins<all_threads>(row, first, data, mirrors);
        } else {
            io_.template store<all_threads>(row, first, data);
        }
    }

    PlainIo<Kind, points, Layout::is_tile> io_;
    First first_;
    Second second_;
};

template <class Layout, Mode Kind>
__global__ void __launch_bounds__(Layout::block_threads, Layout::min_blocks)
    cluster_kernel(const TransformArguments arguments, const std::size_t rows) {
    if constexpr (BlockGroup<Layout::blocks>::is_cluster || Layout::blocks == 1) {
        ClusterTransform<Layout, Kind>{arguments}.run(rows);
    }
}

template <class Layout, Mode Kind>
Kernel describe_cluster_kernel() {
    return {reinterpret_cast<const void*>(cluster_kernel<Layout, Kind>), Layout::block_threads, 1,
            Layout::shared_bytes, Layout::blocks};
}

}  // namespace twiddle::gpu
