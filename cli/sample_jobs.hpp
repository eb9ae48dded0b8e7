// What extract, channelize and correlate share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common_options.hpp"
#include "console.hpp"
#include "twiddle/extraction.hpp"

namespace twiddle::cli {

/// The recording that such a command reads, and the device that takes it.
class JobInput {
public:
    /// `channel_help` is the line of help for --channel.
    void declare(Command& command, const std::string& channel_help);
    /// Declares the options that come last in the help.
    void declare_rest(Command& command);

    Recording& open();
    /// For a job that one CPU thread does at this many samples a second.
    [[nodiscard]] Device device(double samples_per_second) const;
    /// With a progress bar. From now on a signal ends a stream, whose outputs are then written.
    ReadingOptions start_reading();
    /// Takes the bar away, and starts a JSON result that describes the run.
    Json finish(const Device& device, bool interrupted, const std::vector<std::string>& warnings);

    [[nodiscard]] const RecordingInfo& info() const { return recording_.value().info(); }
    [[nodiscard]] bool wants_json() const { return json_; }

private:
    std::string path_;
    InputOptions input_;
    std::optional<std::size_t> channel_;
    DeviceOptions device_;
    bool json_ = false;
    std::optional<Recording> recording_;
    std::optional<ProgressBar> bar_;
    std::uint64_t shown_ = 0;
    Stopwatch stopwatch_;
};

/// Where extract and channelize write.
class JobOutput {
public:
    void declare(Command& command, const std::string& help);

    /// Throws UsageError if it is standard output and the result is to be JSON.
    [[nodiscard]] SampleOutput options(const JobInput& input) const;
    /// Prints the JSON or the summary. `number` is what the outputs' numbers count, if anything.
    /// `offsets` are the centres of one output's channels, in hertz from the input's centre.
    void report(JobInput& input, const Device& device, const Extraction& result,
                const std::string& number, const std::vector<double>& offsets = {}) const;

private:
    std::string path_;
    std::optional<Format> format_;
};

}  // namespace twiddle::cli
