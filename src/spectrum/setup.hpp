// What follows from a spectrum's options, and the traces from its totals.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pipeline/framing.hpp"
#include "spectrum/totals.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::detail {

struct SpectrumSetup {
    /// Throws ArgumentError for bad options.
    explicit SpectrumSetup(const SpectrumOptions& wanted,
                           const ProductOptions& wanted_products = {}, bool wants_frames = false);

    /// The place of zero frequency among the bins of the traces.
    [[nodiscard]] std::size_t zero_index() const {
        return options.format.is_complex ? size / 2 : 0;
    }
    /// From a power to a level of the traces.
    [[nodiscard]] double unit() const;
    /// From a value of the totals to a level of the traces.
    [[nodiscard]] double gain() const { return unit() * (options.format.is_complex ? 1 : 2); }
    [[nodiscard]] Traces traces(const Totals& totals, std::uint64_t unused_samples) const;
    /// From totals in host memory, of so many frames with the skipped ones among them.
    [[nodiscard]] Traces traces(const PackedTotals& totals, std::uint64_t frames,
                                std::uint64_t unused_samples) const;

    SpectrumOptions options;
    ProductOptions products;
    bool gives_frames;  ///< whether each frame's powers go to the host
    std::size_t size;
    std::size_t hop;
    std::size_t bins;
    std::size_t sample_bytes;
    pipeline::Framing framing;
    std::vector<double> window;  ///< divided by its sum, so that |X|^2 is the power
    double noise_bandwidth = 0;  ///< in bins
};

}  // namespace twiddle::detail
