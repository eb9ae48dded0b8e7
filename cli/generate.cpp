#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/signal.hpp"

namespace twiddle::cli {
namespace {

enum class Kind : std::uint8_t { tone, noise, chirp, burst, demo };

class GenerateJob {
public:
    explicit GenerateJob(Kind kind) : kind_(kind) {}

    void declare(Command& command) {
        command.option(
            {"-o,--output", "FILE",
             "Write a .sigmf-data or a raw file such as .cf32; - is standard output", true},
            output_, parse_text);
        command.option(
            {"--format", "TYPE", "Sample type to write (default: from the name, or else cf32)"},
            format_, parse_format);
        command.option({"--rate", "HZ", "Sample rate (default: 1M)"}, rate_, parse_positive);
        command.option({"--center", "HZ", "Centre frequency to store in the SigMF metadata"},
                       center_, parse_number);
        command.option({"--samples", "N", "Length of the signal in samples (default: 2^20)"},
                       samples_, count_between(1, max_samples));
        command.option(
            {"--duration", "TIME",
             "Length of the signal as a time, such as 1.5 or 100ms, in place of --samples"},
            duration_, parse_seconds);
        if (kind_ != Kind::noise && kind_ != Kind::demo) {
            command.repeated(
                {"--frequency", "HZ",
                 kind_ == Kind::chirp
                     ? "Offset from the centre at which a sweep starts; may be repeated (default: "
                       "-rate / 4)"
                     : "Offset of a tone from the centre; may be repeated (default: rate / 8)"},
                frequencies_, parse_number);
            command.option({"--noise", "RMS", "RMS level of added white noise (default: 0)"},
                           noise_, parse_at_least_zero);
        }
        if (kind_ != Kind::demo) {
            command.option({"--amplitude", "A",
                            kind_ == Kind::noise
                                ? "RMS level of the noise, where 1 is full scale (default: 0.1)"
                                : "Amplitude of each tone, where 1 is full scale (default: 0.5)"},
                           amplitude_, parse_positive);
        }
        if (kind_ == Kind::chirp) {
            command.option({"--end-frequency", "HZ",
                            "Offset from the centre at which the sweep ends (default: rate / 4)"},
                           end_frequency_, parse_number);
        }
        if (kind_ == Kind::burst) {
            command.option({"--burst-start", "N",
                            "First sample of the burst (default: the middle of the signal)"},
                           burst_start_, parse_count);
            command.option(
                {"--burst-samples", "N", "Length of the burst in samples (default: 2048)"},
                burst_samples_, parse_count);
        }
        command.option({"--seed", "N", "Random seed for the noise (default: 1)"}, seed_,
                       parse_count);
        declare_json(command, json_);
    }

    int run() {
        const RecordingInfo info = describe_recording();
        const Signal signal = make_signal(info.samples.value_or(0));
        if (center_ && !is_sigmf()) {
            warn(
                "bare samples hold no centre frequency or sample rate, so --center has no effect; "
                "write a .sigmf-data to keep both");
        }
        if (output_ == "-") {
            write_samples(signal, info, [](std::span<const std::byte> bytes) {
                print({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
            });
            return 0;
        }
        Outputs outputs{is_sigmf() ? sigmf_pair(output_) : std::vector{output_}, {}};
        OutputFile& data = outputs.files().front();
        data.expect(info.samples.value_or(0) * info.stride());
        const std::size_t clipped = write_samples(
            signal, info, [&](std::span<const std::byte> bytes) { data.write(bytes); });
        if (is_sigmf()) {
            outputs.files().back().write(sigmf_metadata(info, "A generated test signal"));
        }
        outputs.commit();

        Json result = json_result("cpu");
        result["output"] = {{"format", to_string(info.format)},
                            {"samples", info.samples.value_or(0)},
                            {"sample_rate", rate_},
                            {"clipped", clipped}};
        print(json_ ? to_line(result)
                    : fmt::format("{} samples of {} at {}\n{}", info.samples.value_or(0),
                                  to_string(info.format), with_unit(rate_, "S/s", 9),
                                  outputs.summary()));
        return 0;
    }

private:
    static constexpr std::array<std::string_view, 7> containers{"wav", "npy",   "csv", "tsv",
                                                                "txt", "sigmf", "zip"};
    static constexpr std::uint64_t max_samples = std::uint64_t{1} << 48;

    [[nodiscard]] bool is_sigmf() const { return kind_of(output_).starts_with("sigmf-"); }

    [[nodiscard]] RecordingInfo describe_recording() const {
        const std::optional<Format> named = format_of_extension(output_);
        if (const std::string kind = kind_of(output_); std::ranges::count(containers, kind) != 0) {
            throw UsageError(fmt::format(
                "generate writes bare samples, which a .{} file does not hold; end the name "
                "in .sigmf-data or a type such as .cf32",
                kind));
        }
        if (!named && !format_ && !is_sigmf() && output_ != "-") {
            throw UsageError(
                fmt::format("the sample type of '{}' is unknown; give --format, or end the "
                            "name in .sigmf-data or a type such as .cf32",
                            output_));
        }
        if (named && format_ && *named != *format_) {
            throw UsageError(
                fmt::format("'{}' would be read back as {}, not {}; give it another name", output_,
                            to_string(*named), to_string(*format_)));
        }
        if (samples_ && duration_) {
            throw UsageError("--samples and --duration contradict each other; give one of them");
        }
        const double samples = duration_ ? std::round(*duration_ * rate_) : 0x1p20;
        if (samples < 1 || samples > max_samples) {
            throw UsageError("--duration: it must hold from 1 to 2^48 samples");
        }
        RecordingInfo info;
        info.format = format_.value_or(named.value_or(Format::cf32));
        info.sample_rate = rate_;
        info.samples = samples_.value_or(static_cast<std::uint64_t>(samples));
        info.captures = {{0, center_}};
        return info;
    }

    [[nodiscard]] double in_cycles(double hertz) const {
        if (std::abs(hertz) > rate_ / 2) {
            throw UsageError(
                fmt::format("{} is outside the band; a frequency is an offset from the "
                            "centre, within half the rate",
                            with_unit(hertz, "Hz", 9)));
        }
        return hertz / rate_;
    }

    [[nodiscard]] Signal make_signal(std::uint64_t samples) const {
        const std::uint64_t burst_start = burst_start_.value_or(samples / 2);
        if (kind_ == Kind::noise) {
            return {{}, amplitude_.value_or(0.1), seed_};
        }
        if (kind_ == Kind::demo) {
            return {{{-0.3125, 0.25},
                     {0.0625, 0.02},
                     {0.1875, 0.002},
                     {0.34, 0.1, 0, burst_start, burst_samples_}},
                    0.005,
                    seed_};
        }
        Signal signal{{}, noise_, seed_};
        const double usual = kind_ == Kind::chirp ? -rate_ / 4 : rate_ / 8;
        for (const double hertz : frequencies_.empty() ? std::vector{usual} : frequencies_) {
            Tone& tone =
                signal.tones.emplace_back(Tone{in_cycles(hertz), amplitude_.value_or(0.5)});
            if (kind_ == Kind::chirp) {
                tone.sweep = (in_cycles(end_frequency_.value_or(rate_ / 4)) - tone.frequency) /
                             static_cast<double>(samples);
            } else if (kind_ == Kind::burst) {
                if (burst_start >= samples) {
                    throw UsageError(
                        fmt::format("--burst-start: it must be under the {} samples", samples));
                }
                tone.first_sample = burst_start;
                tone.samples = burst_samples_;
            }
        }
        return signal;
    }

    /// Returns how many components were clipped.
    template <class Write>
    static std::size_t write_samples(const Signal& signal, const RecordingInfo& info,
                                     const Write& write) {
        constexpr std::uint64_t piece_samples = 1 << 16;
        const std::uint64_t samples = info.samples.value_or(0);
        ProgressBar bar{samples, "S"};
        std::vector<std::byte> piece;
        std::size_t clipped = 0;
        for (std::uint64_t first = 0; first < samples && !stop_requested();
             first += piece_samples) {
            piece.resize(std::min(piece_samples, samples - first) * info.stride());
            clipped += generate(signal, info.format, first, piece);
            write(piece);
            bar.advance(piece.size() / info.stride());
        }
        if (clipped != 0) {
            warn(fmt::format("{} values were clipped at full scale; lower --amplitude", clipped));
        }
        return clipped;
    }

    Kind kind_;
    std::string output_;
    std::optional<Format> format_;
    double rate_ = 1e6;
    std::optional<double> center_;
    std::optional<std::uint64_t> samples_;
    std::optional<double> duration_;
    std::vector<double> frequencies_;
    std::optional<double> end_frequency_;
    std::optional<double> amplitude_;
    double noise_ = 0;
    std::optional<std::uint64_t> burst_start_;
    std::uint64_t burst_samples_ = 2048;
    std::uint64_t seed_ = 1;
    bool json_ = false;
};

}  // namespace

void add_generate(Command& program) {
    const std::string tone =
        "twiddle generate tone --frequency 100k --noise 0.01 -o tone.sigmf-data";
    const std::string noise = "twiddle generate noise --duration 10 --rate 2.4M -o noise.cu8";
    Command generate =
        program.subcommand("generate", "Write a test signal or a test halo", {tone, noise});
    attach<GenerateJob>(generate.subcommand("tone", "Write one or more steady tones", {tone}),
                        Kind::tone);
    attach<GenerateJob>(generate.subcommand("noise", "Write white Gaussian noise", {noise}),
                        Kind::noise);
    attach<GenerateJob>(
        generate.subcommand(
            "chirp", "Write a linear frequency sweep",
            {"twiddle generate chirp --frequency -200k --end-frequency 300k -o chirp.cf32"}),
        Kind::chirp);
    attach<GenerateJob>(
        generate.subcommand("burst", "Write a short tone in silence or in noise",
                            {"twiddle generate burst --samples 100M --noise 0.01 -o burst.ci16"}),
        Kind::burst);
    attach<GenerateJob>(generate.subcommand("demo", "Write three tones, noise and one short burst",
                                            {"twiddle generate demo -o demo.sigmf-data"}),
                        Kind::demo);
    add_halo(generate);
}

}  // namespace twiddle::cli
