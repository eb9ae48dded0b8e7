#include "spectrum/products.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "numbers.hpp"
#include "outputs.hpp"

namespace twiddle::cli {
namespace {

bool has_kind(const std::vector<std::string>& paths, std::string_view kind) {
    return std::ranges::count(paths, kind, [](const std::string& path) { return kind_of(path); }) !=
           0;
}

PersistenceOptions parse_levels(const std::string& text) {
    const std::vector<double> edges = parse_series(text, PersistenceOptions::max_levels + 1);
    if (text.find(',') != std::string::npos || edges.size() < 3 || edges[1] - edges[0] < 0.01) {
        throw UsageError(
            "it must be LOW:HIGH or LOW:STEP:HIGH, with two or more steps of at least 0.01 dB");
    }
    return {edges.size() - 1, edges[1] - edges[0], edges[0]};
}

Band parse_band(const std::string& text) {
    const auto [low, high] = parse_range(text);
    return {low, high};
}

std::size_t count_spectra(const RecordingInfo& info) {
    std::set<std::optional<double>> centers;
    for (const Capture& capture : info.captures) {
        centers.insert(capture.center);
    }
    return centers.size() * info.channels;
}

}  // namespace

Trace parse_trace(const std::string& text) {
    return one_of<Trace>({{"max", &Traces::max}, {"mean", &Traces::mean}, {"min", &Traces::min}})(
        text);
}

void ProductChoices::declare(Command& command, SpectrumReport& report) {
    command.section("FFT");
    command.option({"--span", "LOW:HIGH", "Zoom in on this band, given in absolute frequencies"},
                   report.span, parse_band);
    command.option(
        {"--rbw", "HZ", "Resolution bandwidth, which sets the FFT size in place of --fft"},
        report.rbw, parse_positive);
    command.section("Measurements");
    command.option({"--peaks", "N", "Maximum number of peaks to list (default: 5)"},
                   report.peaks.count, parse_count);
    command.option({"--peak-spacing", "HZ", "Minimum distance between listed peaks (default: 0)"},
                   report.peaks.spacing, parse_at_least_zero);
    command.option(
        {"--peak-trace", "NAME", "Trace in which to find peaks: max, mean or min (default: max)"},
        report.peaks.trace, parse_trace);
    command.section("Bursts");
    command.flag("--bursts",
                 "Detect bursts and emitters; a .csv output then holds the bursts, not the traces",
                 report.shows_bursts);
    command.option({"--min-gap", "TIME",
                    "Shortest pause that ends a burst or a mask violation (default: 1 to 4 FFT "
                    "lengths; 0 for a violation)"},
                   report.detection.min_gap, parse_seconds);
    command.option({"--false-alarm-rate", "P",
                    "False bursts allowed per bin per frame of noise (default: 1e-9)"},
                   report.detection.false_alarm_rate, parse_positive);
    command.section("Measurements");
    command.repeated(
        {"--band", "LOW:HIGH", "Measure this band's power and occupied bandwidth; may be repeated"},
        report.bands, parse_band);
    command.option(
        {"--threshold", "DB", "Measure occupancy: the fraction of frames at or above this level"},
        report.threshold, parse_number);
    command.option(
        {"--calibration", "DB", "Power of full scale in dBm; all levels are then in dBm"},
        report.calibration, parse_number);
    command.section("Outputs");
    command.option({"--waterfall", "FILE", "Write the waterfall to a .npy, in dB by row and bin"},
                   waterfall_path_, output_of_kind({"npy"}));
    command.option(
        {"--rows", "N",
         "Rows in the waterfall (default: 512; 4096 with --survey or a .sigmf-meta output)"},
        rows_, count_between(1, ProductOptions::max_cells));
    command.option(
        {"--persistence", "FILE", "Write a histogram of each bin's levels to a .png, .svg or .npy"},
        persistence_path_, output_of_kind({"png", "svg", "npy"}));
    command.option(
        {"--levels", "RANGE",
         "Levels of the persistence histogram, as LOW:STEP:HIGH in dB (default: -170:1:10)"},
        levels_, parse_levels);
    command.option(
        {"--survey", "FILE", "Write a .csv in rtl_power's format, with at most one row a second"},
        survey_path_, output_of_kind({"csv"}));
    command.flag("--traces-only",
                 "Run faster: skip peak times, the picture's waterfall and the live persistence",
                 traces_only_);
}

std::vector<std::string> ProductChoices::paths() const {
    std::vector<std::string> paths;
    for (const auto& path : {waterfall_path_, persistence_path_, survey_path_}) {
        if (path) {
            paths.push_back(*path);
        }
    }
    return paths;
}

void ProductChoices::check(std::span<const Recording> recordings,
                           const std::vector<std::string>& outputs) const {
    const bool annotates = has_kind(outputs, "sigmf-meta");
    if (recordings.size() > 1 && (annotates || survey_path_ || waterfall_path_)) {
        throw UsageError(
            "a waterfall array, a survey or annotations are of one input; run each on its own");
    }
    const RecordingInfo& info = recordings.front().info();
    const bool stacks =
        has_kind(outputs, "npy") || kind_of(persistence_path_.value_or("")) == "npy";
    if (stacks && std::ranges::any_of(recordings, [&](const Recording& other) {
            return other.info().format.is_complex != info.format.is_complex;
        })) {
        throw UsageError(
            "real and complex inputs cannot share one .npy array; write JSON or CSV, or run each "
            "on its own");
    }
    if (survey_path_ && !info.sample_rate) {
        throw UsageError(
            fmt::format("--survey needs the sample rate of '{}'; give --rate", info.name));
    }
    if (survey_path_ && info.channels > 1) {
        warn(fmt::format("the survey has the first of the {} channels", info.channels));
    }
}

ProductOptions ProductChoices::wanted(const SpectrumReport& report, const RecordingInfo& info,
                                      const std::vector<std::string>& outputs,
                                      bool is_served) const {
    constexpr std::size_t picture_columns = 2048;
    constexpr std::size_t fine_rows = 4096;
    ProductOptions options{.max_time = !traces_only_};
    const bool is_fine = survey_path_ || has_kind(outputs, "sigmf-meta");
    const bool is_drawn = !traces_only_ && (has_kind(outputs, "png") || has_kind(outputs, "svg"));
    if (report.shows_bursts || has_kind(outputs, "sigmf-meta")) {
        options.bursts = report.detection;
    } else if (report.detection.min_gap && !report.trigger && !is_served) {
        throw UsageError("--min-gap needs --bursts or --mask");
    }
    if (report.detection.min_gap && !info.sample_rate) {
        throw UsageError(
            fmt::format("--min-gap needs the sample rate of '{}'; give --rate", info.name));
    }
    if (is_fine || is_drawn || waterfall_path_) {
        WaterfallOptions waterfall;
        waterfall.max_columns =
            survey_path_ || waterfall_path_ ? waterfall.max_columns : picture_columns + 1;
        const std::size_t room = ProductOptions::max_cells / count_spectra(info) /
                                 std::min(waterfall.max_columns, report.options.fft_size);
        waterfall.rows =
            rows_.value_or(std::clamp<std::size_t>(room, 1, is_fine ? fine_rows : waterfall.rows));
        options.waterfall = waterfall;
    }
    // Past this many bins the page's persistence would cost more than the transforms.
    constexpr std::size_t most_fading_bins = 16384;
    const bool fades = is_served && !traces_only_ &&
                       count_spectra(info) * report.options.fft_size <= most_fading_bins;
    if (persistence_path_ || fades) {
        options.persistence =
            levels_.value_or(PersistenceOptions{.edge = report.threshold.value_or(0)});
    } else if (report.threshold) {
        options.persistence = {.levels = 2, .low = *report.threshold - 1};
    }
    if (report.threshold && options.persistence->low) {
        const PersistenceOptions& levels = *options.persistence;
        check_usage([&] {
            occupancy({*levels.low, levels.step, levels.levels, 0, {}}, *report.threshold);
        });
    }
    return options;
}

std::string ProductChoices::render(const SpectrumReport& report, const std::string& path) const {
    if (path == survey_path_) {
        return to_survey(report);
    }
    if (path == waterfall_path_) {
        return waterfall_to_npy(report);
    }
    return kind_of(path) == "npy" ? persistence_to_npy(report)
                                  : to_picture(report, kind_of(path), PictureContent::persistence);
}

}  // namespace twiddle::cli
