// One recording that a job writes, and the names of several.
#pragma once

#include <complex>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/extraction.hpp"
#include "twiddle/recording_writer.hpp"

namespace twiddle::jobs {

/// Whether a path for several recordings is that of a folder.
bool names_a_folder(const std::filesystem::path& path);

/// Whether it is empty, or is that of a pipe or a device.
bool names_a_stream(const std::filesystem::path& path);

/// A folder that a job makes is removed again if the job leaves it empty.
class OutputFolder {
public:
    OutputFolder() = default;
    OutputFolder(const OutputFolder&) = delete;
    OutputFolder& operator=(const OutputFolder&) = delete;
    ~OutputFolder();

    /// It does nothing unless the path names a folder.
    void make(const std::filesystem::path& path);

private:
    std::filesystem::path made_;
};

/// What all the outputs of a job share. All four must outlive its sinks.
struct Destination {
    const RecordingInfo& input;
    const SampleOutput& output;
    const ReadingOptions& reading;
    Extraction& result;

    /// The path of one of several recordings, whose numbers go up to `last`.
    [[nodiscard]] std::filesystem::path numbered(std::size_t number, std::size_t last) const;
    /// Throws FileError if nothing was written though the job was not stopped, and else adds the
    /// warning of values that were clipped.
    void conclude() const;
};

class SampleSink {
public:
    /// `info` has the samples' own format, their channels and rate, and their number if it is
    /// known. It opens nothing, but throws ArgumentError if they cannot go to this path.
    SampleSink(const Destination& destination, std::filesystem::path path, std::size_t number,
               RecordingInfo info);

    /// Opens the files, unless they are open.
    void open();
    /// The next samples start a capture, at the time of this sample of the input.
    void begin_capture(std::uint64_t input_sample, std::optional<double> center);
    /// Each takes whole samples of all its channels.
    void write(std::span<const std::byte> samples, const Format& format);
    template <FloatSample T>
    void write(std::span<const T> samples) {
        write(std::as_bytes(samples), {Component::f32, !std::is_same_v<T, float>});
    }
    /// Makes the files appear, and adds them to the job's result.
    void close(const std::string& description);

private:
    const Destination& destination_;
    std::filesystem::path path_;
    WrittenRecording written_;
    std::uint64_t samples_ = 0;
    std::optional<RecordingWriter> writer_;
};

/// Memory for a product's outputs, which grows as they need.
template <FloatSample T>
class Outputs {
public:
    explicit Outputs(const Device& device) : device_(device) {}

    /// Calls `write(view)` with room for so many values. That returns how many it has written, and
    /// this gives them in host memory, until the next call.
    template <class Write>
    std::span<const T> from(std::size_t most, const Write& write) {
        if (most > host_.size()) {
            host_.resize(most + most / 4);
            buffer_ = device_.is_gpu() ? device_.allocate<T>({host_.size()})
                                       : device_.wrap(host_.data(), {host_.size()});
        }
        const std::span values = std::span{host_}.first(write(View<T>{buffer_}));
        if (device_.is_gpu() && !values.empty()) {
            device_.download(buffer_.rows(0, values.size()), values);
        }
        return values;
    }

private:
    Device device_;
    std::vector<T> host_;
    Buffer<T> buffer_;
};

}  // namespace twiddle::jobs
