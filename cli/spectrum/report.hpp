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
};

struct SpectrumReport {
    DeviceInfo device;
    SpectrumOptions options;
    std::size_t peaks = 0;
    std::vector<InputReport> inputs;  ///< those that gave a result
    double seconds = 0;
    bool interrupted = false;
};

// In summary.cpp.

std::string summary(const SpectrumReport& report);
/// For example "1024-point hann, 50% overlap".
std::string describe_frames(const SpectrumOptions& options);
/// A frequency of this recording, in hertz or in cycles per sample.
std::string describe_frequency(const RecordingInfo& info, double frequency, int digits);
/// With enough digits to tell one bin from the next.
std::string describe_peak(const RecordingInfo& info, const Traces& traces, const Peak& peak);
std::string level_unit(const SpectrumOptions& options, const RecordingInfo& info);

// In tables.cpp.

std::string to_json(const SpectrumReport& report);
std::string to_csv(const SpectrumReport& report);
std::string to_npy(const SpectrumReport& report);

/// One channel's share of an interval.
struct IntervalReport {
    const SpectrumReport& run;
    const InputReport& input;
    std::uint64_t first_sample;
    const ChannelSpectrum& spectrum;
};
using Trace = std::vector<double> Traces::*;

std::string to_json(const IntervalReport& interval);
std::string to_csv(const IntervalReport& interval, Trace trace);
std::string interval_csv_header(std::size_t bins);

// In picture.cpp.

/// The bytes of a "png" or an "svg".
std::string to_picture(const SpectrumReport& report, const std::string& kind);

}  // namespace twiddle::cli
