#pragma once

/// @file
/// A frequency mask trigger, which `analyze` tests on every frame. Link with `twiddle::io`.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/traces.hpp"

namespace twiddle {

/// The highest allowed level against frequency, as straight lines between points. Two points at the
/// same frequency make a step. The mask is tested at the centre of each bin between its first point
/// and its last.
struct Mask {
    static constexpr std::size_t max_points = std::size_t{1} << 22;

    /// The frequency of each point, in the unit of the traces. It must never decrease.
    std::vector<double> frequency;
    /// The level of each point, in decibels on the scale of the traces.
    std::vector<double> level;
    std::vector<std::string> warnings{};  ///< The warnings from `read_mask`.
    /// The unit that the mask's file states, such as "dBm/Hz". `analyze` warns if the spectrum has
    /// another.
    std::string unit{};
    /// The resolution bandwidth in hertz that the mask's file states. `analyze` warns if the
    /// spectrum has another.
    std::optional<double> resolution_bandwidth{};

    /// Throws `ArgumentError` unless there are two or more finite points in order of frequency,
    /// with levels within 1000 dB of zero.
    void validate() const;
    /// Returns the mask's level in decibels at each bin of the traces, or infinity outside the
    /// mask.
    [[nodiscard]] std::vector<double> levels_at(const Traces& traces) const;
};

/// Reads a mask from a text table or a .npy array of frequencies and levels. It also reads the max
/// trace of a spectrum that Twiddle saved as CSV, JSON or .npy. Throws a `FileError` that says what
/// is wrong with the file.
Mask read_mask(const std::filesystem::path& path);

/// A run of frames of one channel that exceed the mask.
struct Violation {
    std::size_t channel = 0;
    std::optional<double> center{};  ///< The centre frequency of the spectrum, in hertz.
    std::uint64_t first_sample = 0;  ///< The start of the first frame.
    std::uint64_t samples = 0;       ///< The duration, to the end of the last frame.
    std::uint64_t frames = 0;
    Band band;  ///< The band that covers every bin that exceeded the mask.

    double frequency = 0;  ///< The frequency of the bin that exceeded the mask the most.
    double level = 0;      ///< The level of the bin at `frequency`, in decibels.
    double excess = 0;     ///< How far `level` is above the mask and its margin, in decibels.

    /// The metadata file of the violation's samples, if they were saved.
    std::filesystem::path capture{};
};

/// How to save the samples around each violation as a recording, called a capture. Violations whose
/// samples overlap share one capture. Numbering continues from the captures already in the folder,
/// and no capture is ever replaced or deleted.
struct SaveOptions {
    /// The limit on the bytes that `before` and one frame may take together, if the input is a
    /// stream.
    static constexpr std::size_t max_history = std::size_t{1} << 29;

    std::filesystem::path folder;
    double before = 0.1;  ///< The seconds to save before each violation.
    double after = 0.1;   ///< The seconds to save after each violation.
    /// The limit on the total bytes of the folder's captures. Beyond the limit, or on a full disk,
    /// violations are listed but not saved, and there is a warning.
    std::uint64_t limit = std::uint64_t{1} << 30;
};

/// The options of a mask trigger; see `AnalysisOptions::trigger`.
struct TriggerOptions {
    /// The limit on the violations that are listed.
    static constexpr std::size_t max_violations = 100000;

    Mask mask;
    double margin = 0;  ///< Decibels to add to the mask.
    /// The shortest pause that ends a violation, in seconds, or in samples if there is no sample
    /// rate.
    double min_gap = 0;
    std::optional<SaveOptions> capture{};  ///< If set, the samples of violations are saved.
    /// Called as soon as the first frame of a violation is seen. The violation that it is given
    /// covers only that frame.
    std::function<void(const Violation&)> on_violation{};
    /// Called at once when captures stop or the mask does not suit the spectrum. The analysis
    /// lists the same warnings when it ends.
    std::function<void(const std::string&)> on_warning{};
};

/// The violations that an analysis found.
struct Violations {
    /// The first `TriggerOptions::max_violations`, in order of time.
    std::vector<Violation> listed;
    std::uint64_t count = 0;   ///< The total number, including any that are not listed.
    std::size_t captures = 0;  ///< The number of recordings that were saved.
};

}  // namespace twiddle
