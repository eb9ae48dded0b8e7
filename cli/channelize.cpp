#include <fmt/format.h>

#include <cmath>

#include "numbers.hpp"
#include "sample_jobs.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

using Limits = ChannelizerOptions;

class ChannelizeJob {
public:
    void declare(Command& command) {
        ChannelizerOptions& bank = options_.bank;
        output_.declare(command,
                        "Write one array to a .npy or -, or a recording per channel to any other "
                        "name or a folder");
        command.option(
            {"--into", "N", "Number of channels to split the input into, from 2 to 2^20", true},
            bank.into, count_between(2, Limits::max_channels));
        command.option({"--pick", "LIST",
                        "Channels to write, such as 0,3,10:12; 0 is at the centre, -1 just below "
                        "(default: all)"},
                       pick_, [](const std::string& text) {
                           return parse_series(text, Limits::max_channels);
                       });
        command.option(
            {"--oversample", "N",
             "Oversampling, 1 or 2; 2 keeps each channel flat to its edges (default: 1)"},
            bank.oversample, count_between(1, 2));
        command.option({"--taps", "N", "Taps of the prototype filter per channel (default: 16)"},
                       taps_, count_between(2, Limits::max_taps));
        command.option({"--filter", "FILE",
                        "File of prototype filter taps, designed for the input's sample rate"},
                       filter_, parse_text);
        input_.declare(command, "Input channel to split, counted from 0");
        input_.declare_rest(command);
    }

    int run() {
        ChannelizerOptions& bank = options_.bank;
        options_.output = output_.options(input_);
        if (filter_ && taps_) {
            throw UsageError("--filter and --taps contradict each other; give one of them");
        }
        bank.taps = taps_.value_or(bank.taps);
        if (filter_) {
            bank.filter = read_prototype(*filter_);
            options_.output.keep = {*filter_};
        }
        const auto into = static_cast<double>(bank.into);
        for (const double channel : pick_) {
            if (channel != std::round(channel) || channel < -into || channel >= into) {
                throw UsageError(
                    fmt::format("--pick: there is no channel {} of {}", channel, into));
            }
            bank.pick.push_back(static_cast<std::size_t>(channel < 0 ? channel + into : channel));
        }
        check_usage([&] { bank.validate(); });
        Recording& recording = input_.open();
        const Device device = input_.device(3e8 / static_cast<double>(bank.oversample));
        options_.reading = input_.start_reading();
        Extraction result;
        check_usage([&] { result = channelize(device, recording, options_); });
        const bool are_apart = !result.outputs.empty() && result.outputs[0].info.channels == 1;
        std::vector<double> offsets;
        if (const std::optional<double> rate = input_.info().sample_rate; rate && !are_apart) {
            for (std::size_t place = 0; place < bank.picked(); ++place) {
                offsets.push_back(bank.frequency_of(bank.channel_at(place), *rate));
            }
        }
        output_.report(input_, device, result, are_apart ? "channel" : "", offsets);
        return 0;
    }

private:
    JobInput input_;
    JobOutput output_;
    ChannelizeOptions options_;
    std::vector<double> pick_;
    std::optional<std::size_t> taps_;
    std::optional<std::string> filter_;
};

}  // namespace

void add_channelize(Command& program) {
    attach<ChannelizeJob>(program.subcommand(
        "channelize", "Split a recording into equal channels, with a polyphase filter bank",
        {"twiddle channelize wide.sigmf-meta --into 100 --pick -2,7 -o channel.sigmf-data",
         "twiddle channelize wide.ci16 --into 1024 --oversample 2 -o channels.npy"}));
}

}  // namespace twiddle::cli
