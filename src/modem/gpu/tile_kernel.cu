// A loopback through two 2-D transforms. A block holds one symbol of every channel in registers.
// Each thread works first in a row's team, then in a column's for both directions, and then in the
// row's again; the two changes go through shared memory.
#include <algorithm>

#include "modem/gpu/kernels.hpp"
#include "modem/gpu/team_symbol.cuh"

namespace twiddle::modem {
namespace {

using detail::stages::Fft;
using detail::stages::Ifft;
using detail::stages::Launch;

template <int Height, int Width>
struct Tile {
    static constexpr int points = 32;
    static constexpr int block_threads = Height * Width / points;
    static constexpr int min_blocks = (points == 32 ? 512 : 1024) / block_threads;
    using Rows = detail::BlockFft<Width, points>;
    using Columns = detail::BlockFft<Height, points, Width>;
    static constexpr int pitch = Rows::scratch_size;
    static constexpr std::size_t shared_bytes =
        sizeof(Value) * std::max(Height * pitch, Columns::scratch_size);

    /// Moves a thread's points to or from every Step-th element.
    template <int Step>
    __device__ static void put(const Value (&data)[points], Value* first) {
#pragma unroll
        for (int point = 0; point < points; ++point) {
            first[point * Step] = data[point];
        }
    }
    template <int Step>
    __device__ static void get(Value (&data)[points], const Value* first) {
#pragma unroll
        for (int point = 0; point < points; ++point) {
            data[point] = first[point * Step];
        }
    }

    __device__ static void run(const Launch& launch, const SymbolStage& stage) {
        const int channel = threadIdx.x / Rows::threads;
        Rows along(threadIdx.x % Rows::threads);
        Columns down(threadIdx.x / Width);
        Value* const line = detail::shared_values() + channel * pitch;
        Value* const column = detail::shared_values() + threadIdx.x % Width;
        for (std::size_t row = std::size_t{blockIdx.x} * Height + channel; row < launch.rows;
             row += std::size_t{gridDim.x} * Height) {
            const TeamSymbol<Rows> team{stage, launch.frames.first + row, along.thread(), line};
            Value data[points];
            team.map(data);
            conjugate_all(data);
            along.rederive_twiddles();
            along.forward(data, line);
            Rows::synchronize();
            put<Rows::threads>(data, line + along.thread());
            __syncthreads();

            get<Columns::threads * pitch>(data, column + down.thread() * pitch);
            down.rederive_twiddles();
            down.forward(data, column);
            conjugate_all(data);
            down.rederive_twiddles();
            down.forward(data, column);
            __syncthreads();
            put<Columns::threads * pitch>(data, column + down.thread() * pitch);
            __syncthreads();

            get<Rows::threads>(data, line + along.thread());
            along.rederive_twiddles();
            along.forward(data, line);
            team.template demap<false>(data, true);
        }
    }
};

/// It takes the parameters of the list that it stands for, whose source and sink have the same.
template <class Layout>
__global__ void __launch_bounds__(Layout::block_threads, Layout::min_blocks)
    tile_kernel(const Launch launch, const MapCarriers source, Ifft /*inverse*/, Fft /*forward*/,
                Demap<false> /*sink*/) {
    Layout::run(launch, source);
}

template <int Height, int Width>
pipeline::FusedKernel describe_tile() {
    using Layout = Tile<Height, Width>;
    return {{reinterpret_cast<const void*>(tile_kernel<Layout>), Layout::block_threads, Height,
             Layout::shared_bytes},
            Width,
            Height,
            pipeline::names_of<MapCarriers, Ifft, Fft, Demap<false>>()};
}

}  // namespace

void add_tile_kernels(pipeline::Catalog& catalog) {
    catalog.fused.insert(catalog.fused.end(),
                         {describe_tile<64, 64>(), describe_tile<64, 128>(),
                          describe_tile<128, 64>(), describe_tile<128, 128>()});
}

}  // namespace twiddle::modem
