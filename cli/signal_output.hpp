#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/recording_writer.hpp"

namespace twiddle::cli {

/// Where a transmitter's samples go: to a recording of any kind, or raw to standard output.
class SignalOutput {
public:
    /// Throws UsageError if the path is the `payload`, or if its kind cannot hold such samples.
    SignalOutput(const std::string& path, const RecordingInfo& info,
                 const std::filesystem::path& payload);

    void write(std::span<const std::byte> samples);
    /// Makes the files appear, and returns the summary's line that names them.
    std::string commit(const RecordingInfo& info, const std::string& description);

private:
    std::vector<std::filesystem::path> files_;
    std::optional<RecordingWriter> writer_;
};

}  // namespace twiddle::cli
