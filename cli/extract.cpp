#include "numbers.hpp"
#include "sample_jobs.hpp"
#include "subcommands.hpp"
#include "twiddle/filter.hpp"

namespace twiddle::cli {
namespace {

class ExtractJob {
public:
    void declare(Command& command) {
        output_.declare(
            command,
            "Write a .sigmf-data, .wav, .npy or raw file such as .ci16; - is standard output");
        command.option(
            {"--band", "LOW:HIGH", "Frequencies to keep; the band's centre is shifted to 0 Hz"},
            options_.band, [](const std::string& text) {
                const auto [low, high] = parse_range(text);
                return Band{low, high};
            });
        command.option(
            {"--output-rate", "HZ",
             "Output sample rate (default: input rate / N, at least 1.25 times the band's width)"},
            options_.output_rate, parse_positive);
        command.option({"--filter", "FILE",
                        "File of low-pass filter taps, designed for the input's sample rate"},
                       filter_, parse_text);
        command.option({"--annotations", "FILE",
                        "Write a numbered recording for each annotation in this .sigmf-meta file"},
                       options_.annotations, parse_text);
        input_.declare(command, "Input channel to extract, counted from 0 (default: all)");
        input_.declare_rest(command);
    }

    int run() {
        options_.output = output_.options(input_);
        if (filter_) {
            options_.filter = read_taps(*filter_, FilterOptions::max_taps);
            options_.output.keep = {*filter_};
        }
        Recording& recording = input_.open();
        // A card gains nothing on a copy, nor on short bursts that each need a plan.
        const bool filters = options_.band || options_.output_rate || filter_;
        const Device device = input_.device(filters && !options_.annotations ? 4e8 : INFINITY);
        options_.reading = input_.start_reading();
        Extraction result;
        check_usage([&] { result = extract(device, recording, options_); });
        output_.report(input_, device, result, options_.annotations ? "annotation" : "");
        return 0;
    }

private:
    JobInput input_;
    JobOutput output_;
    ExtractOptions options_;
    std::optional<std::string> filter_;
};

}  // namespace

void add_extract(Command& program) {
    attach<ExtractJob>(program.subcommand(
        "extract", "Cut a band or a time out of a recording, resample it, or convert it",
        {"twiddle extract wide.sigmf-meta --band 100.2M:100.4M -o station.sigmf-data",
         "twiddle extract wide.sigmf-meta --annotations bursts.sigmf-meta -o bursts",
         "twiddle extract speech.wav --start 10 --duration 5 --output-rate 16k -o part.wav"}));
}

}  // namespace twiddle::cli
