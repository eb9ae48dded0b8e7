// The results of `twiddle spectrum`, and the forms in which they are written.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "console.hpp"
#include "twiddle/analysis.hpp"

namespace twiddle::cli {

struct InputReport {
    std::size_t index = 0;  ///< its place on the command line
    RecordingInfo info;
    Analysis analysis;
    bool is_cut_short = false;  ///< a file was not read to its end, or a radio was lost
};

using Trace = TraceMember;

struct SpectrumReport {
    DeviceInfo device;
    SpectrumOptions options;
    PeakOptions peaks;
    std::vector<Band> bands;
    std::optional<double> threshold;
    std::optional<double> calibration;
    std::optional<Band> span;
    std::optional<double> rbw;
    Zoom zoom;  ///< of the first input; with a span or a bandwidth, all have its sample rate
    bool shows_bursts = false;
    DetectionOptions detection;  ///< Its least gap is also the trigger's.
    std::optional<TriggerOptions> trigger;
    Trace trace = nullptr;            ///< where the user has chosen one
    std::vector<InputReport> inputs;  ///< those that gave a result
    double seconds = 0;
    bool interrupted = false;

    /// The input's samples from one frame to the next.
    [[nodiscard]] std::size_t hop() const { return options.hop() * zoom.decimation; }
    [[nodiscard]] const std::vector<double>& levels_of(const Waterfall& waterfall) const {
        return trace == &Traces::mean ? waterfall.mean : waterfall.max;
    }
};

// In summary.cpp.

std::string summary(const SpectrumReport& report);
/// For example "1024-point hann, 50% overlap".
std::string describe_frames(const SpectrumOptions& options);
/// A frequency of this recording, in hertz or in cycles per sample.
std::string describe_frequency(const RecordingInfo& info, double frequency, int digits);
/// With enough digits to tell one bin from the next.
std::string describe_peak(const RecordingInfo& info, const Traces& traces, const Peak& peak);
/// For example "at 1.5 s: -40.2 dBFS at 433.92 MHz, 9.8 dB over".
std::string describe_violation(const SpectrumReport& report, const RecordingInfo& info,
                               const Violation& violation);
std::string power_unit(const SpectrumReport& report);
std::string level_unit(const SpectrumReport& report, const RecordingInfo& info);
/// From the start of the file. Without a sample rate it is in samples.
double seconds_at(const RecordingInfo& info, std::uint64_t sample);

// In tables.cpp.

std::string to_json(const SpectrumReport& report);
std::string to_csv(const SpectrumReport& report);
std::string to_npy(const SpectrumReport& report);

/// One channel's share of an interval.
struct IntervalReport {
    const SpectrumReport& run;
    const InputReport& input;
    std::uint64_t first_sample;
    const RecordingSpectrum& spectrum;
};

std::string to_json(const IntervalReport& interval);
std::string to_csv(const IntervalReport& interval, Trace trace);
std::string interval_csv_header(std::size_t bins);

// In picture.cpp.

enum class PictureContent : std::uint8_t { traces, persistence };

/// The bytes of a "png" or an "svg". The traces have any waterfall under them.
std::string to_picture(const SpectrumReport& report, const std::string& kind,
                       PictureContent content);

// In product_files.cpp.

std::string waterfall_to_npy(const SpectrumReport& report);
std::string persistence_to_npy(const SpectrumReport& report);
std::string to_survey(const SpectrumReport& report);
std::string bursts_to_csv(const SpectrumReport& report);
std::string to_annotations(const SpectrumReport& report);

}  // namespace twiddle::cli
