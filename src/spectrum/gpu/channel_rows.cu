#include <algorithm>
#include <bit>
#include <type_traits>

#include "core/gpu/stream_queue.hpp"
#include "core/sizes.hpp"
#include "spectrum/channel_rows.hpp"

namespace twiddle::detail {
namespace {

constexpr unsigned threads = 256;

/// The samples that a block moves. They fill 16 KiB, so that enough loads are in flight.
template <class Sample>
constexpr unsigned tile_samples = 16384 / std::max<unsigned>(sizeof(Sample), 2);

struct Tiling {
    std::size_t channels;
    std::size_t samples;
    std::size_t pitch;
    unsigned channel_bits;  ///< a tile has two to this power of channels
    unsigned time_bits;
    unsigned tiles_across;
};

/// A block moves one tile through shared memory, where each channel's row has one word to spare.
template <class Sample>
__global__ void __launch_bounds__(threads)
    split_kernel(const Tiling tiling, const Sample* __restrict__ interleaved,
                 Sample* __restrict__ rows) {
    constexpr unsigned rounds = tile_samples<Sample> / threads;
    constexpr unsigned per_word = std::max<unsigned>(4 / sizeof(Sample), 1);
    __shared__ __align__(16) Sample tile[tile_samples<Sample> + 64 * per_word];

    const unsigned width = 1U << tiling.channel_bits;
    const unsigned length = 1U << tiling.time_bits;
    const unsigned pitch = length + per_word * max(32 >> tiling.channel_bits, 1U);
    const std::size_t first_channel = blockIdx.x % tiling.tiles_across * width;
    const std::size_t first_time = std::size_t{blockIdx.x / tiling.tiles_across} * length;
    const auto channels =
        static_cast<unsigned>(min(tiling.channels - first_channel, std::size_t{width}));
    const auto times = static_cast<unsigned>(min(tiling.samples - first_time, std::size_t{length}));

    const unsigned channel = threadIdx.x & (width - 1);
    const unsigned time = threadIdx.x >> tiling.channel_bits;
    const unsigned step = threads >> tiling.channel_bits;
    const Sample* const source =
        interleaved + (first_time + time) * tiling.channels + first_channel + channel;
    const auto source_step = static_cast<unsigned>(step * tiling.channels);
    Sample held[rounds];
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const bool exists = channel < channels && time + round * step < times;
        held[round] = exists ? __ldcs(source + round * source_step) : Sample{};
    }
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        tile[channel * pitch + time + round * step] = held[round];
    }
    __syncthreads();
    // Narrow samples go out a word at a time. A row's pitch has room for its last word.
    using Word = std::conditional_t<per_word == 1, Sample, unsigned>;
    Sample* const target = rows + first_channel * tiling.pitch + first_time;
#pragma unroll
    for (unsigned round = 0; round < rounds / per_word; ++round) {
        const unsigned index = (round * threads + threadIdx.x) * per_word;
        const unsigned row = index >> tiling.time_bits;
        const unsigned column = index & (length - 1);
        if (row < channels && column < times) {
            *reinterpret_cast<Word*>(target + row * tiling.pitch + column) =
                *reinterpret_cast<const Word*>(tile + row * pitch + column);
        }
    }
}

}  // namespace

void split_on_gpu(Queue& queue, const std::byte* interleaved, std::byte* rows, std::size_t channels,
                  std::size_t sample_bytes, std::size_t samples, std::size_t pitch) {
    const auto launch = [&]<class Sample>(Sample /*zero*/, cudaStream_t stream) {
        const unsigned channel_bits = std::min<unsigned>(std::bit_width(channels - 1), 6);
        const unsigned time_bits = std::countr_zero(tile_samples<Sample>) - channel_bits;
        Tiling tiling{
            channels,  samples,
            pitch,     channel_bits,
            time_bits, static_cast<unsigned>(divide_up(channels, std::size_t{1} << channel_bits))};
        const auto blocks = static_cast<unsigned>(tiling.tiles_across *
                                                  divide_up(samples, std::size_t{1} << time_bits));
        void* parameters[] = {&tiling, static_cast<void*>(&interleaved), static_cast<void*>(&rows)};
        return gpu::launch_kernel(split_kernel<Sample>, blocks, threads, parameters, 0, stream);
    };
    gpu::stream_queue(queue).submit("take channels apart", [&](cudaStream_t stream) {
        return sample_bytes == 1   ? launch(std::uint8_t{}, stream)
               : sample_bytes == 2 ? launch(std::uint16_t{}, stream)
               : sample_bytes == 4 ? launch(unsigned{}, stream)
               : sample_bytes == 8 ? launch(uint2{}, stream)
                                   : launch(uint4{}, stream);
    });
}

}  // namespace twiddle::detail
