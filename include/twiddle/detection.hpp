#pragma once

/// @file
/// Detects bursts in a stream of spectrum frames, and groups the bursts into emitters.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "twiddle/traces.hpp"

namespace twiddle {

/// The options of burst detection.
struct DetectionOptions {
    /// The limit on the bursts that are listed.
    static constexpr std::size_t max_bursts = std::size_t{1} << 20;

    /// The shortest pause that ends a burst, in seconds, or in samples if there is no sample rate.
    /// The default is 10 ms, clamped to between one and four FFT lengths.
    std::optional<double> min_gap{};
    /// The limit on the false bursts that Gaussian noise gives, per bin per frame. It must be from
    /// 1e-30 to 0.01.
    double false_alarm_rate = 1e-9;

    /// Throws `ArgumentError` if a `BurstDetector` cannot be made with these options.
    void validate() const;
};

/// A burst that a `BurstDetector` found. Frequencies are in the unit of the traces.
struct DetectedBurst {
    std::uint64_t first_sample = 0;
    std::uint64_t samples = 0;  ///< The duration, in samples.
    Band band;                  ///< The band that holds 99% of the burst's power.
    /// The mean power over the burst's duration and its whole band, less the noise, in decibels.
    double power = 0;
    double snr = 0;           ///< `power` over the noise in the burst's band, in decibels.
    std::size_t emitter = 0;  ///< An index into `Detection::emitters`.
};

/// A group of bursts with about the same centre frequency and bandwidth.
struct Emitter {
    Band band;              ///< The band with the mean centre and mean bandwidth of the bursts.
    std::size_t count = 0;  ///< The number of bursts, including any that are not listed.
    double duty_cycle = 0;  ///< The fraction of the observed time for which it was on.
    double power = 0;       ///< The power while it was on, in decibels.
    double snr = 0;         ///< The signal-to-noise ratio, in decibels.
};

/// The bursts and the emitters that a `BurstDetector` found.
struct Detection {
    std::vector<DetectedBurst> bursts;  ///< In order of their starts.
    std::vector<Emitter> emitters;      ///< From the lowest frequency to the highest.
    /// The number of bursts beyond `DetectionOptions::max_bursts`, which are not listed.
    std::size_t left_out = 0;
};

/// Finds bursts in the frames of a spectrum as they arrive. `Spectrum` and `analyze` run one for
/// you if `ProductOptions::bursts` is set. docs/bursts.md describes the method and its limits.
///
/// The detector holds at most 320 frames, and its result does not depend on how the frames are
/// divided into blocks. Only one thread may use it at a time.
class BurstDetector {
public:
    /// Prepares for frames that have the bins and the settings of `layout`, whose levels are not
    /// used. Throws `ArgumentError` if `layout` has no bins, or for an invalid option.
    BurstDetector(const Traces& layout, const DetectionOptions& options);
    BurstDetector(const BurstDetector&) = delete;
    BurstDetector& operator=(const BurstDetector&) = delete;
    BurstDetector(BurstDetector&& other) noexcept;
    BurstDetector& operator=(BurstDetector&& other) noexcept;
    ~BurstDetector();

    /// Adds a block of frames. Blocks must come in order of time, and may have gaps between them. A
    /// frame that is not finite counts as a gap. Throws `ArgumentError` unless the block has as
    /// many bins as the layout.
    void push(const FrameBlock& block);
    /// Returns what would be found if the frames ended here. More frames may be pushed afterwards.
    [[nodiscard]] Detection result() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
