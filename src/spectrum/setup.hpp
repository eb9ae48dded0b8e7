// What both devices work out from the options, and the traces from their sums.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twiddle/spectrum.hpp"

namespace twiddle::detail {

/// Per-bin reductions of |X|^2 over frames, in the FFT's own order of bins.
struct Totals {
    explicit Totals(std::size_t bins);

    /// As bytes they are the sums, the count of skipped frames, the maxima and the minima.
    static std::size_t packed_bytes(std::size_t bins) { return bins * 16 + 8; }
    static Totals unpack(const std::byte* packed, std::size_t bins, std::uint64_t frames);
    void pack(std::byte* packed) const;

    /// Adds other frames.
    void merge(const Totals& other);

    std::vector<float> max;
    std::vector<float> min;
    std::vector<double> sum;
    std::uint64_t frames = 0;  ///< the skipped ones among them
    std::uint64_t skipped_frames = 0;
};

struct SpectrumSetup {
    /// Throws ArgumentError for bad options.
    explicit SpectrumSetup(const SpectrumOptions& wanted,
                           const ProductOptions& wanted_products = {});

    /// Throws ArgumentError unless an array of this kind holds samples of the format.
    void check_kind(const ElementKind& kind) const;
    /// The window, divided by its sum so that |X|^2 is the power, and by a type's full scale.
    [[nodiscard]] std::vector<float> scaled_window(Component component) const;
    /// The frames that start at the first sample and end within `samples`.
    [[nodiscard]] std::uint64_t frames_in(std::uint64_t samples) const;
    /// The samples that this many frames cover.
    [[nodiscard]] std::uint64_t span_of(std::uint64_t frames) const;
    /// From a power to a level of the traces.
    [[nodiscard]] double unit() const;
    [[nodiscard]] Traces traces(const Totals& totals, std::uint64_t unused_samples) const;

    SpectrumOptions options;
    ProductOptions products;
    std::size_t size;
    std::size_t hop;
    std::size_t bins;
    std::size_t sample_bytes;
    bool all_traces;
    std::vector<double> window;
    double noise_bandwidth = 0;  ///< in bins
};

}  // namespace twiddle::detail
