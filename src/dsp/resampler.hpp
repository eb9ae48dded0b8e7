// A polyphase resampler that works in time, for the ratios that a transform cannot make.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "dsp/rate_step.hpp"

namespace twiddle::detail {

/// There are `up` outputs for each `down` samples, and the first lies `first` / up samples into the
/// input. Both terms are at most 2^40.
struct Ratio {
    std::uint64_t up = 1;
    std::uint64_t down = 1;
    std::uint64_t first = 0;

    /// The outputs that lie before this sample.
    [[nodiscard]] std::uint64_t outputs_before(std::uint64_t sample) const;
};

/// The fraction nearest to a ratio of rates, from its continued fraction. It is exact for rates
/// that are whole numbers under 2^40.
Ratio nearest_ratio(double input_rate, double output_rate);

/// An output is the sum of the samples, each weighted by the filter at its distance before that
/// output.
class Resampler final : public RateStep {
public:
    /// The filter has so many `phases`, or taps for each sample. If that is not the ratio's `up`,
    /// it is interpolated between its taps. The format is one of floats or doubles.
    Resampler(const pipeline::Target& target, const Format& format, const Ratio& ratio,
              std::span<const double> taps, std::size_t phases);

    [[nodiscard]] std::uint64_t outputs_of(std::uint64_t frames) const override {
        return ratio_.outputs_before(frames);
    }
    void run(const pipeline::StoredPiece& piece, std::uint64_t first, std::uint64_t last,
             std::byte* output) override {
        run_rows(piece, 1, first, last, output);
    }
    /// The same for packed rows, of which the piece is the first.
    void run_rows(const pipeline::StoredPiece& piece, std::size_t rows, std::uint64_t first,
                  std::uint64_t last, std::byte* output);

private:
    template <class Real, int Parts>
    void run_as(const pipeline::StoredPiece& piece, std::size_t rows, std::uint64_t first,
                std::uint64_t last, std::byte* output);

    pipeline::Target target_;
    Format format_;
    Ratio ratio_;
    std::size_t phases_;
    Memory weights_;
};

}  // namespace twiddle::detail
