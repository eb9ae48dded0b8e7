#include "spectrum/totals.hpp"

#include <algorithm>
#include <limits>

#include "core/cpu_backend.hpp"

namespace twiddle::detail {
Totals::Totals(std::size_t bins) {
    const auto fill = [bins](auto& totals, auto value) {
        reserve_in_huge_pages(totals, bins);
        totals.assign(bins, value);
    };
    fill(max, 0.0F);
    fill(min, std::numeric_limits<float>::infinity());
    fill(sum, 0.0);
}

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
