#include "outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "command.hpp"
#include "console.hpp"
#include "team.hpp"

namespace twiddle::cli {
namespace {

namespace fs = std::filesystem;

bool same_file(const fs::path& first, const fs::path& second) {
    std::error_code error;
    if (fs::equivalent(first, second, error)) {
        return true;
    }
    const fs::path resolved = fs::weakly_canonical(fs::absolute(first, error), error);
    return !error && resolved == fs::weakly_canonical(fs::absolute(second, error), error);
}

}  // namespace

void refuse_input(const fs::path& output, const std::vector<fs::path>& inputs) {
    if (std::ranges::any_of(inputs, std::bind_front(same_file, output))) {
        throw UsageError(fmt::format("the output '{}' would replace an input; give it another name",
                                     output.string()));
    }
}

void refuse_json_with_pipe(const std::string& output, bool json) {
    if (output == "-" && json) {
        throw UsageError("--json and -o - would share standard output; leave out one of them");
    }
}

std::string summary_of(const std::vector<fs::path>& written) {
    std::string names;
    for (const fs::path& path : written) {
        names += (names.empty() ? "" : ", ") + printable(path.string());
    }
    return names.empty() ? "" : fmt::format("Wrote {}\n", names);
}

std::string kind_of(const fs::path& path) {
    return path.has_extension() ? lower_case(path.extension().string()).substr(1) : "";
}

std::vector<std::string> sigmf_pair(fs::path path) {
    return {path.replace_extension(".sigmf-data"), path.replace_extension(".sigmf-meta")};
}

std::function<std::string(const std::string&)> output_of_kind(std::vector<std::string> kinds) {
    return [kinds = std::move(kinds)](const std::string& path) {
        if (std::ranges::find(kinds, kind_of(path)) == kinds.end()) {
            std::string list;
            for (const std::string& kind : kinds) {
                list += (list.empty() ? "." : &kind == &kinds.back() ? " or ." : ", .") + kind;
            }
            throw UsageError(fmt::format("the kind of '{}' is unknown; end it in {}", path, list));
        }
        return path;
    };
}

Outputs::Outputs(const std::vector<std::string>& paths, const std::vector<fs::path>& inputs) {
    if (!team().is_root()) {
        return;
    }
    for (const std::string& path : paths) {
        refuse_input(path, inputs);
        if (std::ranges::any_of(
                files_, [&](const OutputFile& file) { return same_file(path, file.path()); })) {
            throw UsageError(fmt::format("the output '{}' is named twice", path));
        }
        files_.emplace_back(path, PipeOptions{.keep_waiting = [] { return !stop_requested(); },
                                              .defer_errors = paths.size() > 1});
    }
}

void Outputs::protect(const std::vector<fs::path>& inputs) const {
    for (const OutputFile& file : files_) {
        refuse_input(file.path(), inputs);
    }
}

void Outputs::commit() {
    std::ranges::for_each(files_, &OutputFile::flush);
    std::vector<OutputFile*> pipes;
    for (OutputFile& file : files_) {
        if (file.is_pipe()) {
            pipes.push_back(&file);
        } else {
            file.commit();
        }
    }
    std::ranges::for_each(pipes, &OutputFile::commit);
}

std::string Outputs::summary() const {
    std::vector<fs::path> paths;
    std::ranges::transform(files_, std::back_inserter(paths), &OutputFile::path);
    return summary_of(paths);
}

}  // namespace twiddle::cli
