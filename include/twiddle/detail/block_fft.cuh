// The block FFT, and the kernel that runs it between a load stage and a store stage.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "twiddle/detail/block_passes.hpp"
#include "twiddle/detail/mixed_passes.hpp"

namespace twiddle::detail {

inline constexpr int warp_size = 32;

/// BlockPasses with its barriers. Every thread of the block must make the same calls or, if a team
/// fits in a warp, every thread of the warp.
template <int Size, int Points, int Interleave = 1, bool Shifted = false>
class BlockFft : public BlockPasses<Size, Points, Interleave, Shifted> {
    using Passes = BlockPasses<Size, Points, Interleave, Shifted>;

public:
    using Passes::Passes;

    /// `scratch` is this team's first element of shared memory, on a 16-byte boundary if the team
    /// is not interleaved. A barrier comes before the first write to it.
    __device__ __forceinline__ void forward(Complex<float> (&data)[Points],
                                            Complex<float>* scratch) const {
        this->template butterflies<0>(data);
        later_passes(data, scratch);
    }

    /// The part of `forward` that follows the first butterflies, and that uses shared memory.
    template <int Pass = 1>
    __device__ __forceinline__ void later_passes(Complex<float> (&data)[Points],
                                                 Complex<float>* scratch) const {
        if constexpr (Pass < Passes::passes) {
            synchronize();
            this->template scatter<Pass - 1>(data, scratch);
            synchronize();
            this->gather(data, scratch);
            this->template butterflies<Pass>(data);
            later_passes<Pass + 1>(data, scratch);
        }
    }

    __device__ __forceinline__ static void synchronize() {
        if constexpr (Passes::threads * Interleave <= warp_size) {
            __syncwarp();
        } else {
            __syncthreads();
        }
    }
};

/// The start of the block's dynamic shared memory.
__device__ __forceinline__ Complex<float>* shared_values() {
    extern __shared__ float4 shared_memory[];
    return reinterpret_cast<Complex<float>*>(shared_memory);
}

/// Hides how a pointer to global memory was made. Without it the compiler folds the thread's index
/// into each constant offset, and then spends four instructions and a register on every address.
template <class T>
__device__ __forceinline__ T* opaque(T* pointer) {
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/// The fewest teams that fill seven eighths of the lanes of one, two or four warps.
TWIDDLE_INLINE constexpr int teams_to_fill_warps(int team_threads) {
    for (int lanes = warp_size; lanes <= 4 * warp_size; lanes *= 2) {
        if (lanes % team_threads <= lanes / 8) {
            return lanes / team_threads;
        }
    }
    return maximum(8 * warp_size / team_threads, 1);
}

/// How teams of threads, each of which takes a row, are laid over a block. Teams that share a warp
/// evenly fill a block of `Threads`. So do `Joint` teams of whole warps. Joint teams all take as
/// many rows as each other, and may use the block's barrier.
template <int TeamThreads, int Threads = 128, bool Joint = false>
struct Teams {
    static constexpr int team_threads = TeamThreads;
    static constexpr bool shares_warp = warp_size % TeamThreads == 0;
    static constexpr bool is_joint = Joint;
    /// A team of whole warps has a block to itself, so that its barriers hold up no other. Teams of
    /// other sizes may straddle the warps, and so keep step as a block, which is kept small.
    static constexpr int teams = shares_warp ? Threads / TeamThreads
                                 : TeamThreads % warp_size == 0
                                     ? maximum(Joint ? Threads / TeamThreads : 1, 1)
                                     : teams_to_fill_warps(TeamThreads);
    static constexpr int block_threads = teams * TeamThreads;
    /// The teams that meet at one barrier.
    static constexpr int teams_in_step = shares_warp && !Joint ? warp_size / TeamThreads : teams;
    static constexpr bool is_within_warp = shares_warp || block_threads <= warp_size;
    /// The mask of the lanes of a block's first warp.
    static constexpr unsigned lanes = ~0U >> (warp_size - minimum(block_threads, warp_size));

    __device__ static int team() { return teams == 1 ? 0 : threadIdx.x / TeamThreads; }
    __device__ static int thread() { return threadIdx.x % TeamThreads; }
    __device__ static unsigned team_in_grid() { return blockIdx.x * teams + team(); }

    __device__ __forceinline__ static void synchronize() {
        if constexpr (is_within_warp) {
            __syncwarp(lanes);
        } else {
            __syncthreads();
        }
    }
};

/// MixedPasses with its barriers. It is called as BlockFft is.
template <int Size, int Threads, int... Radices>
class MixedFft : public MixedPasses<Size, Threads, Radices...> {
    using Passes = MixedPasses<Size, Threads, Radices...>;

public:
    using Passes::Passes;

    template <int Pass = 0>
    __device__ __forceinline__ void forward(Complex<float> (&data)[Passes::points],
                                            Complex<float>* scratch) const {
        this->template butterflies<Pass>(data);
        if constexpr (Pass + 1 < Passes::passes) {
            synchronize();
            this->template scatter<Pass>(data, scratch);
            synchronize();
            this->template gather<Pass + 1>(data, scratch);
            forward<Pass + 1>(data, scratch);
        }
    }

    __device__ __forceinline__ static void synchronize() { Teams<Threads>::synchronize(); }
};

/// Rows of one power of two, for a kernel that only transforms them.
template <int Size, int Points = usual_points(Size), int Threads = 128>
struct RowLayout : Teams<Size / Points, Threads> {
    using Base = Teams<Size / Points, Threads>;
    using Fft = BlockFft<Size, Points>;

    static constexpr int size = Size;
    static constexpr int points = Points;
    static constexpr std::size_t shared_bytes =
        sizeof(Complex<float>) * Base::teams * Fft::scratch_size;

    /// The index within a row of one of this thread's points.
    __device__ static int index(int point) { return Base::thread() + point * Base::team_threads; }
    __device__ static Complex<float>* scratch() {
        return shared_values() + Base::team() * Fft::scratch_size;
    }
};

/// As many blocks as leave a thread the registers that it needs: 128 for 32 points, or else 80.
template <class Layout>
inline constexpr int blocks_at_full_registers =
    (Layout::points == 32 ? 512 : 768) / Layout::block_threads;

/// Runs a kernel's stages around the FFT of every row. Teams stride over the rows, so the grid
/// may be of any size. Each thread has its own `Stages`, with:
///
///     Layout                   a RowLayout, or other Teams with `points` and an `Fft`
///     hoist_twiddles           whether there are registers to spare for all twiddles
///     fetch(row)               may start to read a row, one round before it is needed
///     load(row, data)          gives the thread's points
///     transform(fft, data)     one or more calls of fft.forward
///     store(row, data, valid)  takes the results; if not `valid` they must be dropped
///     finish()                 ends the block's work; it may use barriers and the shared memory
///
/// A team past the last row repeats that row, and is not `valid`, while any team that it keeps step
/// with has work. So no thread skips a barrier, and none reads what another writes.
template <class Stages>
__device__ __forceinline__ void walk_rows(Stages& stages, const std::size_t rows) {
    using Layout = typename Stages::Layout;
    constexpr int teams_in_step = Layout::teams_in_step;
    const int place = Layout::team() % teams_in_step;
    const std::size_t stride = std::size_t{gridDim.x} * Layout::teams;
    const auto clamped = [&](std::size_t row) {
        return teams_in_step == 1 || row < rows ? row : rows - 1;
    };

    std::size_t row = std::size_t{blockIdx.x} * Layout::teams + Layout::team();
    bool more = row - place < rows;
    if (more) {
        stages.fetch(clamped(row));
    }
    typename Layout::Fft fft{Layout::thread()};
    while (more) {
        Complex<float> data[Layout::points];
        stages.load(clamped(row), data);
        more = row + stride - place < rows;
        stages.fetch(more ? clamped(row + stride) : clamped(row));
        if constexpr (!Stages::hoist_twiddles) {
            fft.rederive_twiddles();
        }
        stages.transform(fft, data);
        stages.store(row, data, teams_in_step == 1 || row < rows);
        row += stride;
    }
    stages.finish();
}

/// For hand-written stages, which are made from their `Arguments` and have `min_blocks`: the blocks
/// that must fit on a multiprocessor.
template <class Stages>
__global__ void __launch_bounds__(Stages::Layout::block_threads, Stages::min_blocks)
    row_kernel(const typename Stages::Arguments arguments, const std::size_t rows) {
    Stages stages{arguments};
    walk_rows(stages, rows);
}

/// What most such stages have in common: no reading ahead, one forward FFT and nothing to finish.
template <class RowLayoutType>
struct PlainStages {
    using Layout = RowLayoutType;
    using Points = Complex<float>[Layout::points];

    static constexpr bool hoist_twiddles = false;

    __device__ void fetch(std::size_t /*row*/) {}
    __device__ void transform(const typename Layout::Fft& fft, Points& data) {
        fft.forward(data, Layout::scratch());
    }
    __device__ void finish() {}
};

}  // namespace twiddle::detail
