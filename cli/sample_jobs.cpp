#include "sample_jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "flags.hpp"
#include "numbers.hpp"
#include "outputs.hpp"

namespace twiddle::cli {
namespace {

Json describe_json(const WrittenRecording& written) {
    const RecordingInfo& info = written.info;
    const std::optional<std::string> datetime = info.datetime(0);
    Json files = Json::array();
    for (const std::filesystem::path& file : info.files) {
        files.push_back(file.string());
    }
    return {{"files", files},
            {"format", to_string(info.format)},
            {"channels", info.channels},
            {"samples", info.samples.value_or(0)},
            {"sample_rate", optional_json(info.sample_rate)},
            {"center", optional_json(info.captures.front().center)},
            {"time", written.time},
            {"datetime", datetime ? Json(*datetime) : Json()},
            {"clipped", written.clipped}};
}

std::string describe_text(const WrittenRecording& written, bool has_one_center) {
    const RecordingInfo& info = written.info;
    const std::optional<double> center = info.captures.front().center;
    return fmt::format(
        "{}{} samples of {}{}{}{}{}", info.name.empty() ? "" : printable(info.name) + ": ",
        info.samples.value_or(0), to_string(info.format),
        info.channels > 1 ? fmt::format(" in each of {} channels", info.channels) : "",
        info.sample_rate ? " at " + with_unit(*info.sample_rate, "S/s", 9) : "",
        center && has_one_center ? ", centred on " + with_unit(*center, "Hz", 10) : "",
        written.time != 0 && info.sample_rate ? fmt::format(", from {:.9g} s", written.time) : "");
}

}  // namespace

void JobInput::declare(Command& command, const std::string& channel_help) {
    command.option({"INPUT", "", "A recording, a named pipe or a radio; - is standard input", true},
                   path_, parse_text);
    command.option({"--channel", "N", channel_help}, channel_,
                   count_between(0, RecordingOptions::max_channels - 1));
}

void JobInput::declare_rest(Command& command) {
    input_.declare(command);
    command.flag("--real", "Read I and Q as two real channels", input_.real);
    device_.declare(command);
    declare_json(command, json_);
}

Recording& JobInput::open() {
    return recording_.emplace(input_.open(path_));
}

Device JobInput::device(double samples_per_second) const {
    const std::uint64_t samples = info().samples.value_or(0) * (channel_ ? 1 : info().channels);
    return device_.open(static_cast<double>(samples) / samples_per_second);
}

ReadingOptions JobInput::start_reading() {
    if (!info().samples) {
        stop_on_signals();
    }
    return {channel_, [this, &bar = bar_.emplace(info().samples, "S")](std::uint64_t samples) {
                bar.advance(samples - std::min(samples, shown_));
                shown_ = std::max(samples, shown_);
                return !stop_requested();
            }};
}

Json JobInput::finish(const Device& device, bool interrupted,
                      const std::vector<std::string>& warnings) {
    bar_.reset();
    std::ranges::for_each(warnings, warn);
    Json result = json_result(device.info().id);
    result["input"] = {{"name", info().name},
                       {"format", info().stored_format},
                       {"sample_rate", optional_json(info().sample_rate)},
                       {"center", optional_json(info().captures.front().center)}};
    result["seconds"] = stopwatch_.seconds();
    result["interrupted"] = interrupted;
    result["warnings"] = Json::array();
    for (const auto* const list : {&info().warnings, &warnings}) {
        for (const std::string& warning : *list) {
            result["warnings"].push_back(with_flags(warning));
        }
    }
    return result;
}

void JobOutput::declare(Command& command, const std::string& help) {
    command.option({"-o,--output", "FILE", help, true}, path_, parse_text);
    command.option({"--output-format", "TYPE",
                    "Sample type to write (default: from the name, else floats, or the input's "
                    "type if unfiltered)"},
                   format_, parse_format);
}

SampleOutput JobOutput::options(const JobInput& input) const {
    if (path_.empty()) {
        throw UsageError("the output has no name; give a file, or - for standard output");
    }
    if (path_ != "-") {
        return {path_, format_};
    }
    refuse_json_with_pipe(path_, input.wants_json());
    return {{}, format_, [](std::span<const std::byte> bytes) {
                print({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
            }};
}

void JobOutput::report(JobInput& input, const Device& device, const Extraction& result,
                       const std::string& number, const std::vector<double>& offsets) const {
    constexpr std::size_t most_lines = 20;
    check_printed();
    Json json = input.finish(device, result.interrupted, result.warnings);
    json["input"]["samples"] = result.samples;
    add_overflows(json, result.overflows);
    json["outputs"] = Json::array();
    std::string text;
    for (const WrittenRecording& written : result.outputs) {
        Json& entry = json["outputs"].emplace_back(describe_json(written));
        if (!number.empty()) {
            entry[number] = written.number;
        }
        for (const double offset : offsets) {
            entry["centers"].push_back(written.info.captures.front().center.value_or(0) + offset);
        }
        if (path_ == "-") {
            inform("wrote " + describe_text(written, offsets.empty()));
        } else if (json["outputs"].size() <= most_lines) {
            text += "Wrote " + describe_text(written, offsets.empty()) + "\n";
        }
    }
    if (result.outputs.size() > most_lines) {
        text +=
            fmt::format("and {} more, which --json lists\n", result.outputs.size() - most_lines);
    }
    if (path_ != "-") {
        print(input.wants_json() ? to_line(json)
                                 : text + "Ran on " + describe(device.info()) + "\n");
    }
}

}  // namespace twiddle::cli
