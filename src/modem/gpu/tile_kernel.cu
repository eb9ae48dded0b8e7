// A loopback through two 2-D transforms. A block holds one symbol of every channel in registers.
// Each thread works first in a row's team, then in a column's for both directions, and then in the
// row's again; the two changes go through shared memory.
#include <algorithm>

#include "core/gpu/dispatch.hpp"
#include "modem/gpu/row.cuh"

namespace twiddle::modem {
namespace {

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

    __device__ static void run(const Launch& launch, std::size_t rows) {
        const int channel = threadIdx.x / Rows::threads;
        Rows along(threadIdx.x % Rows::threads);
        Columns down(threadIdx.x / Width);
        Value* const line = detail::shared_values() + channel * pitch;
        Value* const column = detail::shared_values() + threadIdx.x % Width;
        for (std::size_t row = std::size_t{blockIdx.x} * Height + channel; row < rows;
             row += std::size_t{gridDim.x} * Height) {
            const TeamRow<Rows> team{launch, row, along.thread(), line};
            Value data[points];
            team.map(data);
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

template <class Layout>
__global__ void __launch_bounds__(Layout::block_threads, Layout::min_blocks)
    tile_kernel(const Launch launch, const std::size_t rows) {
    Layout::run(launch, rows);
}

template <int Height, int Width>
FusedKernel<Launch> describe_tile() {
    using Layout = Tile<Height, Width>;
    return {[](int& resident_blocks) {
                return detail::prepare_kernel(tile_kernel<Layout>, Layout::block_threads,
                                              Layout::shared_bytes, resident_blocks);
            },
            [](Launch launch, std::size_t rows, int max_blocks, cudaStream_t stream) {
                void* parameters[] = {&launch, &rows};
                return cudaLaunchKernel(
                    tile_kernel<Layout>, std::min<std::size_t>(rows / Height, max_blocks),
                    Layout::block_threads, parameters, Layout::shared_bytes, stream);
            },
            Layout::shared_bytes};
}

template <int Height>
std::optional<FusedKernel<Launch>> find_of_height(std::size_t size) {
    return gpu::for_power_of_two<64, 128>(
        size, [](auto width) { return describe_tile<Height, decltype(width)::value>(); });
}

}  // namespace

std::optional<FusedKernel<Launch>> find_tile_kernel(std::size_t channels, std::size_t size) {
    const auto find = [=](auto height) { return find_of_height<decltype(height)::value>(size); };
    return gpu::for_power_of_two<64, 128>(channels, find).value_or(std::nullopt);
}

}  // namespace twiddle::modem
