#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common_options.hpp"
#include "numbers.hpp"
#include "spectrum/report.hpp"

namespace twiddle::cli {
namespace {

std::string from(Origin origin) {
    return origin == Origin::option ? "(given)" : fmt::format("(from the {})", to_string(origin));
}

std::string describe_input(const InputReport& input) {
    const RecordingInfo& info = input.info;
    std::string text = fmt::format("{}\n  format   {} {}\n", printable(info.name),
                                   to_string(info.format), from(info.format_origin));
    text += info.sample_rate
                ? fmt::format("  rate     {} {}\n", with_unit(*info.sample_rate, "S/s", 10),
                              from(info.rate_origin))
                : "  rate     unknown, so frequencies are in cycles per sample; --rate sets it\n";
    const auto tuned = std::ranges::find_if(
        info.captures, [](const Capture& capture) { return capture.center.has_value(); });
    text += tuned != info.captures.end()
                ? fmt::format(
                      "  centre   {} {}{}\n", with_unit(tuned->center.value_or(0), "Hz", 12),
                      from(info.center_origin), info.sample_rate ? "" : ", unused without a rate")
                : "  centre   unknown, taken as 0; --center sets it\n";
    text += fmt::format("  length   {} samples", input.analysis.samples);
    if (info.sample_rate) {
        text +=
            ", " + with_unit(static_cast<double>(input.analysis.samples) / *info.sample_rate, "s");
    }
    return text +
           (info.channels > 1 ? fmt::format(", in each of {} channels\n", info.channels) : "\n");
}

std::string describe_spectrum(const SpectrumReport& report, const InputReport& input,
                              const ChannelSpectrum& spectrum) {
    const Traces& traces = spectrum.traces;
    std::string text;
    if (input.analysis.spectra.size() > 1) {
        text += fmt::format("  channel {}{}\n", spectrum.channel,
                            spectrum.center ? " at " + with_unit(*spectrum.center, "Hz", 12) : "");
    }
    text += fmt::format("  frames   {}, and {} samples left over\n", traces.frames,
                        traces.unused_samples);
    const char* label = "peaks";
    for (const Peak& peak : find_peaks(traces, report.peaks)) {
        text +=
            fmt::format("  {:<8} {:>18}  {:7.2f} {}, mean {:.2f}\n", std::exchange(label, ""),
                        describe_peak(input.info, traces, peak), peak.level,
                        level_unit(report.options, input.info), decibels(traces.mean.at(peak.bin)));
    }
    return text;
}

}  // namespace

std::string describe_frames(const SpectrumOptions& options) {
    return fmt::format("{}-point {}, {:.4g}% overlap", options.fft_size, to_string(options.window),
                       100 * options.overlap);
}

std::string describe_frequency(const RecordingInfo& info, double frequency, int digits) {
    return info.sample_rate ? with_unit(frequency, "Hz", digits)
                            : fmt::format("{:.{}g} cycles/sample", frequency, digits);
}

std::string describe_peak(const RecordingInfo& info, const Traces& traces, const Peak& peak) {
    const double bins = std::max(std::abs(peak.frequency) / traces.bin_spacing, 10.0);
    return describe_frequency(info, peak.frequency, static_cast<int>(std::log10(bins)) + 2);
}

std::string level_unit(const SpectrumOptions& options, const RecordingInfo& info) {
    if (options.scale == Scale::power) {
        return "dBFS";
    }
    return info.sample_rate ? "dBFS/Hz" : "dBFS/(cycle/sample)";
}

std::string summary(const SpectrumReport& report) {
    constexpr std::size_t most_spectra = 16;
    std::string text;
    double samples = 0;
    for (const InputReport& input : report.inputs) {
        const std::vector<ChannelSpectrum>& spectra = input.analysis.spectra;
        const Traces& first = spectra.front().traces;
        text += describe_input(input);
        text += fmt::format("  fft      {}\n  bins     {} apart; resolution bandwidth {}\n",
                            describe_frames(report.options),
                            describe_frequency(input.info, first.bin_spacing, 4),
                            describe_frequency(input.info, first.resolution_bandwidth, 4));
        for (std::size_t index = 0; index < std::min(spectra.size(), most_spectra); ++index) {
            text += describe_spectrum(report, input, spectra[index]);
        }
        if (spectra.size() > most_spectra) {
            text += fmt::format("  and {} more spectra; --json has them all\n",
                                spectra.size() - most_spectra);
        }
        samples += static_cast<double>(input.analysis.samples * input.info.channels);
    }
    return text + fmt::format("Ran on {} in {}, at {}\n", describe(report.device),
                              with_unit(report.seconds, "s", 3),
                              with_unit(samples / report.seconds, "S/s", 3));
}

}  // namespace twiddle::cli
