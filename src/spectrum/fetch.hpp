#pragma once

#include <cstdint>

#include "spectrum/product_store.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/levels.hpp"

namespace twiddle::detail {

/// Waits for the levels of one channel. The target's device can read its `totals`, which have so
/// many `frames`. The store may be null.
Levels fetch_levels(const SpectrumSetup& setup, const pipeline::Target& target,
                    const PackedTotals& totals, std::uint64_t frames, const ProductStore* store,
                    std::size_t channel);

}  // namespace twiddle::detail
