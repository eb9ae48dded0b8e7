// The options that ask for more than the traces, and the files that hold it.
#pragma once

#include "command.hpp"
#include "spectrum/report.hpp"

namespace twiddle::cli {

Trace parse_trace(const std::string& text);

class ProductChoices {
public:
    void declare(Command& command, SpectrumReport& report);

    /// The files that these options name.
    [[nodiscard]] std::vector<std::string> paths() const;
    /// Throws UsageError for what cannot be made of these recordings.
    void check(std::span<const Recording> recordings,
               const std::vector<std::string>& outputs) const;
    /// What one recording's pass must make, for these options and the other outputs.
    [[nodiscard]] ProductOptions wanted(const SpectrumReport& report, const RecordingInfo& info,
                                        const std::vector<std::string>& outputs,
                                        bool is_served) const;

    /// The bytes of one of `paths()`.
    [[nodiscard]] std::string render(const SpectrumReport& report, const std::string& path) const;

private:
    std::optional<std::string> waterfall_path_;
    std::optional<std::string> persistence_path_;
    std::optional<std::string> survey_path_;
    std::optional<std::size_t> rows_;
    std::optional<PersistenceOptions> levels_;
    bool traces_only_ = false;
};

}  // namespace twiddle::cli
