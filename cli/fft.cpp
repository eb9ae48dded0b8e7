#include <fmt/format.h>

#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/file_fft.hpp"

namespace twiddle::cli {
namespace {

class FftJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "", "A .npy array, a recording or a radio; - is standard input", true}, path_,
            parse_text);
        command.option({"-o,--output", "FILE", "Write the transform to this .npy file"}, output_,
                       output_of_kind({"npy"}));
        command.flag("--inverse", "Compute the inverse transform, from frequencies to samples",
                     options_.inverse);
        command.flag("--real", "Compute a real transform: rfft, or irfft with --inverse",
                     options_.real);
        command.option(
            {"--dims", "N", "Number of axes to transform, counted from the last axis (default: 1)"},
            options_.dims, count_between(1, FftOptions::max_rank));
        command.option(
            {"--length", "N",
             "Transform length: crops or pads an array's last axis, or cuts a recording into rows"},
            options_.length, count_between(1, FftOptions::max_length));
        command.option(
            {"--norm", "KIND",
             "Normalisation, as in NumPy: backward, ortho or forward (default: backward)"},
            options_.norm,
            one_of<Norm>({{"backward", Norm::backward},
                          {"ortho", Norm::ortho},
                          {"forward", Norm::forward}}));
        command.flag("--verify",
                     "Compare the result with double precision on the CPU, and time each stage",
                     options_.verify);
        input_.declare(command);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        if (!output_ && !options_.verify) {
            throw UsageError("there is nothing to do; give -o FILE.npy, --verify or both");
        }
        Outputs outputs{output_ ? std::vector{*output_} : std::vector<std::string>{}, {path_}};
        OutputFile* const file = output_ ? &outputs.files().front() : nullptr;
        FileFft job = open();
        if (file != nullptr) {
            check_usage([&] { job.check_output(*file); });
        }
        if (!job.rows()) {
            stop_on_signals();
        }
        // Only work that is heavy for its bytes repays the trip over the bus.
        constexpr double points_per_second = 5e8;
        const Device device =
            device_.open(static_cast<double>(job.input_shape().size()) / points_per_second);
        const FileFftResult result = transform(job, device, file);
        std::ranges::for_each(result.warnings, warn);
        outputs.commit();
        print(json_ ? to_json(device, result) : summary(device, result) + outputs.summary());
        return 0;
    }

private:
    [[nodiscard]] FileFft open() const {
        const std::string kind = is_radio_name(path_) ? "" : kind_of(path_);
        if (kind == "npy") {
            if (input_.recording != RecordingOptions{} || input_.iq) {
                throw UsageError(
                    "--format, --iq, --start and their like are for recordings; an array is taken "
                    "whole and as it is");
            }
            return FileFft{path_, options_};
        }
        // These two are mistakes of usage, which have a status of their own.
        if (options_.dims != 1) {
            throw UsageError("a recording has one axis to transform; leave out --dims");
        }
        InputOptions input = input_;
        // Two columns of text do not say what they are, and here --real settles it.
        input.real = options_.real && !options_.inverse && !input.iq &&
                     (kind == "csv" || kind == "tsv" || kind == "txt");
        Recording recording = input.open(path_);
        if (!options_.length && !recording.info().samples) {
            throw UsageError("a stream must be cut into rows; give --length");
        }
        return FileFft{std::move(recording), options_};
    }

    static FileFftResult transform(FileFft& job, const Device& device, OutputFile* file) {
        ProgressBar bar{job.rows(), "rows"};
        std::uint64_t shown = 0;
        return job.run(device, file, [&](std::uint64_t rows) {
            bar.advance(rows - std::exchange(shown, rows));
            return !stop_requested();
        });
    }

    static std::string type_name(const NpyType& type) {
        return fmt::format("{}{}", type.is_complex() ? "complex" : "float", 8 * type.bytes);
    }

    [[nodiscard]] std::string summary(const Device& device, const FileFftResult& outcome) const {
        std::string text =
            fmt::format("{} {} transform(s) of {}, giving {} {}\nRan on {}: {}\n", outcome.rows,
                        options_.inverse ? "inverse" : "forward",
                        to_string(outcome.transform_shape), type_name(outcome.type),
                        to_string(outcome.shape), describe(device.info()), outcome.method);
        if (options_.verify) {
            for (const auto& [stage, seconds] : stages(outcome)) {
                text += fmt::format("  {:<10} {:9.3f} ms\n", stage, seconds * 1e3);
            }
            text +=
                fmt::format("  {:<10} {:9.2e} (relative L2, against double precision on the CPU)\n",
                            "error", outcome.error.value_or(0));
        }
        return text;
    }

    [[nodiscard]] std::string to_json(const Device& device, const FileFftResult& outcome) const {
        Json result = json_result(device.info().id);
        result["method"] = outcome.method;
        result["rows"] = outcome.rows;
        add_overflows(result, outcome.overflows);
        const std::span shape = outcome.shape.extents();
        result["output"] = {{"shape", std::vector(shape.begin(), shape.end())},
                            {"dtype", type_name(outcome.type)}};
        for (const auto& [stage, seconds] : stages(outcome)) {
            result["stage_seconds"][stage] = seconds;
        }
        if (options_.verify) {
            result["verify"] = {{"error", outcome.error.value_or(0)}};
        }
        return to_line(result);
    }

    static std::array<std::pair<const char*, double>, 4> stages(const FileFftResult& outcome) {
        return {{{"plan", outcome.plan_seconds},
                 {"upload", outcome.upload_seconds},
                 {"transform", outcome.transform_seconds},
                 {"download", outcome.download_seconds}}};
    }

    std::string path_;
    std::optional<std::string> output_;
    FileFftOptions options_;
    InputOptions input_;
    DeviceOptions device_;
    bool json_ = false;
};

}  // namespace

void add_fft(Command& program) {
    attach<FftJob>(program.subcommand("fft",
                                      "Transform an array or a recording, as numpy.fft would",
                                      {"twiddle fft signals.npy -o bins.npy --verify",
                                       "twiddle fft images.npy -o bins.npy --dims 2 --real",
                                       "twiddle fft capture.ci16 --length 32768 -o rows.npy"}));
}

}  // namespace twiddle::cli
