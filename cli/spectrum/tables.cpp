// The spectra as JSON, CSV and NumPy arrays.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <iterator>
#include <nlohmann/json.hpp>

#include "flags.hpp"
#include "spectrum/report.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::cli {
namespace {

/// Adds when a sample was taken, if the recording says.
void add_datetime(Json& json, const RecordingInfo& info, std::uint64_t sample) {
    if (const std::optional<std::string> datetime = info.datetime(sample)) {
        json["datetime"] = *datetime;
    }
}

/// Four decimals are finer than the arithmetic, and keep the text short.
double rounded(double level) {
    constexpr double steps = 1e4;
    return std::round(level * steps) / steps;
}

std::vector<double> levels(const std::vector<double>& power) {
    std::vector<double> result = decibels(power);
    std::ranges::transform(result, result.begin(), rounded);
    return result;
}

Json input_json(const SpectrumReport& report, const InputReport& input) {
    const RecordingInfo& info = input.info;
    return {{"index", input.index},
            {"name", info.name},
            {"format", info.stored_format},
            {"channels", info.channels},
            {"samples", input.analysis.samples},
            {"first_sample", info.skipped_samples},
            {"clipped", input.analysis.clipped},
            {"dropped", input.analysis.dropped},
            {"overflows", input.analysis.overflows.size()},
            {"lost_seconds", seconds_lost(input.analysis.overflows)},
            {"sample_rate", optional_json(info.sample_rate)},
            {"center", info.captures.front().center.value_or(0)},
            {"origins",
             {{"format", to_string(info.format_origin)},
              {"sample_rate", to_string(info.rate_origin)},
              {"center", to_string(info.center_origin)}}},
            {"frequency_unit", info.sample_rate ? "Hz" : "cycles/sample"},
            {"time_unit", info.sample_rate ? "s" : "samples"},
            {"level_unit", level_unit(report, info)}};
}

Json band_json(const Traces& traces, const Band& band) {
    const Band occupied = occupied_band(traces, band);
    const Band whole = whole_band(traces);
    const auto measured = [&](double value) {
        return band.low < whole.high && band.high > whole.low ? Json(value) : Json();
    };
    return {{"low", band.low},
            {"high", band.high},
            {"power", measured(rounded(decibels(band_power(traces, band))))},
            {"occupied_low", measured(occupied.low)},
            {"occupied_high", measured(occupied.high)},
            {"occupied_bandwidth", measured(occupied.high - occupied.low)}};
}

Json products_json(const SpectrumReport& report, const RecordingInfo& info,
                   const Products& products) {
    const auto times = [&](std::span<const std::uint64_t> samples) {
        std::vector<double> result;
        std::ranges::transform(samples, std::back_inserter(result),
                               std::bind_front(seconds_at, std::cref(info)));
        return result;
    };
    Json json = Json::object();
    if (!products.max_sample.empty()) {
        json["max_time"] = times(products.max_sample);
    }
    if (const Waterfall& waterfall = products.waterfall; waterfall.rows() != 0) {
        json["waterfall"] = {
            {"time", times(std::span{waterfall.first_sample}.first(waterfall.rows()))},
            {"frames", waterfall.frames}};
    }
    if (const Persistence& persistence = products.persistence; persistence.levels != 0) {
        json["persistence"] = {
            {"low", persistence.low}, {"step", persistence.step}, {"levels", persistence.levels}};
        if (report.threshold) {
            json["occupancy"] = occupancy(persistence, *report.threshold);
        }
    }
    return json;
}

Json extent_json(const Band& band) {
    return {{"center", (band.low + band.high) / 2},
            {"bandwidth", band.high - band.low},
            {"low", band.low},
            {"high", band.high}};
}

Json period_json(const RecordingInfo& info, std::uint64_t first_sample, std::uint64_t samples) {
    Json json{{"start", seconds_at(info, first_sample)},
              {"duration", static_cast<double>(samples) / info.sample_rate.value_or(1)},
              {"first_sample", info.skipped_samples + first_sample},
              {"samples", samples}};
    add_datetime(json, info, first_sample);
    return json;
}

void add_detection(Json& json, const RecordingInfo& info, const Detection& detection) {
    Json bursts = Json::array();
    for (const DetectedBurst& burst : detection.bursts) {
        Json& entry = bursts.emplace_back(period_json(info, burst.first_sample, burst.samples));
        entry.update(extent_json(burst.band));
        entry.update({{"power", rounded(burst.power)},
                      {"snr", rounded(burst.snr)},
                      {"emitter", burst.emitter}});
    }
    Json emitters = Json::array();
    for (const Emitter& emitter : detection.emitters) {
        emitters.emplace_back(extent_json(emitter.band))
            .update({{"count", emitter.count},
                     {"duty_cycle", emitter.duty_cycle},
                     {"power", rounded(emitter.power)},
                     {"snr", rounded(emitter.snr)}});
    }
    json["bursts"] = std::move(bursts);
    json["emitters"] = std::move(emitters);
}

Json violations_json(const SpectrumReport& report) {
    Json violations = Json::array();
    for (const InputReport& input : report.inputs) {
        for (const Violation& each : input.analysis.violations.listed) {
            violations.emplace_back(period_json(input.info, each.first_sample, each.samples))
                .update({{"input", input.index},
                         {"channel", each.channel},
                         {"frames", each.frames},
                         {"low", each.band.low},
                         {"high", each.band.high},
                         {"frequency", each.frequency},
                         {"level", rounded(each.level)},
                         {"excess", rounded(each.excess)},
                         {"capture", each.capture.empty() ? Json() : Json(each.capture.string())}});
        }
    }
    return violations;
}

Json spectrum_json(const SpectrumReport& report, const InputReport& input,
                   const RecordingSpectrum& spectrum) {
    const Traces& traces = spectrum.traces;
    Json peaks = Json::array();
    for (const Peak& peak : find_peaks(traces, report.peaks)) {
        peaks.push_back({{"frequency", peak.frequency},
                         {"level", rounded(peak.level)},
                         {"height", rounded(peak.height)},
                         {"bin", peak.bin}});
        if (!spectrum.products.max_sample.empty() && report.peaks.trace == &Traces::max) {
            peaks.back()["time"] = seconds_at(input.info, spectrum.products.max_sample[peak.bin]);
            add_datetime(peaks.back(), input.info, spectrum.products.max_sample[peak.bin]);
        }
    }
    Json bands = Json::array();
    for (const Band& band : report.bands) {
        bands.push_back(band_json(traces, band));
    }
    Json json{{"input", input.index},
              {"channel", spectrum.channel},
              {"center", spectrum.center.value_or(0)},
              {"frames", traces.frames},
              {"skipped_frames", traces.skipped_frames},
              {"unused_samples", traces.unused_samples},
              {"bin_spacing", traces.bin_spacing},
              {"resolution_bandwidth", traces.resolution_bandwidth},
              {"frequency", traces.frequency},
              {"max", levels(traces.max)},
              {"mean", levels(traces.mean)},
              {"min", levels(traces.min)},
              {"peaks", peaks},
              {"noise_floor", rounded(decibels(noise_floor(traces)))},
              {"noise_density", rounded(decibels(noise_density(traces)))},
              {"total", band_json(traces, whole_band(traces))},
              {"bands", bands}};
    json.update(products_json(report, input.info, spectrum.products));
    return json;
}

double start_time(const IntervalReport& interval) {
    return seconds_at(interval.input.info, interval.first_sample);
}

}  // namespace

std::string to_json(const SpectrumReport& report) {
    const SpectrumOptions& options = report.options;
    Json result = json_result(report.device.id);
    result["input"] = input_json(report, report.inputs.front());
    result["settings"] = {
        {"fft", options.fft_size},
        {"window", to_string(options.window)},
        {"overlap", options.overlap},
        {"hop", report.hop()},
        {"taps", options.taps},
        {"detrend", options.detrend},
        {"scale", options.scale == Scale::power ? "power" : "density"},
        {"calibration", optional_json(report.calibration)},
        {"threshold", optional_json(report.threshold)},
        {"span", report.span ? Json{report.span->low, report.span->high} : Json()},
        {"rbw", optional_json(report.rbw)},
        {"decimation", report.zoom.decimation}};
    result["seconds"] = report.seconds;
    result["interrupted"] = report.interrupted;
    result["warnings"] = Json::array();
    for (const InputReport& input : report.inputs) {
        result["inputs"].push_back(input_json(report, input));
        for (const auto* const warnings : {&input.info.warnings, &input.analysis.warnings}) {
            for (const std::string& warning : *warnings) {
                result["warnings"].push_back(with_flags(warning));
            }
        }
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            Json& entry = result["spectra"].emplace_back(spectrum_json(report, input, spectrum));
            if (report.shows_bursts) {
                add_detection(entry, input.info, spectrum.products.detection);
            }
        }
    }
    if (report.trigger) {
        result["violations"] = violations_json(report);
    }
    return to_line(result);
}

std::string to_csv(const SpectrumReport& report) {
    std::string text = "frequency,max,mean,min,channel,input\n";
    for (const InputReport& input : report.inputs) {
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            const Traces& traces = spectrum.traces;
            for (std::size_t bin = 0; bin < traces.max.size(); ++bin) {
                fmt::format_to(std::back_inserter(text), "{},{:.4f},{:.4f},{:.4f},{},{}\n",
                               traces.frequency[bin], decibels(traces.max[bin]),
                               decibels(traces.mean[bin]), decibels(traces.min[bin]),
                               spectrum.channel, input.index);
            }
        }
    }
    return text;
}

std::string to_npy(const SpectrumReport& report) {
    constexpr std::size_t rows = 4;
    const std::size_t bins = report.inputs.front().analysis.spectra.front().traces.max.size();
    std::string data;
    std::size_t spectra = 0;
    for (const InputReport& input : report.inputs) {
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            const Traces& traces = spectrum.traces;
            for (const auto& row : {traces.frequency, decibels(traces.max), decibels(traces.mean),
                                    decibels(traces.min)}) {
                data.append(reinterpret_cast<const char*>(row.data()), bins * sizeof(double));
            }
            ++spectra;
        }
    }
    return npy_header({'f', sizeof(double)},
                      spectra == 1 ? Shape{rows, bins} : Shape{spectra, rows, bins}) +
           data;
}

std::string to_json(const IntervalReport& interval) {
    Json result = json_result(interval.run.device.id);
    result["time"] = start_time(interval);
    add_datetime(result, interval.input.info, interval.first_sample);
    result["first_sample"] = interval.input.info.skipped_samples + interval.first_sample;
    result.update(spectrum_json(interval.run, interval.input, interval.spectrum));
    return to_line(result);
}

std::string interval_csv_header(std::size_t bins) {
    std::string text = "time,input,channel,frames,low,step";
    for (std::size_t bin = 0; bin < bins; ++bin) {
        fmt::format_to(std::back_inserter(text), ",bin{}", bin);
    }
    return text + "\n";
}

std::string to_csv(const IntervalReport& interval, Trace trace) {
    const Traces& traces = interval.spectrum.traces;
    return fmt::format("{},{},{},{},{},{},{:.2f}\n", start_time(interval), interval.input.index,
                       interval.spectrum.channel, traces.frames, traces.frequency.front(),
                       traces.bin_spacing, fmt::join(decibels(traces.*trace), ","));
}

}  // namespace twiddle::cli
