// The options of a mask and of its captures.
#pragma once

#include "command.hpp"
#include "spectrum/report.hpp"

namespace twiddle::cli {

class TriggerChoices {
public:
    /// The exit status of a run that succeeded, and in which a frame was over the mask.
    static constexpr int violated = 3;

    void declare(Command& command);

    /// The mask's file, if there is one.
    [[nodiscard]] std::vector<std::filesystem::path> files() const;
    /// Reads the mask into the report. Throws UsageError for options that do not go together.
    void prepare(SpectrumReport& report, std::size_t inputs) const;
    /// For one input. If it `announces`, each violation goes to standard error as it starts.
    [[nodiscard]] static std::optional<TriggerOptions> wanted(const SpectrumReport& report,
                                                              const RecordingInfo& info,
                                                              bool announces);

private:
    std::optional<std::string> mask_;
    std::optional<double> margin_;
    std::optional<std::string> folder_;
    std::optional<double> before_;
    std::optional<double> after_;
    std::optional<std::uint64_t> limit_;
};

}  // namespace twiddle::cli
