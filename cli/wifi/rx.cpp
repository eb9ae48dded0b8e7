#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/traces.hpp"
#include "wifi/jobs.hpp"
#include "wifi/pcap.hpp"

namespace twiddle::cli {
namespace {

/// Frames are written as they come, so that its memory does not grow with them.
class RxJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "", "A recording or a radio at 20, 10 or 5 MS/s; - is standard input", true},
            path_, parse_text);
        command.repeated({"-o,--output", "FILE", "A .pcap or a .json; repeat it for both"},
                         output_paths_, output_of_kind({"pcap", "json"}));
        input_.declare(command);
        command.option({"--device", "NAME", "auto or cpu, which are the same here"}, device_,
                       one_of<std::string>({{"auto", "cpu"}, {"cpu", "cpu"}}));
        command.option({"--threads", "N", "CPU threads (one for each core)"}, threads_,
                       count_between(1, Device::max_threads));
        declare_json(command, json_);
    }

    int run() {
        Outputs outputs{output_paths_, {path_}};
        Recording recording = input_.open(path_);
        info_ = recording.info();
        if (!info_.format.is_complex || info_.channels != 1) {
            throw FileError(fmt::format(
                "'{}' is not one channel of I and Q; check --format, or give --iq", info_.name));
        }
        rate_ = info_.sample_rate.value_or(WifiReceiverOptions{}.sample_rate);
        WifiReceiver receiver{{rate_, static_cast<unsigned>(threads_)}};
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
        return fmt::format("{}: {} at {}{}\n{:>12} {:>6} {:>6} {:>11} {:>7} {:>7}  status\n",
                           printable(info_.name), info_.stored_format, with_unit(rate_, "S/s", 7),
                           info_.sample_rate ? "" : " (assumed)", "start", "Mbit/s", "bytes",
                           "offset kHz", "SNR dB", "EVM dB");
    }

    [[nodiscard]] std::string totals(std::uint64_t samples, double seconds) const {
        std::string text = fmt::format("{} frames in {} samples", frames_, samples);
        for (const auto& [status, count] : counts_) {
            text += fmt::format(", {} {}", count, to_string(status));
        }
        return text + fmt::format("\nRan on cpu at {}\n",
                                  with_unit(static_cast<double>(samples) / seconds, "S/s", 3));
    }

    std::uint64_t receive(Recording& recording, WifiReceiver& receiver, Outputs& outputs) {
        std::vector<float> numbers;
        ProgressBar bar{info_.samples, "S"};
        std::uint64_t total = 0;
        while (!stop_requested() && recording.append_next(numbers, std::chrono::milliseconds{50})) {
            std::span samples{reinterpret_cast<std::complex<float>*>(numbers.data()),
                              numbers.size() / 2};
            bar.advance(samples.size());
            while (!samples.empty()) {
                // An overflow ends the receiver's stream, so that no frame is joined across it.
                if (total != 0 && recording.next_overflow(total - 1) == total) {
                    report(receiver.finish(), outputs);
                    run_start_ = total;
                }
                const std::size_t count =
                    std::min(samples.size(), recording.next_overflow(total) - total);
                report(receiver.push(samples.first(count)), outputs);
                samples = samples.subspan(count);
                total += count;
            }
            numbers.clear();
        }
        report(receiver.finish(), outputs);
        return total;
    }

    void report(const std::vector<WifiFrame>& frames, Outputs& outputs) {
        std::string text;
        std::string json;
        for (const WifiFrame& frame : frames) {
            const std::uint64_t sample = run_start_ + frame.start;
            const std::uint64_t start = info_.skipped_samples + sample;
            const double time = static_cast<double>(start) / rate_;
            ++counts_[frame.status];
            text += fmt::format("{:>12} {:>6.3g} {:>6} {:>11.1f} {:>7.1f} {:>7.1f}  {}\n", start,
                                frame.mbps, frame.length, frame.offset / 1e3, frame.snr,
                                decibels(frame.evm * frame.evm), to_string(frame.status));
            Json entry{{"start", start},
                       {"time", time},
                       {"status", to_string(frame.status)},
                       {"fcs_ok", frame.status == WifiStatus::ok},
                       {"rate", frame.mbps},
                       {"length", frame.length},
                       {"offset", frame.offset},
                       {"snr", frame.snr},
                       {"evm", frame.evm},
                       {"psdu", to_hex(frame.psdu)}};
            // Without a rate of its own the recording counts its time in samples.
            const double elapsed = info_.elapsed(sample) / (info_.sample_rate ? 1 : rate_);
            if (const std::optional<std::string> datetime = info_.datetime(sample)) {
                entry["datetime"] = *datetime;
            }
            json += (frames_++ == 0 ? "\n" : ",\n") + entry.dump();
            if (!frame.psdu.empty()) {
                const auto after =
                    std::ranges::upper_bound(info_.captures, sample, {}, &Capture::first_sample);
                pcap_.add(frame, info_.started_at().value_or(0), elapsed, std::prev(after)->center);
            }
        }
        write(outputs, text, json);
    }

    static std::string to_hex(std::span<const std::uint8_t> bytes) {
        constexpr std::string_view digits = "0123456789abcdef";
        std::string text;
        for (const std::uint8_t byte : bytes) {
            text += digits[byte / 16];
            text += digits[byte % 16];
        }
        return text;
    }

    std::string path_;
    std::vector<std::string> output_paths_;
    InputOptions input_;
    std::string device_ = "cpu";
    std::size_t threads_ = 0;
    bool json_ = false;

    RecordingInfo info_;
    PcapWriter pcap_;
    double rate_ = 0;
    std::uint64_t run_start_ = 0;  // the sample from which the receiver counts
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
