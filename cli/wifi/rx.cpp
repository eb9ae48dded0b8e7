#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/wifi_recording.hpp"
#include "wifi/jobs.hpp"
#include "wifi/pcap.hpp"
#include "wifi/report.hpp"

namespace twiddle::cli {
namespace {

/// Frames are written as they come, so that its memory does not grow with them.
class RxJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "",
             "A recording or a radio at 5, 10, or at least 20 MS/s; - is standard input", true},
            path_, parse_text);
        command.repeated(
            {"-o,--output", "FILE", "Write the frames to a .pcap or a .json; may be repeated"},
            output_paths_, output_of_kind({"pcap", "json"}));
        command.option({"--band", "LOW:HIGH",
                        "Decode only the channel with these edges (default: every standard channel "
                        "in the input)"},
                       band_, [](const std::string& text) {
                           const auto [low, high] = parse_range(text);
                           return Band{low, high};
                       });
        input_.declare(command);
        command.option({"--device", "NAME",
                        "Device to run on: auto or cpu, both of which use the CPU (default: auto)"},
                       device_, one_of<std::string>({{"auto", "cpu"}, {"cpu", "cpu"}}));
        command.option({"--threads", "N", "Number of CPU threads (default: one per core)"},
                       threads_, count_between(1, Device::max_threads));
        declare_json(command, json_);
    }

    int run() {
        Outputs outputs{output_paths_, {path_}};
        input_.recording.stereo_is_iq = true;
        Recording recording = input_.open(path_);
        info_ = recording.info();
        if (!info_.format.is_complex || info_.channels != 1) {
            throw FileError(fmt::format(
                "'{}' is not one channel of I and Q; check --format, or give --iq", info_.name));
        }
        rate_ = info_.sample_rate.value_or(WifiReceiverOptions{}.sample_rate);
        WifiRecordingReceiver receiver{recording,
                                       {rate_, static_cast<unsigned>(threads_), 0, band_}};
        shows_center_ = receiver.is_off_center();
        outputs.protect(info_.files);
        stop_on_signals();
        if (!output_paths_.empty()) {
            outlive_closed_output();
        }
        Json head = json_result(device_);
        head["input"] = {
            {"name", info_.name}, {"format", info_.stored_format}, {"sample_rate", rate_}};
        write(outputs, heading(), without_end(to_line(head)) + ",\"frames\":[");
        const Stopwatch stopwatch;
        const std::uint64_t samples = receive(recording, receiver, outputs);
        advise();
        if (samples < info_.samples && !output_paths_.empty()) {
            warn(fmt::format("stopped after {} of the {} samples of '{}'", samples,
                             info_.samples.value_or(0), info_.name));
        }
        std::ranges::for_each(recording.stream_warnings(samples), warn);
        Json tail{{"samples", samples},
                  {"good", counts_[WifiStatus::ok]},
                  {"seconds", stopwatch.seconds()},
                  {"interrupted", stop_requested()}};
        add_overflows(tail, recording.overflows_in(samples));
        write(outputs, "", "\n]," + to_line(tail).substr(1));
        outputs.commit();
        print(json_ ? "" : totals(samples, stopwatch.seconds()) + outputs.summary());
        return 0;
    }

private:
    static std::string without_end(const std::string& line) {
        return line.substr(0, line.rfind('}'));
    }

    void write(Outputs& outputs, const std::string& text, const std::string& json) {
        const std::string pcap = pcap_.take_bytes();
        for (OutputFile& file : outputs.files()) {
            file.write(kind_of(file.path()) == "json" ? json : pcap);
        }
        print(json_ ? json : text);
    }

    [[nodiscard]] std::string heading() const {
        return fmt::format("{}: {} at {}{}\n{}", printable(info_.name), info_.stored_format,
                           with_unit(rate_, "S/s", 7), info_.sample_rate ? "" : " (assumed)",
                           table_heading(shows_center_));
    }

    void advise() const {
        if (is_swapped_) {
            warn(input_.recording.swap_iq ? "I and Q were the right way round; leave out --swap-iq"
                                          : "I and Q are exchanged; give --swap-iq, or channels "
                                            "off the centre may be missed");
        } else if (shows_center_ && !counts_.contains(WifiStatus::ok)) {
            warn("no good frame was found; check the centre, or try --swap-iq");
        }
    }

    [[nodiscard]] std::string totals(std::uint64_t samples, double seconds) const {
        std::string text =
            fmt::format("{} frame{} in {} samples", frames_, frames_ == 1 ? "" : "s", samples);
        for (const auto& [status, count] : counts_) {
            text += fmt::format(", {} {}", count, to_string(status));
        }
        return text + fmt::format("\nRan on cpu at {}\n",
                                  with_unit(static_cast<double>(samples) / seconds, "S/s", 3));
    }

    std::uint64_t receive(Recording& recording, WifiRecordingReceiver& receiver, Outputs& outputs) {
        std::vector<float> numbers;
        ProgressBar bar{info_.samples, "S"};
        while (!stop_requested() && recording.append_next(numbers, std::chrono::milliseconds{50})) {
            bar.advance(numbers.size() / 2);
            report(receiver.push({reinterpret_cast<std::complex<float>*>(numbers.data()),
                                  numbers.size() / 2}),
                   outputs);
            numbers.clear();
        }
        report(receiver.finish(), outputs);
        return receiver.samples();
    }

    void report(const std::vector<WifiFrame>& frames, Outputs& outputs) {
        std::string text;
        std::string json;
        for (const WifiFrame& frame : frames) {
            const std::uint64_t start = info_.skipped_samples + frame.start;
            ++counts_[frame.status];
            is_swapped_ = is_swapped_ || (frame.swapped_iq && frame.status == WifiStatus::ok);
            text += table_row(frame, start, shows_center_);
            Json entry = to_json(frame, start, rate_);
            if (const std::optional<std::string> datetime = info_.datetime(frame.start)) {
                entry["datetime"] = *datetime;
            }
            json += (frames_++ == 0 ? "\n" : ",\n") + entry.dump();
            if (!frame.psdu.empty()) {
                // Without a rate of its own the recording counts its time in samples.
                const double elapsed = info_.elapsed(frame.start) / (info_.sample_rate ? 1 : rate_);
                const auto after = std::ranges::upper_bound(info_.captures, frame.start, {},
                                                            &Capture::first_sample);
                pcap_.add(frame, info_.started_at().value_or(0), elapsed,
                          std::prev(after)->center.has_value());
            }
        }
        write(outputs, text, json);
    }

    std::string path_;
    std::vector<std::string> output_paths_;
    std::optional<Band> band_;
    InputOptions input_;
    std::string device_ = "cpu";
    std::size_t threads_ = 0;
    bool json_ = false;

    RecordingInfo info_;
    PcapWriter pcap_;
    double rate_ = 0;
    bool shows_center_ = false;
    bool is_swapped_ = false;
    std::size_t frames_ = 0;
    std::map<WifiStatus, std::size_t> counts_;
};

}  // namespace

void add_wifi_rx(Command& wifi) {
    attach<RxJob>(wifi.subcommand(
        "rx", "Find and decode the frames in a recording or a stream",
        {"twiddle wifi rx capture.ci16 -o frames.pcap",
         "hackrf_transfer -s 20000000 -f 2437000000 -r - | twiddle wifi rx - --format ci8"}));
}

}  // namespace twiddle::cli
