// The options that describe a waveform.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "twiddle/constellation.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle::cli {

class WaveformOptions {
public:
    void declare(Command& command);
    /// Leaves out the labels, which a packet's header states.
    void declare_layout(Command& command);

    [[nodiscard]] bool is_given() const {
        return preset_ || fft_ || prefix_ || !nulls_.empty() || !pilots_.empty();
    }
    /// Throws UsageError if it is impossible.
    [[nodiscard]] OfdmLayout layout() const;
    [[nodiscard]] Constellation constellation(Modulation modulation) const;
    /// The rate that a preset stands for.
    [[nodiscard]] std::optional<double> sample_rate() const;

private:
    /// Its numbers: the spacing, and the resource blocks or zero.
    [[nodiscard]] std::optional<std::pair<unsigned, std::size_t>> nr() const;
    [[nodiscard]] OfdmLayout preset() const;

    std::optional<std::string> preset_;
    std::optional<std::size_t> fft_;
    std::optional<std::size_t> prefix_;
    std::vector<int> nulls_;
    std::vector<int> pilots_;
    std::optional<Labels> labels_;
};

void declare_modulation(Command& command, Modulation& modulation);

/// For example "64-point OFDM with 48 data carriers and 4 pilots".
std::string describe(const OfdmLayout& layout);
/// For example "qpsk on 64-point OFDM with 64 data carriers".
std::string describe(const OfdmTransmission& sent);

/// Of an OFDM job on one CPU thread.
inline constexpr double modem_samples_per_second = 3e8;

}  // namespace twiddle::cli
