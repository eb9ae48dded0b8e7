#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "common_options.hpp"
#include "flags.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "spectrum/page.hpp"
#include "spectrum/products.hpp"
#include "spectrum/trigger.hpp"
#include "spectrum/workload.hpp"
#include "subcommands.hpp"
#include "twiddle/error.hpp"

namespace twiddle::cli {
namespace {

class SpectrumJob : SharedJob {
public:
    void declare(Command& command) {
        SpectrumOptions& options = report_.options;
        command.repeated(
            {"INPUT", "",
             "Recordings, named pipes, or a radio such as soapy:driver=rtlsdr; - is standard input",
             true},
            paths_, parse_text);
        command.repeated(
            {"-o,--output", "FILE",
             "Write a .png, .svg, .json, .csv, .npy, or .sigmf-meta of bursts; may be repeated"},
            output_paths_, output_of_kind({"png", "svg", "json", "csv", "npy", "sigmf-meta"}));
        declare_json(command, json_);
        command.section("Input");
        input_.declare(command);
        command.flag("--real", "Read I and Q as two real channels", input_.real);
        command.section("FFT");
        command.option({"--fft", "N", "FFT size, from 2 to 2^24 (default: 1024)"}, fft_size_,
                       parse_count);
        command.option({"--window", "NAME",
                        "Window: rect, hann, hamming, blackman, blackman-harris, flattop or "
                        "kaiser:BETA (default: hann)"},
                       options.window, parse_window);
        command.option({"--overlap", "FRACTION",
                        "Fraction by which frames overlap, from 0 to under 1 (default: 0.5)"},
                       options.overlap, parse_number);
        command.option(
            {"--taps", "N",
             "Taps per bin of a polyphase filter bank; 4 or 8 cuts leakage (default: 1, no bank)"},
            options.taps, count_between(1, SpectrumOptions::max_taps));
        command.flag("--detrend", "Subtract each frame's mean, to remove the spike at DC",
                     options.detrend);
        command.option(
            {"--scale", "KIND",
             "Scale of the levels: power, in dBFS, or density, in dBFS/Hz (default: power)"},
            options.scale, one_of<Scale>({{"power", Scale::power}, {"density", Scale::density}}));
        products_.declare(command, report_);
        command.section("Mask");
        trigger_.declare(command);
        command.section("Live");
        command.option(
            {"--interval", "TIME",
             "Print a spectrum this often, as a CSV row or, with --json, a line of JSON"},
            interval_, parse_seconds);
        command.option({"--trace", "NAME",
                        "Trace for --interval, the waterfall and --survey: max, mean or min "
                        "(default: max; mean for --survey)"},
                       report_.trace, parse_trace);
        serve_.declare(
            command,
            "Show the spectrum live in a browser, where you can also seek and zoom in a file");
        command.section("Device");
        device_.declare(command);
    }

    int run() {
        report_.options.calibration = report_.calibration.value_or(0);
        report_.options.fft_size = fft_size_.value_or(report_.options.fft_size);
        check_options();
        std::vector<std::string> paths = output_paths_;
        std::ranges::copy(products_.paths(), std::back_inserter(paths));
        Outputs outputs{paths, {paths_.begin(), paths_.end()}};
        outputs.protect(trigger_.files());
        trigger_.prepare(report_, paths_.size());
        open_inputs();
        plan_frames();
        products_.check(recordings_, output_paths_);
        for (const Recording& recording : recordings_) {
            outputs.protect(recording.info().files);
            wanted_.push_back(
                products_.wanted(report_, recording.info(), output_paths_, serve_.is_on));
            if (wanted_.back().waterfall && report_.trace == &Traces::min && !interval_) {
                throw UsageError("a waterfall shows the max or the mean; leave out --trace min");
            }
        }
        has_outputs_ = !paths.empty();
        // A stream may never end, so there a closed pipe is what ends the run.
        if (has_outputs_ && total_samples()) {
            outlive_closed_output();
        }
        // A search for bursts waits for one thread of the host, so a card would not shorten it.
        const Device device = device_.open(
            wanted_.front().bursts ? 0 : cpu_seconds_of(report_, recordings_),
            [this](const std::stop_token& stop) { read_ahead(recordings_.front(), stop); });
        report_.device = device.info();
        if (serve_.is_on) {
            page_.emplace(serve_, report_, recordings_, input_, device_.thread_count());
        }

        const bool all_well = analyze_all(device);
        if (report_.inputs.empty()) {
            return 1;
        }
        for (std::size_t index = 0; index < outputs.files().size(); ++index) {
            outputs.files()[index].write(index < output_paths_.size()
                                             ? render(kind_of(paths[index]))
                                             : products_.render(report_, paths[index]));
        }
        outputs.commit();
        if (!interval_ && team().is_root()) {
            print(json_ ? to_json(report_) : summary(report_) + outputs.summary());
        }
        if (page_) {
            web::Server::wait_for_stop();
        }
        return all_well ? TriggerChoices::exit_status(report_) : 1;
    }

private:
    static constexpr std::size_t max_inputs = 256;

    void check_options() const {
        SpectrumOptions options = report_.options;
        options.sample_rate = input_.recording.sample_rate;
        options.center = input_.recording.center.value_or(0);
        check_usage([&] { options.validate(); });
        if (fft_size_ && report_.rbw) {
            throw UsageError("--rbw chooses the FFT size; leave out --fft");
        }
        if (report_.shows_bursts && interval_ && output_paths_.empty()) {
            throw UsageError(
                "with --interval there is no summary, so give --bursts a file with -o");
        }
        check_usage([&] { report_.detection.validate(); });
        if (paths_.size() > max_inputs) {
            throw UsageError(
                fmt::format("{} inputs are too many; the most is {}", paths_.size(), max_inputs));
        }
        if (std::ranges::count(paths_, "-") > 1) {
            throw UsageError("standard input can be read only once");
        }
        if (std::ranges::count(paths_, "-") != 0 && !team().is_single_rank()) {
            throw UsageError("ranks cannot share standard input; save it, or use twiddle");
        }
        serve_.check();
    }

    /// Pipes come last, since one may keep us waiting for its header while a file has an error.
    void open_inputs() {
        std::vector<std::optional<Recording>> opened(paths_.size());
        for (const bool pipes : {false, true}) {
            for (std::size_t index = 0; index < paths_.size(); ++index) {
                std::error_code ignored;
                if (pipes ==
                    (paths_[index] == "-" || std::filesystem::is_other(paths_[index], ignored))) {
                    check_input(opened[index].emplace(input_.open(paths_[index])).info());
                }
            }
        }
        for (std::optional<Recording>& recording : opened) {
            recordings_.push_back(std::move(recording).value());
        }
    }

    [[nodiscard]] Zoom zoom_of(const RecordingInfo& info) const {
        Zoom zoom;
        check_usage([&] {
            zoom = plan_zoom(
                info, {.spectrum = report_.options, .span = report_.span, .rbw = report_.rbw});
        });
        return zoom;
    }

    void check_input(const RecordingInfo& info) {
        report_.zoom = zoom_of(info);
        report_.options.fft_size = report_.zoom.fft_size;
        check_interval(info);
    }

    /// All the inputs share one FFT size.
    void plan_frames() {
        const RecordingInfo& first = recordings_.front().info();
        report_.zoom = zoom_of(first);
        for (const Recording& recording : recordings_) {
            if ((report_.span || report_.rbw) &&
                recording.info().sample_rate != first.sample_rate) {
                throw UsageError(
                    "with --span or --rbw the inputs must have one sample rate; run each on its "
                    "own");
            }
            report_.zoom.bins = std::max(report_.zoom.bins, zoom_of(recording.info()).bins);
        }
    }

    [[nodiscard]] double interval_samples(const RecordingInfo& info) const {
        constexpr double longest = 0x1p62;
        const double rate = info.sample_rate.value_or(0);
        if (page_ && !interval_) {
            const auto hop = static_cast<double>(report_.hop());
            return std::min(std::ceil(rate / SpectrumPage::rows_per_second / hop) * hop, longest);
        }
        return std::min(std::round(interval_.value_or(0) * rate), longest);
    }

    void check_interval(const RecordingInfo& info) const {
        if ((interval_ || serve_.is_on) && !info.sample_rate) {
            throw UsageError(fmt::format("{} needs the sample rate of '{}'; give --rate",
                                         interval_ ? "--interval" : "--serve", info.name));
        }
        if (interval_ && interval_samples(info) < static_cast<double>(report_.hop())) {
            throw UsageError(
                fmt::format("--interval must be at least the {} samples from one frame to the next",
                            report_.hop()));
        }
    }

    [[nodiscard]] std::optional<std::uint64_t> total_samples() const {
        std::uint64_t total = 0;
        for (const Recording& recording : recordings_) {
            const std::optional<std::uint64_t> samples = recording.info().samples;
            if (!samples) {
                return std::nullopt;
            }
            total += *samples * recording.info().channels;
        }
        return total;
    }

    /// Reads each input on a thread of its own or, in a team, one after another. Returns whether
    /// all succeeded.
    bool analyze_all(const Device& device) {
        stop_on_signals();
        if (interval_ && !json_) {
            print(interval_csv_header(report_.zoom.bins));
        }
        team().barrier();
        const Stopwatch stopwatch;
        const std::optional<std::uint64_t> total = total_samples();
        ProgressBar bar{total ? std::optional{team().share.of(*total).count} : std::nullopt, "S"};
        const std::launch launch =
            team().is_single_rank() ? std::launch::async : std::launch::deferred;
        std::vector<std::future<std::optional<InputReport>>> results;
        for (std::size_t index = 0; index < recordings_.size(); ++index) {
            results.push_back(
                std::async(launch, &SpectrumJob::analyze_one, this, device, index, std::ref(bar)));
        }
        for (auto& result : results) {
            if (std::optional<InputReport> input = result.get()) {
                report_.inputs.push_back(std::move(*input));
            }
        }
        report_.seconds = stopwatch.seconds();
        report_.interrupted = team().share.any(stop_requested());
        return failures_ == 0;
    }

    /// An error ends this input alone, and is reported as it happens. In a team it ends the job.
    std::optional<InputReport> analyze_one(const Device& shared, std::size_t index,
                                           ProgressBar& bar) {
        Recording& recording = recordings_[index];
        InputReport input{index, recording.info(), {}};
        const auto at_once =
            static_cast<unsigned>(team().is_single_rank() ? recordings_.size() : 1);
        AnalysisOptions options{.spectrum = report_.options,
                                .products = wanted_[index],
                                .threads = std::max(device_.thread_count() / at_once, 1U),
                                .live = serve_.is_on,
                                .share = team().share,
                                .span = report_.span,
                                .rbw = report_.rbw};
        // A run that may go on for hours, or that prints no summary, tells of violations at once.
        options.trigger =
            TriggerChoices::wanted(report_, input.info, !input.info.samples || interval_ || page_);
        options.progress = [&, reported = std::uint64_t{0}](std::uint64_t samples) mutable {
            bar.advance((samples - std::exchange(reported, samples)) * input.info.channels);
            return !stop_requested();
        };
        options.interval = static_cast<std::uint64_t>(interval_samples(input.info));
        std::string held_rows;  // until the shares before this one have printed theirs
        options.on_interval = [&](const Interval& interval) {
            if (page_) {
                page_->add(index, interval);
            }
            if (interval_ && team().is_root()) {
                print(rows_of(input, interval));
            } else if (interval_) {
                held_rows += rows_of(input, interval);
            }
        };
        try {
            input.analysis = analyze(shared, recording, options);
        } catch (const Error& error) {
            if (!team().is_single_rank()) {
                throw;
            }
            if (page_) {
                page_->end(index, with_flags(error.what()));
            }
            // An input that had sent nothing when the user stopped the run is no failure.
            const bool was_cut_off = stop_requested() && recordings_.size() > 1;
            (was_cut_off ? warn : report_error)(error.what());
            failures_ += was_cut_off ? 0 : 1;
            return std::nullopt;
        }
        if (page_) {
            page_->end(index, "the input has ended");
        }
        team().print_in_rank_order(held_rows);
        team().merge(input.analysis);
        input.is_cut_short = is_cut_short(input);
        if ((!team().is_single_rank() || has_outputs_ || (!interval_ && !page_)) &&
            input.analysis.samples < input.info.samples) {
            input.analysis.warnings.push_back(fmt::format(
                "stopped after {} of the {} samples of '{}'{}", input.analysis.samples,
                input.info.samples.value_or(0), input.info.name,
                team().is_single_rank()
                    ? ""
                    : "; each rank read from the start of its share, so there are gaps"));
        }
        if (has_outputs_ && !input.info.samples && was_stopped_by_output()) {
            input.analysis.warnings.push_back(
                fmt::format("standard output was closed, so the outputs have only the first {} "
                            "samples of '{}'",
                            input.analysis.samples, input.info.name));
        }
        std::ranges::for_each(input.analysis.warnings, warn);
        return input;
    }

    [[nodiscard]] bool is_cut_short(const InputReport& input) const {
        const RecordingInfo& info = input.info;
        const double wanted =
            input_.recording.duration.value_or(HUGE_VAL) * info.sample_rate.value_or(1);
        return input.analysis.samples < info.samples ||
               (is_radio_name(info.name) && !stop_requested() &&
                static_cast<double>(input.analysis.samples) + 1 < wanted);
    }

    /// What --interval prints.
    [[nodiscard]] std::string rows_of(const InputReport& input, const Interval& interval) const {
        std::string text;
        for (const RecordingSpectrum& spectrum : interval.spectra) {
            const IntervalReport line{report_, input, interval.first_sample, spectrum};
            text += json_ ? to_json(line)
                          : to_csv(line, report_.trace != nullptr ? report_.trace : &Traces::max);
        }
        return text;
    }

    [[nodiscard]] std::string render(const std::string& kind) const {
        if (kind == "json") {
            return to_json(report_);
        }
        if (kind == "csv") {
            return report_.shows_bursts ? bursts_to_csv(report_) : to_csv(report_);
        }
        if (kind == "sigmf-meta") {
            return to_annotations(report_);
        }
        return kind == "npy" ? to_npy(report_) : to_picture(report_, kind, PictureContent::traces);
    }

    std::vector<std::string> paths_;
    std::vector<std::string> output_paths_;
    InputOptions input_;
    DeviceOptions device_;
    web::ServeOptions serve_;
    std::optional<double> interval_;
    std::optional<std::size_t> fft_size_;
    ProductChoices products_;
    TriggerChoices trigger_;
    bool json_ = false;

    bool has_outputs_ = false;
    std::vector<Recording> recordings_;
    std::vector<ProductOptions> wanted_;  // of each
    SpectrumReport report_;
    std::atomic<int> failures_ = 0;
    std::optional<SpectrumPage> page_;
};

}  // namespace

void add_spectrum(Command& program) {
    attach<SpectrumJob>(program.subcommand(
        "spectrum",
        "Measure the max-hold, mean and min spectra of every frame of a recording or stream",
        {"twiddle spectrum g001_433.92M_250k.cu8 -o spectrum.png",
         "twiddle spectrum capture.bin --format ci16 --rate 20M --center 2.44G --fft 4096 --json",
         "twiddle spectrum capture.sigmf-meta --bursts -o bursts.csv -o bursts.png",
         "twiddle spectrum capture.sigmf-meta --span 433.915M:433.925M --rbw 1 -o zoom.png",
         "twiddle spectrum soapy:driver=rtlsdr --rate 2M --center 100M --mask quiet.csv",
         "rtl_sdr -s 2.4M - | twiddle spectrum - --format cu8 --rate 2.4M --interval 1 --json",
         "rtl_sdr -s 2M - | twiddle spectrum - --format cu8 --rate 2M --serve"}));
}

}  // namespace twiddle::cli
