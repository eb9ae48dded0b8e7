// The reductions of |X|^2 over frames for each bin, in the FFT's own order of bins. A real signal's
// are half of its one-sided spectrum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::detail {

/// The totals as a pipeline keeps them: in one block of memory, so that one copy fetches them.
/// Each array has those of all the channels, one after another.
struct PackedTotals {
    static std::size_t bytes(std::size_t bins, std::size_t channels = 1) {
        return (bins * 16 + 8) * channels;
    }

    PackedTotals(std::byte* memory, std::size_t bins, std::size_t channels = 1,
                 std::size_t channel = 0)
        : sum(reinterpret_cast<double*>(memory) + channel * bins),
          skipped_frames(reinterpret_cast<stages::Count*>(memory) + channels * bins + channel),
          max(reinterpret_cast<float*>(memory + channels * (bins + 1) * 8) + channel * bins),
          min(max + channels * bins) {}

    /// Arrays that lie anywhere.
    PackedTotals(double* sums, stages::Count* skipped, float* maxima, float* minima)
        : sum(sums), skipped_frames(skipped), max(maxima), min(minima) {}

    double* sum;
    stages::Count* skipped_frames;
    float* max;
    float* min;  ///< a NaN until a frame has come
};

struct Totals {
    explicit Totals(std::size_t bins);

    // These add other frames.
    void merge(const Totals& other);
    /// From packed totals in host memory.
    void merge(const PackedTotals& packed, std::uint64_t packed_frames);

    /// For reading alone.
    [[nodiscard]] PackedTotals view() const {
        auto& self = const_cast<Totals&>(*this);
        return {self.sum.data(), &self.skipped_frames, self.max.data(), self.min.data()};
    }
    /// To host memory.
    void copy_to(const PackedTotals& packed) const;

    std::vector<float> max;
    std::vector<float> min;
    std::vector<double> sum;
    std::uint64_t frames = 0;  ///< the skipped ones among them
    stages::Count skipped_frames = 0;
};

}  // namespace twiddle::detail
