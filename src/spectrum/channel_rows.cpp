#include "spectrum/channel_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "core/cpu_backend.hpp"
#include "core/sizes.hpp"

namespace twiddle::detail {
namespace {

template <std::size_t Bytes>
void copy_column(const std::byte* first, std::size_t stride, std::size_t count, std::byte* row) {
#pragma GCC unroll 8
    for (std::size_t index = 0; index < count; ++index) {
        std::memcpy(row + index * Bytes, first + index * stride, Bytes);
    }
}

constexpr std::array by_log_of_bytes{copy_column<1>, copy_column<2>, copy_column<4>, copy_column<8>,
                                     copy_column<16>};

}  // namespace

pipeline::StoredPiece ChannelRows::split(const pipeline::StoredPiece& interleaved) {
    // A row is an odd number of cache lines, so that the rows do not share the same few sets.
    const std::size_t line = target_.backend.is_gpu() ? 128 : memory_alignment;
    const auto samples = static_cast<std::size_t>(interleaved.end - interleaved.begin);
    const std::size_t pitch = (divide_up(samples * sample_bytes_, line) | 1) * line / sample_bytes_;
    rows_.reserve(channels_ * pitch * sample_bytes_);
    if (target_.backend.is_gpu()) {
        split_on_gpu(target_.queue, interleaved.data, rows_.use(), channels_, sample_bytes_,
                     samples, pitch);
    } else {
        split_on_cpu(interleaved.data, samples, pitch);
    }
    return {rows_.use(), interleaved.begin, interleaved.end, pitch};
}

void ChannelRows::split_on_cpu(const std::byte* interleaved, std::size_t samples,
                               std::size_t pitch) {
    std::byte* const rows = rows_.use();
    const std::size_t stride = channels_ * sample_bytes_;
    const std::size_t block = std::max<std::size_t>(16 * kibibyte / stride, 16);
    const auto copy = by_log_of_bytes.at(static_cast<std::size_t>(std::countr_zero(sample_bytes_)));
    for_ranges(target_.pool, samples, 16 * block, [&](std::size_t first, std::size_t last) {
        for (; first < last; first += block) {
            for (std::size_t channel = 0; channel < channels_; ++channel) {
                copy(interleaved + first * stride + channel * sample_bytes_, stride,
                     std::min(block, last - first),
                     rows + (channel * pitch + first) * sample_bytes_);
            }
        }
    });
}

}  // namespace twiddle::detail
