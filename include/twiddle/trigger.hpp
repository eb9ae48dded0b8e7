// A frequency mask, which `analyze` tests on every frame. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/traces.hpp"

namespace twiddle {

/// The highest level that is allowed, as straight lines between points. Two points at one frequency
/// make a step. It is tested at the middle of each bin from its first point to its last.
struct Mask {
    static constexpr std::size_t max_points = std::size_t{1} << 22;

    std::vector<double> frequency;  ///< in the unit of the traces, and never falling
    std::vector<double> level;      ///< in decibels, on the scale of the traces
    std::vector<std::string> warnings{};
    /// The unit and the resolution bandwidth that the mask's file states, such as "dBm/Hz".
    /// `analyze` warns if they differ from those of the spectrum.
    std::string unit{};
    std::optional<double> resolution_bandwidth{};

    /// Throws ArgumentError unless there are two or more finite points in order, with levels
    /// within 1000 dB of zero.
    void validate() const;
    /// The level at each bin of the traces, or infinity where the mask does not reach.
    [[nodiscard]] std::vector<double> levels_at(const Traces& traces) const;
};

/// Reads a text table or a .npy array of frequencies and levels, or the max trace of a spectrum
/// that Twiddle saved as CSV, JSON or .npy. Throws a FileError that says what is wrong with it.
Mask read_mask(const std::filesystem::path& path);

/// Consecutive frames of one channel that are over the mask.
struct Violation {
    std::size_t channel = 0;
    std::optional<double> center{};  ///< that of its spectrum
    std::uint64_t first_sample = 0;  ///< of the first such frame
    std::uint64_t samples = 0;       ///< to the end of the last
    std::uint64_t frames = 0;
    Band band;  ///< that holds every bin that was over

    // Of the bin that was furthest over.
    double frequency = 0;
    double level = 0;   ///< decibels
    double excess = 0;  ///< decibels over the mask and its margin

    std::filesystem::path capture{};  ///< the metadata file of its samples, if they were saved
};

/// Violations whose samples overlap share a capture. Captures are numbered on from those that are
/// in the folder already, and none is ever replaced or deleted.
struct CaptureOptions {
    /// The most bytes of a stream that `before` and one frame may take.
    static constexpr std::size_t max_history = std::size_t{1} << 29;

    std::filesystem::path folder;
    // The seconds to save around each violation.
    double before = 0.1;
    double after = 0.1;
    /// The most bytes in all the folder's captures. Past it, or on a full disk, violations are
    /// still listed, and there is a warning.
    std::uint64_t limit = std::uint64_t{1} << 30;
};

struct TriggerOptions {
    static constexpr std::size_t max_violations = 100000;

    Mask mask;
    double margin = 0;  ///< decibels to add to the mask
    /// A pause shorter than this, in seconds or without a sample rate in samples, does not end a
    /// violation.
    double min_gap = 0;
    std::optional<CaptureOptions> capture{};
    /// Is told of each violation as soon as its first frame is seen, and so has only that frame.
    std::function<void(const Violation&)> on_violation{};
    /// Is told at once when captures stop or the mask does not suit the spectrum. The analysis
    /// lists the same warnings when it ends.
    std::function<void(const std::string&)> on_warning{};
};

struct Violations {
    std::vector<Violation> listed;  ///< the first `max_violations`, in order of time
    std::uint64_t count = 0;
    std::size_t captures = 0;  ///< the recordings that were saved
};

}  // namespace twiddle
