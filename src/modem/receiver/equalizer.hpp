#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "modem/code/convolutional.hpp"
#include "modem/receiver/kalman_filter.hpp"
#include "modem/receiver/symbol_transform.hpp"
#include "modem/receiver/synchronizer.hpp"

namespace twiddle::modem {

/// The carriers of some symbols, with the phase and the clock's drift taken out.
struct Symbols {
    std::size_t count = 0;
    std::vector<float>
        values;  ///< for each symbol, a padded row of real parts and one of imaginary
};

/// Learns the channel of one packet, and each carrier's noise, while it follows the carrier's phase
/// and the sample clock. It learns from the known points, and from its decisions on the others.
/// Times are in samples from the packet's start.
class Equalizer {
public:
    /// `clock_offset` is a first guess at the samples by which each sample comes later.
    Equalizer(const UsedCarriers& carriers, const Preamble& preamble, double clock_offset);

    /// No symbols yet, in memory that will hold so many.
    [[nodiscard]] Symbols room_for(std::size_t symbols) const {
        return {0, std::vector<float>(2 * symbols * carriers_->numbers.size())};
    }
    /// Takes the first training symbol.
    void start(const Sample* received, std::int64_t time, std::span<const Sample> known);
    /// Replaces the gains with the true ones, for the FFT of a window that is `back_off` early.
    void assume(const Preamble& preamble, int back_off);
    /// Takes a symbol whose window was moved `shift` samples later, and appends it to `symbols`.
    /// `known` has the points of its last carriers. Without an alphabet it trusts no decision.
    void track(const Sample* received, std::int64_t time, std::int64_t shift,
               std::span<const Sample> known, const Alphabet* alphabet, Symbols& symbols);
    /// Averages each gain with its neighbours, as far as that is likely to bring it nearer the
    /// truth.
    void smooth();

    /// Soft values for the Viterbi decoder, each weighted by its carrier's gain and noise.
    [[nodiscard]] std::vector<std::int16_t> soft_bits(const Symbols& symbols,
                                                      const Alphabet& alphabet,
                                                      const Interleaver& interleaver) const;
    /// The data carriers of one symbol, divided by their gains.
    [[nodiscard]] std::vector<Sample> points(const Symbols& symbols, std::size_t symbol) const;
    /// The ratio of a carrier's power to that of its noise.
    [[nodiscard]] float carrier_snr(std::size_t carrier) const;

    /// By how many samples a symbol at this time will be late.
    [[nodiscard]] double delay_at(std::int64_t time) const;
    [[nodiscard]] double clock_offset() const;
    /// What the preamble's estimate missed, in radians per sample.
    [[nodiscard]] double frequency_error() const;
    /// Over the whole sampled band, from the known points so far.
    [[nodiscard]] double snr() const;
    /// The RMS distance from the decided points, weighted by the channel's power.
    [[nodiscard]] double evm() const;

private:
    [[nodiscard]] CarrierArrays<float> arrays();
    [[nodiscard]] CarrierArrays<const float> arrays() const;
    /// Sets the known points, and returns the phase that they suggest.
    double follow_pilots(Parts<float> values, std::span<const Sample> known);
    /// Corrects both filters, and returns what is left to take out of the symbol.
    PhaseRamp correct(const RampSums& sums, double turned);
    void measure_noise(std::size_t known);

    const UsedCarriers* carriers_;
    ReceiverLoops loops_ = receiver_loops();
    std::vector<float> state_;  // the rows of CarrierArrays

    std::int64_t first_time_ = 0;
    std::int64_t time_ = 0;
    // Their unit of time is the FFT's length.
    KalmanFilter phase_;       // in radians
    KalmanFilter delay_;       // in samples
    double phase_jitter_ = 0;  // the variance that the phase gains in a symbol, beyond the usual
    int symbols_ = 0;

    struct Mean {
        double sum = 0;
        double count = 0;
        [[nodiscard]] double value() const { return sum / count; }
    };
    Mean noise_;        // in a carrier with no interference of its own
    Mean known_error_;  // at every known point
    Mean data_error_;   // over the channel's power
};

}  // namespace twiddle::modem
