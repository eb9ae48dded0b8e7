#include "spectrum/totals.hpp"

#include <algorithm>
#include <limits>

namespace twiddle::detail {
namespace {

template <class Other>
void merge_bins(Totals& totals, const Other& other) {
    for (std::size_t bin = 0; bin < totals.max.size(); ++bin) {
        totals.max[bin] = std::max(totals.max[bin], other.max[bin]);
        totals.min[bin] = std::min(totals.min[bin], other.min[bin]);
        totals.sum[bin] += other.sum[bin];
    }
}

}  // namespace

Totals::Totals(std::size_t bins)
    : max(bins, 0.0F), min(bins, std::numeric_limits<float>::infinity()), sum(bins, 0.0) {}

void Totals::merge(const Totals& other) {
    merge_bins(*this, other);
    frames += other.frames;
    skipped_frames += other.skipped_frames;
}

void Totals::merge(const PackedTotals& packed, std::uint64_t packed_frames) {
    merge_bins(*this, packed);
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
