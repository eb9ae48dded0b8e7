#pragma once

/// @file
/// Writes samples as a SigMF, WAV, .npy or raw file. Link with `twiddle::io`.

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

/// Writes samples in the kind of file that the path's extension names. A path that ends in
/// .sigmf-data or .sigmf-meta gives both SigMF files, .wav and .npy give those kinds, and other
/// paths give raw samples. Extensions of kinds that cannot be written, such as .csv or .h5, throw
/// `ArgumentError`. The files appear complete at `commit`, or not at all.
///
/// A WAV file has I and Q as two channels, and is RF64 from 4 GiB up. An array has the shape
/// `[samples]` or `[samples, channels]`, with an extra last axis of 2 for the I and Q of integer
/// samples.
class RecordingWriter {
public:
    /// Returns the format in which to store samples of the format `own` at this path. It is `asked`
    /// if that is set, or else the format that the extension names. Failing both, it is the format
    /// nearest to `own` in which the kind of file holds the samples exactly. Throws `ArgumentError`
    /// if `asked` contradicts the extension, or if the format does not suit the samples or the kind
    /// of file.
    static Format format_for(const std::filesystem::path& path, const std::optional<Format>& asked,
                             const Format& own);
    /// Returns the files that would be written for a path, with the file of samples first.
    static std::vector<std::filesystem::path> files_of(const std::filesystem::path& path);

    /// Prepares to write samples with the format, channels, sample rate and any expected length in
    /// `info`. Throws `ArgumentError` if the kind of file cannot hold such samples, and `FileError`
    /// if the file cannot be written.
    RecordingWriter(const std::filesystem::path& path, const RecordingInfo& info,
                    const PipeOptions& pipe = {});
    RecordingWriter(const RecordingWriter&) = delete;
    RecordingWriter& operator=(const RecordingWriter&) = delete;
    RecordingWriter(RecordingWriter&& other) noexcept;
    RecordingWriter& operator=(RecordingWriter&& other) noexcept;
    ~RecordingWriter();

    /// Appends whole samples of every channel, in the format that the constructor was given. Throws
    /// `FileError` if the write fails.
    void write(std::span<const std::byte> samples);
    /// Writes the metadata, and makes the files appear. Pass the final `info`, with its captures
    /// and times. Returns warnings about what this kind of file cannot record. Throws `FileError`
    /// if a write fails.
    std::vector<std::string> commit(const RecordingInfo& info, std::string_view description);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
