#include "signal_output.hpp"

#include <algorithm>

#include "command.hpp"
#include "console.hpp"
#include "outputs.hpp"

namespace twiddle::cli {

SignalOutput::SignalOutput(const std::string& path, const RecordingInfo& info,
                           const std::filesystem::path& payload) {
    if (path == "-") {
        return;
    }
    check_usage([&] {
        files_ = RecordingWriter::files_of(path);
        for (const std::filesystem::path& file : files_) {
            refuse_input(file, {payload});
        }
        writer_.emplace(path, info);
    });
}

void SignalOutput::write(std::span<const std::byte> samples) {
    writer_ ? writer_->write(samples)
            : print({reinterpret_cast<const char*>(samples.data()), samples.size()});
}

std::string SignalOutput::commit(const RecordingInfo& info, const std::string& description) {
    if (writer_) {
        std::ranges::for_each(writer_->commit(info, description), warn);
    }
    return summary_of(files_);
}

}  // namespace twiddle::cli
