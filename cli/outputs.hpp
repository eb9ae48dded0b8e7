#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "twiddle/output_file.hpp"

namespace twiddle::cli {

/// A path's extension in lower case, without the dot.
std::string kind_of(const std::filesystem::path& path);

/// The data file and the metadata file that either's name stands for.
std::vector<std::string> sigmf_pair(std::filesystem::path path);

/// A parser of output names that have one of these extensions.
std::function<std::string(const std::string&)> output_of_kind(std::vector<std::string> kinds);

/// Throws UsageError if the output is one of the inputs.
void refuse_input(const std::filesystem::path& output,
                  const std::vector<std::filesystem::path>& inputs);

/// Throws UsageError if both the output and the JSON would go to standard output.
void refuse_json_with_pipe(const std::string& output, bool json);

/// A line for a summary, or nothing if there are no files.
std::string summary_of(const std::vector<std::filesystem::path>& written);

/// A command's output files. They are opened before the work, so that a bad path fails early, and
/// none appears until all are written. A pipe whose reader fails costs none of the others. Only the
/// root rank has any.
class Outputs {
public:
    /// Throws UsageError if an output is an input or another output.
    Outputs(const std::vector<std::string>& paths,
            const std::vector<std::filesystem::path>& inputs);

    /// Throws UsageError if an output is one of these files too.
    void protect(const std::vector<std::filesystem::path>& inputs) const;

    [[nodiscard]] std::deque<OutputFile>& files() { return files_; }
    void commit();
    [[nodiscard]] std::string summary() const;

private:
    std::deque<OutputFile> files_;
};

}  // namespace twiddle::cli
