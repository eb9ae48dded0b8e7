// Saves the samples around a trigger's violations.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "jobs/signal/sample_sink.hpp"
#include "twiddle/trigger.hpp"

namespace twiddle::detail {

class StreamHistory;

class CaptureWriter {
public:
    /// Makes the folder. Throws ArgumentError for a wrong option. The recording must outlive it.
    CaptureWriter(Recording& recording, const SaveOptions& options, std::uint64_t frame_samples,
                  std::function<void(const std::string&)> warn);

    /// What the analysis must read: the recording or, for a stream, one that remembers its samples.
    [[nodiscard]] Recording& input() { return remembered_ ? *remembered_ : recording_; }

    /// Asks for the samples around those from `first` up to `end`.
    void add(std::uint64_t first, std::uint64_t end);
    /// Writes what it can, given that no later `add` starts before this sample.
    void advance(std::uint64_t sample);
    /// Writes the rest, and gives each violation the name of its capture.
    void finish(Violations& violations);

private:
    void write_ready(std::uint64_t settled);
    void open(std::uint64_t first);
    /// Writes up to the sample, or as far as the limit lets it.
    void write_to(std::uint64_t end);
    /// Starts a capture in the open file if the input has a retune or a gap here. It returns the
    /// place of the next one.
    std::uint64_t follow_input(bool is_first);
    void close();
    void give_up(const std::string& why);

    Recording& recording_;
    const RecordingInfo& info_;
    SaveOptions options_;
    std::function<void(const std::string&)> warn_;
    std::uint64_t before_;
    std::uint64_t after_;
    StreamHistory* history_ = nullptr;  // belongs to `remembered_`
    std::optional<Recording> remembered_;

    jobs::OutputFolder folder_;
    SampleOutput output_;
    ReadingOptions reading_;
    Extraction saved_;
    jobs::Destination destination_{info_, output_, reading_, saved_};
    std::size_t number_ = 0;
    std::uint64_t bytes_ = 0;  // in the folder
    bool has_given_up_ = false;

    std::map<std::uint64_t, std::uint64_t> wanted_;  // from the first sample to the end; disjoint
    std::optional<jobs::SampleSink> sink_;           // of the first that is wanted
    std::uint64_t position_ = 0;                     // of the next sample for the sink
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges_;  // of those that are saved
};

}  // namespace twiddle::detail
