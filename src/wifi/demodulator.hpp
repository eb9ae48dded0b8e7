#pragma once

#include <array>
#include <optional>

#include "wifi/preamble.hpp"

namespace twiddle::wifi {

/// A Kalman filter for a number that changes at a nearly steady rate, one step a symbol.
struct Tracker {
    /// `wander` is the variance that the number gains in a step, besides that of its rate.
    void advance(double wander);
    void correct(double error, double variance);

    double value = 0;
    double rate = 0;
    double value_variance = 0;
    double covariance = 0;
    double rate_variance = 0;
};

/// One frame's symbols in turn, from samples to bits. Each call takes the frame's first sample.
class Demodulator {
public:
    /// How far before or after its place it may read a symbol, as it follows the sender's clock.
    static constexpr int max_drift = 32;

    /// It estimates the channel from the long training.
    Demodulator(const Sample* frame, const Preamble& preamble);

    std::optional<Header> read_header(const Sample* frame);
    /// Nothing if the first two symbols are turned a quarter, as those of 802.11n and ac are.
    std::optional<std::vector<std::uint8_t>> read_data(const Sample* frame, const Header& header);

    /// In radians per sample.
    [[nodiscard]] double turning() const;
    [[nodiscard]] double snr() const { return snr_; }
    [[nodiscard]] double evm() const;

private:
    using Points = std::array<Sample, fft_size>;  // of the data carriers, and then padding

    [[nodiscard]] Bins transform(const Sample* frame, int first) const;
    /// The next symbol, with the channel, the phase and the clock's drift taken out.
    Points equalize(const Sample* frame);
    /// Gives each soft value its place in `soft`, and learns from the nearest points.
    void soften(const Points& points, std::size_t rate, std::int16_t* soft);

    Preamble preamble_;
    Bins turns_{};    // take the carrier's offset out of one symbol, and scale it
    Bins inverse_{};  // of the channel
    std::array<float, fft_size> gains_{};  // the channel's power by bin, with a mean of 1
    double noise_ = 0;                     // in a carrier, on that scale
    double snr_ = 0;

    int symbol_ = 0;
    int drift_ = 0;  // in whole samples
    Tracker phase_;
    Tracker slope_;  // of the phase, from one carrier to the next
    double misses_ = 0;
    double weights_ = 0;
};

}  // namespace twiddle::wifi
