// Finds a packet by its preamble, which has the form of 802.11's at any scale: ten periods of a
// short training sequence, a guard of two periods, and a long training symbol of four periods
// twice.
#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/cpu_backend.hpp"
#include "fft/cpu/complex_fft.hpp"
#include "modem/receiver/loops.hpp"

namespace twiddle::modem {

// In periods of the short training, from a packet's start.
inline constexpr int short_periods = 10;
inline constexpr int long_start_periods = 12;  ///< of the first long symbol
inline constexpr int long_periods = 4;         ///< the length of one
inline constexpr int preamble_periods = 20;

/// A tone that starts at 1. Its frequency is in radians per sample.
void fill_phasors(double frequency, std::span<Sample> phasors);

struct Preamble {
    /// Along the strongest path, from the first sample of the blocks that found it.
    std::int64_t start = 0;
    double frequency_offset = 0;  ///< of the carrier, in radians per sample
    double offset_variance = 0;
    Sample dc;
    bool is_mirrored = false;  ///< whether I and Q are exchanged
    double scale = 1;          ///< gives the samples a power of 1
    double noise = 0;          ///< the power of the noise on that scale
    double fit = 0;            ///< the share of the power that came along the strongest path
    /// The power of the path at each delay. That of the strongest path is in the middle.
    std::vector<float> paths;
    /// The channel's true impulse response from `start` on, for a simulation of the ideal receiver.
    std::span<const Sample> known_response;

    /// How many samples before the end of a prefix of this length the FFT should start, so that
    /// echoes bring in the least of the neighbouring symbols.
    [[nodiscard]] int back_off(std::size_t prefix) const;
};

/// It serves one thread at a time.
class Synchronizer {
public:
    // In periods, from the start of the first block.
    static constexpr int look_back = 6;
    static constexpr int look_ahead = 28;
    static constexpr int latest_start = 4;  ///< of a packet; a later one is left to a later block
    static constexpr std::size_t blocks_ahead = 18;
    /// The search of a stream starts so many periods before it, in zeros, and so finds a packet
    /// whose short training is partly cut off.
    static constexpr int lead = 7;

    /// The long symbol's length is a power of two from 64 up. `max_offset` is the largest carrier
    /// offset to look for, in radians per sample.
    Synchronizer(std::span<const Sample> long_symbol, double max_offset);

    [[nodiscard]] int period() const { return period_; }

    /// Looks for a packet whose short training is under these blocks of one period each. They start
    /// at `samples`, which is sample `index` of the stream.
    std::optional<Preamble> find(std::span<const Autocorrelation, blocks_ahead> blocks,
                                 const Sample* samples, std::int64_t index);

private:
    struct Match {
        int lag = 0;  // of the first long symbol
        double fit = 0;
        double frequency_offset = 0;
        bool is_mirrored = false;
        std::vector<float> paths;
    };

    [[nodiscard]] Sample estimate_dc(const Sample* samples) const;
    void transform(std::vector<Sample>& values);
    /// Replaces `best` if the long training fits better at this frequency offset.
    void match_long_training(const Sample* samples, double frequency_offset, Sample dc,
                             Match& best);
    void match_correlation(double frequency_offset, bool is_mirrored, Match& best) const;
    [[nodiscard]] Preamble refine(const Sample* samples, std::int64_t index, Match match) const;

    int period_;
    double max_offset_;
    double least_fit_ = 0;
    std::vector<float> dc_window_;
    std::unique_ptr<cpu::ComplexFft<float>> fft_;
    detail::HostArray<float> work_;
    std::vector<Sample> references_[2];  // the spectra of the long symbol and of its conjugate
    std::vector<Sample> spectrum_;
    std::vector<Sample> correlation_;
    std::vector<double> energy_;  // of the samples up to each one
};

}  // namespace twiddle::modem
