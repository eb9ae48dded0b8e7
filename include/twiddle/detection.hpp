// Finds bursts in a spectrum's frames as they go by, and groups them into emitters.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "twiddle/traces.hpp"

namespace twiddle {

struct DetectionOptions {
    static constexpr std::size_t max_bursts = std::size_t{1} << 20;

    /// A pause shorter than this, in seconds or without a sample rate in samples, does not end a
    /// burst. By default it is 10 ms, but from one to four times the length of the FFT.
    std::optional<double> min_gap{};
    /// Gaussian noise gives fewer false bursts than this for each bin of each frame. It is from
    /// 1e-30 to 0.01.
    double false_alarm_rate = 1e-9;

    /// Throws ArgumentError if a detector cannot be made with these options.
    void validate() const;
};

/// Levels are in decibels, and frequencies in the unit of the traces.
struct DetectedBurst {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;
    Band band;                ///< holds 99% of its power
    double power = 0;         ///< the mean over its duration, in its whole band, less the noise
    double snr = 0;           ///< that power over the noise in its band
    std::size_t emitter = 0;  ///< its place among the emitters
};

/// Bursts of about the same centre and bandwidth.
struct Emitter {
    Band band;              ///< from the mean centre and bandwidth of its bursts
    std::size_t count = 0;  ///< of its bursts, including those that are left out
    double duty_cycle = 0;  ///< the share of the observed time for which it was on
    double power = 0;       ///< while it was on
    double snr = 0;
};

struct Detection {
    std::vector<DetectedBurst> bursts;  ///< in order of their starts
    std::vector<Emitter> emitters;      ///< from the lowest frequency to the highest
    std::size_t left_out = 0;           ///< bursts past `max_bursts`
};

/// It holds at most 320 frames, and its result does not depend on how they are cut into blocks.
/// It serves one thread at a time. docs/bursts.md has the method and its limits.
class BurstDetector {
public:
    /// `layout` gives the bins and the settings of the frames. Its levels are not used. Throws
    /// ArgumentError if it has no bins, or if the options are not valid.
    BurstDetector(const Traces& layout, const DetectionOptions& options);
    BurstDetector(const BurstDetector&) = delete;
    BurstDetector& operator=(const BurstDetector&) = delete;
    BurstDetector(BurstDetector&& other) noexcept;
    BurstDetector& operator=(BurstDetector&& other) noexcept;
    ~BurstDetector();

    /// Takes frames in order of time. There may be gaps between one block and the next, and a frame
    /// that is not finite is a gap too. Throws ArgumentError unless the bins are the layout's.
    void push(const FrameBlock& block);
    /// What it would find if the frames ended here. It changes nothing.
    [[nodiscard]] Detection result() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
