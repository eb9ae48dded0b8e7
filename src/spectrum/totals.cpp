#include "spectrum/totals.hpp"

#include <algorithm>
#include <limits>

namespace twiddle::detail {
Totals::Totals(std::size_t bins)
    : max(bins, 0.0F), min(bins, std::numeric_limits<float>::infinity()), sum(bins, 0.0) {}

void Totals::merge(const Totals& other) {
    merge(other.view(), other.frames);
}

void Totals::merge(const PackedTotals& packed, std::uint64_t packed_frames) {
    for (std::size_t bin = 0; bin < max.size(); ++bin) {
        max[bin] = std::max(max[bin], packed.max[bin]);
        min[bin] = std::min(min[bin], packed.min[bin]);
        sum[bin] += packed.sum[bin];
    }
    frames += packed_frames;
    skipped_frames += *packed.skipped_frames;
}

void Totals::copy_to(const PackedTotals& packed) const {
    std::ranges::copy(max, packed.max);
    std::ranges::copy(min, packed.min);
    std::ranges::copy(sum, packed.sum);
    *packed.skipped_frames = skipped_frames;
}

}  // namespace twiddle::detail
