#include "jobs/spectrum/channel_rows.hpp"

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

// A row is an odd number of cache lines, so that the rows do not share the same few sets.
ChannelRows::ChannelRows(const RecordingInfo& info, std::size_t most_samples)
    : channels_(info.channels),
      sample_bytes_(info.format.sample_bytes()),
      pitch_((divide_up(most_samples * sample_bytes_, memory_alignment) | 1) * memory_alignment),
      rows_(allocate_host(channels_ * pitch_)) {}

void ChannelRows::fill(const std::byte* interleaved, std::size_t samples, ThreadPool* pool) {
    const std::size_t stride = channels_ * sample_bytes_;
    const std::size_t block = std::max<std::size_t>(16 * kibibyte / stride, 16);
    const auto copy = by_log_of_bytes.at(static_cast<std::size_t>(std::countr_zero(sample_bytes_)));
    for_ranges(pool, samples, 16 * block, [&](std::size_t first, std::size_t last) {
        for (; first < last; first += block) {
            for (std::size_t channel = 0; channel < channels_; ++channel) {
                copy(interleaved + first * stride + channel * sample_bytes_, stride,
                     std::min(block, last - first),
                     rows_.get() + channel * pitch_ + first * sample_bytes_);
            }
        }
    });
}

}  // namespace twiddle::detail
