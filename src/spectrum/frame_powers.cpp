#include "spectrum/frame_powers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/sizes.hpp"

namespace twiddle::detail {

FramePowers::FramePowers(const SpectrumSetup& setup, const pipeline::Target& target,
                         std::size_t channels)
    : setup_(setup),
      target_(target),
      channels_(channels),
      batch_(std::max<std::size_t>((target.backend.is_gpu() ? 8 : 2) * mebibyte / bytes_of(1), 1)),
      powers_(target.backend.allocate(bytes_of(batch_))),
      pinned_(target.backend.is_gpu() ? target.backend.allocate_pinned(bytes_of(batch_))
                                      : Memory{}) {}

void FramePowers::prepare(Sink& sink, pipeline::Frames frames) {
    // A frame that is skipped keeps these NaNs.
    constexpr unsigned char all_ones = 0xFF;
    target_.queue.fill(powers_.get(), all_ones, bytes_of(frames.count));
    sink.piece = {as<float>(powers_), static_cast<std::int64_t>(frames.first * setup_.bins),
                  static_cast<std::int64_t>(frames.end() * setup_.bins)};
    sink.pitches = {frames.count * setup_.bins};
}

void FramePowers::deliver(pipeline::Frames frames, const Take& take) {
    if (pinned_) {
        target_.queue.copy(pinned_.get(), powers_.get(), bytes_of(frames.count));
        target_.queue.wait();
    }
    const std::size_t bins = setup_.bins;
    for (std::size_t channel = 0; channel < channels_; ++channel) {
        float* const rows = as<float>(pinned_ ? pinned_ : powers_) + channel * frames.count * bins;
        for (std::size_t first = 0, end = 0; first < frames.count; first = ++end) {
            for (; end < frames.count && !std::isnan(rows[end * bins]); ++end) {
                const std::span row{rows + end * bins, bins};
                std::ranges::rotate(row,
                                    row.end() - static_cast<std::ptrdiff_t>(setup_.zero_index()));
                for (float& power : row) {
                    power = std::min(std::numeric_limits<float>::max(), power);
                }
            }
            if (end != first) {
                take(channel, {(frames.first + first) * setup_.hop, end - first, bins, bins,
                               rows + first * bins, setup_.gain()});
            }
        }
    }
}

}  // namespace twiddle::detail
