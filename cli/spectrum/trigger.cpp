#include "spectrum/trigger.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "numbers.hpp"
#include "team.hpp"

namespace twiddle::cli {

void TriggerChoices::declare(Command& command) {
    command.option(
        {"--mask", "FILE",
         "Test each frame against a limit table or a saved spectrum; exit with 3 if exceeded"},
        mask_, parse_text);
    command.option({"--margin", "DB", "Raise the mask by this many dB (default: 0)"}, margin_,
                   parse_number);
    command.option({"--capture", "FOLDER",
                    "Save the samples around each violation of the mask to this folder, as SigMF"},
                   folder_, parse_text);
    command.option({"--before", "TIME", "Time to capture before each violation (default: 0.1)"},
                   before_, parse_seconds);
    command.option({"--after", "TIME", "Time to capture after each violation (default: 0.1)"},
                   after_, parse_seconds);
    command.option({"--capture-limit", "BYTES",
                    "Maximum total size of the captures in the folder (default: 1Gi)"},
                   limit_, parse_count);
}

std::vector<std::filesystem::path> TriggerChoices::files() const {
    return mask_ ? std::vector<std::filesystem::path>{*mask_}
                 : std::vector<std::filesystem::path>{};
}

void TriggerChoices::prepare(SpectrumReport& report, std::size_t inputs) const {
    if (!folder_ && (before_ || after_ || limit_)) {
        throw UsageError("--before, --after and --capture-limit need --capture");
    }
    if (!mask_) {
        if (folder_ || margin_) {
            throw UsageError("--capture and --margin need a --mask to trigger on");
        }
        return;
    }
    TriggerOptions trigger{read_mask(*mask_), margin_.value_or(0),
                           report.detection.min_gap.value_or(0)};
    std::ranges::for_each(trigger.mask.warnings, warn);
    if (folder_) {
        if (inputs > 1) {
            throw UsageError("--capture is of one input; run each on its own");
        }
        const SaveOptions usual;
        trigger.capture = {*folder_, before_.value_or(usual.before), after_.value_or(usual.after),
                           limit_.value_or(usual.limit)};
    }
    report.trigger = std::move(trigger);
}

int TriggerChoices::exit_status(const SpectrumReport& report) {
    constexpr int violated = 3;
    if (!report.trigger) {
        return 0;
    }
    const bool is_root = team().is_root();
    if (team().share.any(std::ranges::any_of(report.inputs, [](const InputReport& input) {
            return input.analysis.violations.count != 0;
        }))) {
        return violated;
    }
    if (team().share.any(is_root &&
                         std::ranges::any_of(report.inputs, &InputReport::is_cut_short))) {
        report_error("the input was cut short, so the mask was tested on only a part of it");
        return 1;
    }
    return 0;
}

std::optional<TriggerOptions> TriggerChoices::wanted(const SpectrumReport& report,
                                                     const RecordingInfo& info, bool announces) {
    std::optional<TriggerOptions> trigger = report.trigger;
    if (trigger && announces) {
        trigger->on_violation = [&report, &info](const Violation& violation) {
            inform(fmt::format("{} is over the mask {}", printable(info.name),
                               describe_violation(report, info, violation)));
        };
        trigger->on_warning = warn;
    }
    return trigger;
}

}  // namespace twiddle::cli
