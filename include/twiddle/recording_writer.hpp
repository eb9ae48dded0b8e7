// Writes samples in the kind of file that a name stands for. It is in twiddle::io.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twiddle/output_file.hpp"
#include "twiddle/recording.hpp"

namespace twiddle {

/// A name that ends in .sigmf-data or .sigmf-meta gives both those files, .wav and .npy give those
/// kinds, and any other gives bare samples. The files appear whole or not at all.
///
/// A WAV file has I and Q as two channels, and is RF64 from 4 GiB. An array is [samples] or
/// [samples, channels], with a last axis of 2 for the I and Q of integers.
class RecordingWriter {
public:
    /// The format to store at this path. It is the one that is `asked` for, or that the extension
    /// names, or else the nearest to the samples' `own` that the kind of file holds exactly. Throws
    /// ArgumentError if those contradict each other or the kind of file.
    static Format format_for(const std::filesystem::path& path, const std::optional<Format>& asked,
                             const Format& own);
    /// The files that a path stands for, with that of the samples first.
    static std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

    /// It takes the format, the channels, the sample rate and any expected length from `info`.
    /// Throws ArgumentError if the kind of file cannot hold such samples, and FileError if it
    /// cannot be written.
    RecordingWriter(const std::filesystem::path& path, const RecordingInfo& info,
                    const PipeOptions& pipe = {});
    RecordingWriter(const RecordingWriter&) = delete;
    RecordingWriter& operator=(const RecordingWriter&) = delete;
    RecordingWriter(RecordingWriter&& other) noexcept;
    RecordingWriter& operator=(RecordingWriter&& other) noexcept;
    ~RecordingWriter();

    /// Takes whole samples of every channel, in the format.
    void write(std::span<const std::byte> samples);
    /// Writes what the kind of file can hold of `info`, which now has the captures and the times,
    /// and makes the files appear. It returns warnings of what was lost.
    std::vector<std::string> commit(const RecordingInfo& info, std::string_view description);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
