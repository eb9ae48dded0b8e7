#pragma once

#include <cstdint>

#include "core/scratch.hpp"
#include "spectrum/product_store.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/levels.hpp"

namespace twiddle::detail {

/// Waits for the levels of one channel. The target's device can read its `totals`, which have so
/// many `frames`. The store may be null. A GPU writes the levels to `on_card` first.
Levels fetch_levels(const SpectrumSetup& setup, const pipeline::Target& target,
                    const PackedTotals& totals, std::uint64_t frames, const ProductStore* store,
                    std::size_t channel, Scratch& on_card);

}  // namespace twiddle::detail
