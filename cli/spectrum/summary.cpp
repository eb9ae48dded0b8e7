#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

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
                                   info.stored_format, from(info.format_origin));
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

std::string density_unit(const SpectrumReport& report, const RecordingInfo& info) {
    return power_unit(report) + (info.sample_rate ? "/Hz" : "/(cycle/sample)");
}

std::string describe_measures(const SpectrumReport& report, const RecordingInfo& info,
                              const RecordingSpectrum& spectrum) {
    const Traces& traces = spectrum.traces;
    std::string text = fmt::format("  noise    {:.2f} {}\n", decibels(noise_density(traces)),
                                   density_unit(report, info));
    const auto at = [&](double frequency) {
        return describe_peak(info, traces, {.frequency = frequency});
    };
    const auto measure = [&](const Band& band) {
        const Band occupied = occupied_band(traces, band);
        return fmt::format("{:.2f} {}, 99% of it in {} from {}\n",
                           decibels(band_power(traces, band)), power_unit(report),
                           describe_frequency(info, occupied.high - occupied.low, 4),
                           at(occupied.low));
    };
    const Band whole = whole_band(traces);
    text += "  power    " + measure(whole);
    for (const Band& band : report.bands) {
        text +=
            fmt::format("  band     {} to {}: {}", at(band.low), at(band.high),
                        band.low < whole.high && band.high > whole.low ? measure(band)
                                                                       : "outside this spectrum\n");
    }
    if (report.threshold) {
        const std::vector<double> shares =
            occupancy(spectrum.products.persistence, *report.threshold);
        const auto busiest = std::ranges::max_element(shares);
        text += fmt::format(
            "  occupied {:.3g}% on average, at a threshold of {:g} {}; highest {:.3g}%, at {}\n",
            100 * std::reduce(shares.begin(), shares.end()) / static_cast<double>(shares.size()),
            *report.threshold, level_unit(report, info), 100 * *busiest,
            at(traces.frequency.begin()[busiest - shares.begin()]));
    }
    return text;
}

std::string describe_time(const RecordingInfo& info, std::uint64_t sample) {
    const double time = seconds_at(info, sample);
    return info.sample_rate ? fmt::format("{:.7g} s", time) : fmt::format("sample {:.0f}", time);
}

std::string describe_duration(const RecordingInfo& info, std::uint64_t samples) {
    return info.sample_rate ? with_unit(static_cast<double>(samples) / *info.sample_rate, "s", 3)
                            : fmt::format("{} samples", samples);
}

constexpr std::size_t most_lines = 20;

/// A line for each of the first few, and a count of the rest.
template <class T, class Describe>
std::string first_lines(const std::vector<T>& all, const Describe& describe) {
    std::string text;
    for (const T& each : std::span{all}.first(std::min(all.size(), most_lines))) {
        text += fmt::format("    {}\n", describe(each));
    }
    return all.size() <= most_lines ? text
                                    : fmt::format("{}    and {} more; --json has them all\n", text,
                                                  all.size() - most_lines);
}

std::string describe_detection(const SpectrumReport& report, const RecordingInfo& info,
                               const RecordingSpectrum& spectrum) {
    const Detection& detection = spectrum.products.detection;
    const auto describe = [&](const auto& each) {
        const Band& band = each.band;
        return fmt::format(
            "{:>14}, {:>9} wide, {:6.1f} {}, SNR {:4.1f} dB",
            describe_peak(info, spectrum.traces, {.frequency = (band.low + band.high) / 2}),
            describe_frequency(info, band.high - band.low, 3), each.power, power_unit(report),
            each.snr);
    };
    // The busiest are the ones to show, if there are too many.
    std::vector<Emitter> emitters = detection.emitters;
    if (emitters.size() > most_lines) {
        std::ranges::stable_sort(emitters, std::greater{}, &Emitter::duty_cycle);
    }
    return fmt::format("  emitters {}\n", emitters.size()) +
           first_lines(emitters,
                       [&](const Emitter& each) {
                           return fmt::format("{}, {} burst(s), on {:.3g}% of the time",
                                              describe(each), each.count, 100 * each.duty_cycle);
                       }) +
           fmt::format("  bursts   {}\n", detection.bursts.size() + detection.left_out) +
           first_lines(detection.bursts, [&](const DetectedBurst& each) {
               return fmt::format("{}, at {} for {}", describe(each),
                                  describe_time(info, each.first_sample),
                                  describe_duration(info, each.samples));
           });
}

std::string describe_violations(const SpectrumReport& report, const InputReport& input) {
    const Violations& violations = input.analysis.violations;
    if (violations.count == 0) {
        return input.is_cut_short ? "  mask     no violation so far, but the input was cut short\n"
                                  : "  mask     passed in every frame\n";
    }
    return fmt::format("  mask     {} violation(s){}\n", violations.count,
                       violations.captures != 0
                           ? fmt::format(", saved in {} capture(s)", violations.captures)
                           : "") +
           first_lines(violations.listed, [&](const Violation& each) {
               return fmt::format(
                   "{}, for {}{}", describe_violation(report, input.info, each),
                   describe_duration(input.info, each.samples),
                   each.capture.empty() ? "" : ", in " + printable(each.capture.string()));
           });
}

std::string describe_spectrum(const SpectrumReport& report, const InputReport& input,
                              const RecordingSpectrum& spectrum) {
    const Traces& traces = spectrum.traces;
    std::string text;
    if (input.analysis.spectra.size() > 1) {
        text += fmt::format("  channel {}{}\n", spectrum.channel,
                            spectrum.center ? " at " + with_unit(*spectrum.center, "Hz", 12) : "");
    }
    text += fmt::format("  frames   {}, and {} samples left over\n", traces.frames,
                        traces.unused_samples);
    text += describe_measures(report, input.info, spectrum);
    const char* label = "peaks";
    const std::vector<std::uint64_t>& times = spectrum.products.max_sample;
    const bool has_times = !times.empty() && report.peaks.trace == &Traces::max;
    for (const Peak& peak : find_peaks(traces, report.peaks)) {
        text += fmt::format("  {:<8} {:>18}  {:7.2f} {}, {:4.1f} dB over the noise{}\n",
                            std::exchange(label, ""), describe_peak(input.info, traces, peak),
                            peak.level, level_unit(report, input.info), peak.height,
                            has_times ? ", at " + describe_time(input.info, times[peak.bin]) : "");
    }
    return text + (report.shows_bursts ? describe_detection(report, input.info, spectrum) : "");
}

}  // namespace

std::string describe_frames(const SpectrumOptions& options) {
    return fmt::format("{}-point {}{}, {:.4g}% overlap{}", options.fft_size,
                       to_string(options.window),
                       options.taps > 1 ? fmt::format(" with {} taps", options.taps) : "",
                       100 * options.overlap, options.detrend ? ", detrended" : "");
}

std::string describe_frequency(const RecordingInfo& info, double frequency, int digits) {
    return info.sample_rate ? with_unit(frequency, "Hz", digits)
                            : fmt::format("{:.{}g} cycles/sample", frequency, digits);
}

std::string describe_peak(const RecordingInfo& info, const Traces& traces, const Peak& peak) {
    const double bins = std::max(std::abs(peak.frequency) / traces.bin_spacing, 10.0);
    return describe_frequency(info, peak.frequency, static_cast<int>(std::log10(bins)) + 2);
}

std::string describe_violation(const SpectrumReport& report, const RecordingInfo& info,
                               const Violation& violation) {
    return fmt::format("at {}{}: {:.1f} {} at {}, {:.1f} dB over",
                       describe_time(info, violation.first_sample),
                       info.channels > 1 ? fmt::format(" in channel {}", violation.channel) : "",
                       violation.level, level_unit(report, info),
                       describe_frequency(info, violation.frequency, 9), violation.excess);
}

std::string power_unit(const SpectrumReport& report) {
    return report.calibration ? "dBm" : "dBFS";
}

std::string level_unit(const SpectrumReport& report, const RecordingInfo& info) {
    return report.options.scale == Scale::power ? power_unit(report) : density_unit(report, info);
}

double seconds_at(const RecordingInfo& info, std::uint64_t sample) {
    return static_cast<double>(info.skipped_samples + sample) / info.sample_rate.value_or(1);
}

std::string summary(const SpectrumReport& report) {
    constexpr std::size_t most_spectra = 16;
    std::string text;
    double samples = 0;
    for (const InputReport& input : report.inputs) {
        const std::vector<RecordingSpectrum>& spectra = input.analysis.spectra;
        const Traces& first = spectra.front().traces;
        text += describe_input(input);
        if (report.span) {
            text += fmt::format("  span     {} to {}, decimated by {}\n",
                                with_unit(report.span->low, "Hz", 12),
                                with_unit(report.span->high, "Hz", 12), first.decimation);
        }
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
        text += report.trigger ? describe_violations(report, input) : "";
        samples += static_cast<double>(input.analysis.samples * input.info.channels);
    }
    return text + fmt::format("Ran on {} in {}, at {}\n", describe(report.device),
                              with_unit(report.seconds, "s", 3),
                              with_unit(samples / report.seconds, "S/s", 3));
}

}  // namespace twiddle::cli
