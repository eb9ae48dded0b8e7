#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "correlate/picture.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "sample_jobs.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

DopplerRange parse_doppler(const std::string& text) {
    const std::vector<std::string> parts = split_at(text, ':');
    if (parts.size() != 1 && parts.size() != 3) {
        throw UsageError(
            fmt::format("'{}' is not one shift or LOW:STEP:HIGH, such as -5k:250:5k", text));
    }
    return {parse_number(parts.front()), parts.size() == 3 ? parse_positive(parts[1]) : 1,
            parse_number(parts.back())};
}

class CorrelateJob {
public:
    void declare(Command& command) {
        CorrelatorOptions& search = options_.search;
        command.option(
            {"--template", "FILE",
             "Waveforms to find, one per channel or column of a recording, .npy or text file",
             true},
            template_path_, parse_text);
        command.option(
            {"--doppler", "LOW:STEP:HIGH", "Frequency shifts to try, in hertz (default: 0)"},
            search.doppler, parse_doppler);
        command.flag("--integrate", "Sum the power over repeats of the template, as for a GPS code",
                     search.integrate);
        command.option(
            {"--threshold", "DB",
             "List all peaks this many dB above the mean power (default: each template's best)"},
            search.threshold, parse_number);
        command.repeated(
            {"-o,--output", "FILE",
             "Write matches to .json or .csv, or a plot to .png or .svg; may be repeated"},
            output_paths_, output_of_kind({"png", "svg", "json", "csv"}));
        command.option({"--template-format", "TYPE",
                        "Sample type of a raw template file (default: from the name)"},
                       template_options_.format, parse_format);
        command.flag("--template-iq", "Read the template's pairs of real numbers as I and Q",
                     has_iq_);
        command.flag("--template-real", "Read each column of the template file as a real template",
                     is_real_);
        input_.declare(command, "Input channel to search, counted from 0");
        input_.declare_rest(command);
    }

    int run() {
        if (has_iq_ && is_real_) {
            throw UsageError(
                "--template-iq and --template-real contradict each other; give one of them");
        }
        check_usage([&] { shifts_ = options_.search.doppler.count(); });
        Outputs outputs{output_paths_, {template_path_}};
        Recording& recording = input_.open();
        template_options_.iq = has_iq_ || is_real_ ? std::optional{has_iq_} : std::nullopt;
        template_options_.sample_rate = recording.info().sample_rate;
        const Templates templates = read_templates(template_path_, template_options_);
        std::ranges::for_each(templates.warnings, warn);
        outputs.protect(recording.info().files);
        outputs.protect(templates.files);
        options_.search.keep_map = std::ranges::any_of(output_paths_, [](const std::string& path) {
            return kind_of(path) == "png" || kind_of(path) == "svg";
        });

        const Shape& shape = templates.table.shape();
        const Device device = input_.device(3e8 / static_cast<double>(shape[0] * shifts_));
        options_.reading = input_.start_reading();
        RecordingCorrelation result;
        check_usage([&] { result = correlate(device, recording, templates.table, options_); });
        const std::string json = to_json(device, result, shape);
        for (OutputFile& file : outputs.files()) {
            const std::string kind = kind_of(file.path());
            file.write(kind == "json" ? json
                       : kind == "csv"
                           ? to_csv(result)
                           : draw_correlation(result, options_.search, input_.info(), kind));
        }
        outputs.commit();
        print(input_.wants_json() ? json : summary(device, result, shape) + outputs.summary());
        return 0;
    }

private:
    [[nodiscard]] std::optional<double> time_of(const Match& match) const {
        const RecordingInfo& info = input_.info();
        return info.sample_rate ? std::optional{info.elapsed(match.sample)} : std::nullopt;
    }
    [[nodiscard]] std::uint64_t sample_of(const Match& match) const {
        return input_.info().skipped_samples + match.sample;
    }

    std::string to_json(const Device& device, const RecordingCorrelation& result,
                        const Shape& shape) {
        const CorrelatorOptions& search = options_.search;
        Json json = input_.finish(device, result.interrupted, result.warnings);
        json["input"]["samples"] = result.samples;
        add_overflows(json, result.overflows);
        json["settings"] = {
            {"templates", shape[0]},
            {"template_samples", shape[1]},
            {"doppler", {search.doppler.low, search.doppler.step, search.doppler.high}},
            {"integrate", search.integrate},
            {"periods", result.periods},
            {"threshold", optional_json(search.threshold)}};
        Json& matches = json["matches"] = Json::array();
        for (const Match& match : result.matches) {
            matches.push_back({{"template", match.template_index},
                               {"sample", sample_of(match)},
                               {"time", optional_json(time_of(match))},
                               {"doppler", match.doppler},
                               {"snr", match.snr}});
        }
        return to_line(json);
    }

    [[nodiscard]] std::string to_csv(const Correlation& result) const {
        std::string text = "template,sample,time,doppler,snr\n";
        for (const Match& match : result.matches) {
            const std::optional<double> time = time_of(match);
            text += fmt::format("{},{},{},{},{:.2f}\n", match.template_index, sample_of(match),
                                time ? fmt::format("{}", *time) : "", match.doppler, match.snr);
        }
        return text;
    }

    [[nodiscard]] std::string summary(const Device& device, const Correlation& result,
                                      const Shape& shape) const {
        constexpr std::size_t most_lines = 20;
        std::string text = fmt::format(
            "Searched {} samples for {} template(s) of {} samples at {} Doppler shift(s){}\nRan on "
            "{}\n",
            result.samples, shape[0], shape[1], shifts_,
            options_.search.integrate ? fmt::format(", adding {} lengths", result.periods) : "",
            describe(device.info()));
        if (result.matches.empty()) {
            return text + "No peak reaches the threshold.\n";
        }
        std::vector<Match> strongest(std::min(result.matches.size(), most_lines));
        std::ranges::partial_sort_copy(result.matches, strongest, std::ranges::greater{},
                                       &Match::snr, &Match::snr);
        text += fmt::format("  {:>8} {:>12} {:>14} {:>12} {:>8}\n", "template", "sample",
                            "time (s)", "Doppler (Hz)", "SNR (dB)");
        for (const Match& match : strongest) {
            const std::optional<double> time = time_of(match);
            text += fmt::format("  {:>8} {:>12} {:>14} {:>12.7g} {:>8.1f}\n", match.template_index,
                                sample_of(match), time ? fmt::format("{:.9g}", *time) : "-",
                                match.doppler, match.snr);
        }
        const std::size_t more = result.matches.size() - strongest.size();
        return text + (more != 0 ? fmt::format("and {} weaker, which --json lists\n", more) : "");
    }

    JobInput input_;
    std::string template_path_;
    RecordingOptions template_options_;
    bool has_iq_ = false;
    bool is_real_ = false;
    std::vector<std::string> output_paths_;
    CorrelateOptions options_;
    std::size_t shifts_ = 1;
};

}  // namespace

void add_correlate(Command& program) {
    attach<CorrelateJob>(program.subcommand(
        "correlate", "Search a recording for known waveforms, in delay and Doppler",
        {"twiddle correlate air.sigmf-meta --template preamble.cf32 --threshold 15",
         "twiddle correlate gps.ci8 --rate 4M --template codes.npy --doppler -5k:250:5k "
         "--integrate -o search.png"}));
}

}  // namespace twiddle::cli
