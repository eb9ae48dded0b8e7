// The peer of the GPU's spectrum is the chain that one writes around cuFFT: a convert kernel, the
// FFT, and a reduce kernel, each with wide accesses.
#pragma once

#include <vector>

#include "gpu_support.hpp"
#include "spectrum_grid.hpp"

namespace twiddle::bench {

class SpectrumChain {
public:
    /// Under TraceSet::max its frames do not overlap. It takes as many as fit in about so many
    /// `samples`, which are those of all the channels.
    SpectrumChain(const Card& card, const GridCell& cell, TraceSet traces, std::size_t samples);

    /// Of the same spectrum from Twiddle.
    [[nodiscard]] SpectrumOptions options() const;
    /// In each channel.
    [[nodiscard]] std::size_t frames() const { return frames_; }
    [[nodiscard]] const Buffer<std::byte>& input() const { return input_; }

    /// Queues the convert kernel and the FFT, which leave the bins by channel and then by frame.
    const float4* transform() const;
    /// Queues those and the reduce kernel.
    const float4* run() const;
    /// Throws unless Twiddle's traces of the last channel agree with those of one run.
    void require_same(const Traces& ours) const;

private:
    [[nodiscard]] std::vector<float> fetch(std::size_t trace) const;

    const Card& card_;
    GridCell cell_;
    TraceSet set_;
    std::size_t hop_;
    std::size_t side_by_side_;  // the short frames that the reduce kernel takes as one row
    std::size_t frames_;
    Buffer<std::byte> input_;
    Buffer<float> window_;
    Buffer<float> samples_;  // of real frames; complex ones are transformed in place
    Buffer<float2> bins_;
    Buffer<float> traces_;  // the max, the mean and the min, each by channel
    CufftPlan plan_;
};

/// Times Twiddle's spectrum and the chain.
Result race_chain(const Card& card, const GridCell& cell, TraceSet traces, std::size_t samples,
                  int rounds = 25);

}  // namespace twiddle::bench
