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
                        "A .npy or - for all channels side by side; any other name, or a folder, "
                        "for a numbered recording each");
        command.option({"--into", "N", "The number of channels, from 2 to 2^20", true}, bank.into,
                       count_between(2, Limits::max_channels));
        command.option({"--pick", "LIST",
                        "Those to write, such as 0,3,10:12; channel 0 is at the centre, and -1 is "
                        "the next under it (all)"},
                       pick_, [](const std::string& text) {
                           return parse_series(text, Limits::max_channels);
                       });
        command.option({"--oversample", "N", "1, or 2 for twice the rate and a flat channel (1)"},
                       bank.oversample, count_between(1, 2));
        command.option({"--taps", "N", "The prototype filter's length for each channel (16)"},
                       taps_, count_between(2, Limits::max_taps));
        command.option({"--filter", "FILE", "Your own prototype's taps, at the input's rate"},
                       filter_, parse_text);
        input_.declare(command, "The one to split, from 0, of a recording that has several");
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
