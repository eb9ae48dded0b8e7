#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/layout.hpp"

namespace twiddle::io {

/// Of the global fields that are Twiddle's.
inline constexpr std::string_view own_prefix = "twiddle:";

/// The fields of a SigMF metadata file that bear on its samples, checked for type and range.
struct SigmfMetadata {
    static constexpr std::size_t max_bytes = std::size_t{64} << 20;

    struct Segment {
        std::uint64_t sample_start = 0;
        std::uint64_t global_index = 0;
        std::uint64_t header_bytes = 0;
        std::optional<double> frequency;
        std::optional<double> time;  ///< in seconds since 1970
        std::optional<double> rate;  ///< SDRangel gives each capture its own
        bool has_global_index = false;
    };

    explicit SigmfMetadata(Source& file);

    /// For when its data is not there: throws FileError if it says that there is none.
    void check_that_it_has_samples() const;
    /// Gives the layout these facts, and the samples in `data` without their headers.
    void apply(std::unique_ptr<Source> data, Layout& layout) const;

    std::string name;
    std::optional<std::string> datatype;
    std::optional<std::string> dataset;
    std::optional<double> sample_rate;
    std::optional<std::size_t> channels;
    std::uint64_t trailing_bytes = 0;
    bool is_metadata_only = false;
    bool is_sdrangel = false;
    std::uint64_t first_index = 0;  ///< from which its indices count
    std::vector<std::string> warnings;
    std::map<std::string, std::string> extensions;
    std::vector<Segment> segments;  ///< in order, the first at sample 0
};

/// The annotations in a SigMF metadata file, in its order. Their samples are those within the part
/// of the recording that is read, and count from its start. The file gives `info` a sample rate and
/// a centre, if it has none. Throws FileError if the two rates differ.
std::vector<Annotation> read_annotations(const std::filesystem::path& path, RecordingInfo& info);

}  // namespace twiddle::io
