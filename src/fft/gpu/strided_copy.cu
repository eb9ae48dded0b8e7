#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/sizes.hpp"
#include "fft/gpu/strided_copy.hpp"

namespace twiddle::gpu {
namespace {

constexpr unsigned tile_bits = 10;
constexpr unsigned tile_size = 1U << tile_bits;
constexpr unsigned copy_threads = 256;

/// A tile has 2^point_bits points of each of its rows. It is 32 x 32, unless the rows are few or
/// short.
struct Tiling {
    StridedRows rows;
    unsigned point_bits;
    std::size_t tiles_per_row;
    bool is_transposed;  ///< neighbouring rows lie closer in the array than neighbouring points
};

/// A block moves one tile through shared memory.
template <class T, bool Gathers>
__global__ void __launch_bounds__(copy_threads)
    copy_kernel(const Tiling tiling, const T* __restrict__ source, T* __restrict__ target) {
    // One element of padding in 32 spreads a column over the banks.
    __shared__ T tile[tile_size + tile_size / 32];
    __shared__ std::ptrdiff_t offsets[tile_size + 1];  // of the tile's rows, and then its points

    const detail::RowLayout& layout = tiling.rows.layout;
    const unsigned row_bits = tile_bits - tiling.point_bits;
    const unsigned height = 1U << row_bits;
    const unsigned width = 1U << tiling.point_bits;
    const std::size_t first_row = blockIdx.x / tiling.tiles_per_row * height;
    const std::size_t first_point = blockIdx.x % tiling.tiles_per_row * width;
    for (unsigned index = threadIdx.x; index < height + width; index += copy_threads) {
        offsets[index] = index < height ? layout.rows.offset(tiling.rows.first + first_row + index)
                                        : layout.points.offset(first_point + index - height);
    }
    __syncthreads();

    // Calls `copy(offset in memory, index in the tile)` for this thread's elements of one side.
    const auto for_each_element = [&](bool is_packed, const auto& copy) {
        const bool rows_first = !is_packed && tiling.is_transposed;
#pragma unroll
        for (unsigned round = 0; round < tile_size / copy_threads; ++round) {
            const unsigned index = round * copy_threads + threadIdx.x;
            const unsigned row = rows_first ? index & (height - 1) : index >> tiling.point_bits;
            const unsigned point = rows_first ? index >> row_bits : index & (width - 1);
            if (first_row + row < tiling.rows.count && first_point + point < layout.points.size) {
                const std::size_t packed =
                    (first_row + row) * layout.points.size + first_point + point;
                const unsigned place = row * width + point;
                copy(is_packed ? static_cast<std::ptrdiff_t>(packed)
                               : offsets[row] + offsets[height + point],
                     place + place / 32);
            }
        }
    };
    for_each_element(!Gathers,
                     [&](std::ptrdiff_t offset, unsigned place) { tile[place] = source[offset]; });
    __syncthreads();
    for_each_element(Gathers,
                     [&](std::ptrdiff_t offset, unsigned place) { target[offset] = tile[place]; });
}

Tiling choose_tiling(const StridedRows& rows) {
    const auto bits_for = [](std::size_t count) {
        return std::min(static_cast<unsigned>(std::bit_width(count - 1)), tile_bits);
    };
    const detail::RowLayout& layout = rows.layout;
    const bool is_transposed =
        rows.count > 1 && std::abs(layout.rows.strides[0]) < std::abs(layout.points.strides[0]);
    const unsigned row_bits = is_transposed ? std::min(bits_for(rows.count), tile_bits / 2) : 0;
    const unsigned point_bits = std::min(bits_for(layout.points.size), tile_bits - row_bits);
    return {rows, point_bits, detail::divide_up(layout.points.size, std::size_t{1} << point_bits),
            is_transposed};
}

template <bool Gathers>
void copy_rows(StreamQueue& queue, const StridedRows& rows, const std::byte* source,
               std::byte* target) {
    Tiling tiling = choose_tiling(rows);
    const auto blocks = static_cast<unsigned>(
        tiling.tiles_per_row * detail::divide_up(rows.count, tile_size >> tiling.point_bits));
    queue.submit(Gathers ? "gather strided rows" : "scatter strided rows",
                 [&](cudaStream_t stream) {
                     void* parameters[] = {&tiling, static_cast<void*>(&source),
                                           static_cast<void*>(&target)};
                     const auto launch = [&](auto kernel) {
                         return launch_kernel(kernel, blocks, copy_threads, parameters, 0, stream);
                     };
                     return rows.element_bytes == 4   ? launch(copy_kernel<unsigned, Gathers>)
                            : rows.element_bytes == 8 ? launch(copy_kernel<uint2, Gathers>)
                                                      : launch(copy_kernel<uint4, Gathers>);
                 });
}

}  // namespace

void gather_rows(StreamQueue& queue, const StridedRows& rows, const std::byte* array,
                 std::byte* packed) {
    copy_rows<true>(queue, rows, array, packed);
}

void scatter_rows(StreamQueue& queue, const StridedRows& rows, const std::byte* packed,
                  std::byte* array) {
    copy_rows<false>(queue, rows, packed, array);
}

}  // namespace twiddle::gpu
