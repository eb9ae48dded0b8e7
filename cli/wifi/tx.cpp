#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "payload.hpp"
#include "signal_output.hpp"
#include "subcommands.hpp"
#include "twiddle/wifi.hpp"
#include "wifi/jobs.hpp"

namespace twiddle::cli {
namespace {

class TxJob {
public:
    void declare(Command& command) {
        const auto small_count = [](const std::string& text) {
            return static_cast<unsigned>(count_between(0, 1000)(text));
        };
        command.option(
            {"FILE", "", "File of the frame's bytes, at most 4091; - is standard input", true},
            path_, parse_text);
        command.option(
            {"-o,--output", "FILE",
             "Write a .sigmf-meta, .wav, .npy, or raw such as .ci16; - is cf32 on standard output",
             true},
            output_, parse_text);
        command.option({"--mbps", "N",
                        "802.11a/g rate in Mbit/s: 6, 9, 12, 18, 24, 36, 48 or 54 (default: 6)"},
                       mbps_, small_count);
        command.option({"--mcs", "N", "Write an 802.11n frame with this MCS, from 0 to 7"},
                       options_.mcs, small_count);
        command.flag("--short-guard", "Give an 802.11n frame the short guard interval",
                     options_.short_guard);
        command.flag("--has-fcs",
                     "Add no frame check sequence, because the input already ends with one",
                     options_.has_fcs);
        command.option({"--seed", "N", "Scrambler seed, from 1 to 127 (default: 93)"},
                       options_.seed, small_count);
        command.option({"--gap", "N", "Samples of silence before and after the frame (default: 0)"},
                       gap_, count_between(0, std::size_t{1} << 24));
        declare_json(command, json_);
    }

    int run() {
        if (mbps_ && options_.mcs) {
            throw UsageError("--mbps and --mcs both set the rate; give one of them");
        }
        options_.mbps = mbps_.value_or(options_.mbps);
        check_usage([&] { options_.validate(); });
        refuse_json_with_pipe(output_, json_);
        RecordingInfo info;
        check_usage([&] { info.format = RecordingWriter::format_for(output_, {}, Format::cf32); });
        info.sample_rate = WifiReceiverOptions{}.sample_rate;
        info.captures.resize(1);
        Payload payload{path_};
        SignalOutput output{output_, info, payload.path()};
        // One byte past the most is enough to be refused.
        std::vector<std::uint8_t> room(WifiFrameOptions::max_bytes + 1);
        const std::span<const std::uint8_t> bytes = payload.read(room);
        std::vector<double> numbers(2 * gap_);
        for (const std::complex<float> sample : make_wifi_frame(bytes, options_)) {
            numbers.insert(numbers.end(), {sample.real(), sample.imag()});
        }
        numbers.resize(numbers.size() + 2 * gap_);
        std::vector<std::byte> stored(numbers.size() * info.format.component_bytes());
        encode_samples(info.format, numbers, stored);
        output.write(stored);
        info.samples = numbers.size() / 2;
        const std::string written =
            output.commit(info, fmt::format("An 802.11{} frame at {:.3g} Mbit/s",
                                            options_.mcs ? "n" : "a/g", options_.data_rate()));
        if (output_ == "-") {
            check_printed();
            return 0;
        }

        const std::size_t length = bytes.size() + (options_.has_fcs ? 0 : 4);
        Json result = json_result("cpu");
        result.update({{"rate", options_.mcs ? Json(options_.data_rate()) : Json(options_.mbps)},
                       {"mbps", options_.data_rate()},
                       {"length", length},
                       {"samples", numbers.size() / 2}});
        print(json_ ? to_line(result)
                    : fmt::format(
                          "A frame of {} bytes at {:.3g} Mbit/s, in {} samples at 20 MS/s\n{}",
                          length, options_.data_rate(), numbers.size() / 2, written));
        return 0;
    }

private:
    std::string path_;
    std::string output_;
    std::optional<unsigned> mbps_;
    WifiFrameOptions options_;
    std::size_t gap_ = 0;
    bool json_ = false;
};

}  // namespace

void add_wifi_tx(Command& wifi) {
    attach<TxJob>(wifi.subcommand("tx", "Write a frame as a recording",
                                  {"twiddle wifi tx frame.bin --mbps 54 -o frame.sigmf-meta"}));
}

}  // namespace twiddle::cli
