// A user's pipeline as lists of the pipeline layer. A stage across frames ends a list, so whatever
// follows it is another, which takes the first one's results as its samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compose/stages.hpp"
#include "pipeline/list.hpp"

namespace twiddle::compose {

struct Segment {
    enum class Sink : std::uint8_t {
        rows,
        peaks,
        short_groups,  ///< each is gathered in one go, which takes a whole array
        long_groups,   ///< each is gathered in parts
        all_frames,
        overlap_add,
        join,
        signal,  ///< there are no frames, only maps
    };

    /// Its stages are from `first` up to `last` among the pipeline's.
    std::size_t first;
    std::size_t last;
    pipeline::Framing framing;
    pipeline::SampleStream input;
    Sink sink = Sink::rows;
    std::size_t number = 0;  ///< the frames of a group, or the hop of an overlap_add
    bool is_mean = false;

    std::size_t rows_before = 1;  ///< of the tables of earlier segments
    std::size_t rows_after = 1;
    std::size_t length = 0;  ///< of what its sink gives for a frame or a group
    bool is_real = false;
    bool is_last = false;

    [[nodiscard]] std::size_t value_bytes() const { return (is_real ? 1 : 2) * sizeof(float); }
    /// The values that each track has given once it has had so many samples. Throws ArgumentError
    /// if a reduction over all frames has ended with none.
    [[nodiscard]] std::uint64_t values_from(std::uint64_t samples, bool has_ended) const;
};

/// Throws ArgumentError if a stage cannot take such samples.
std::vector<Segment> split(const detail::PipelineStages& stages,
                           const pipeline::SampleStream& input, bool is_stream = false);

/// Its source and its sink are still to be pointed at their data.
pipeline::List make_list(const detail::PipelineStages& stages, const Segment& segment);

/// The list that takes two inputs through the stages, and adds up their products in a row for each
/// track. Throws ArgumentError unless the stages give one complex frame for each.
pipeline::List make_cross_list(const detail::PipelineStages& stages,
                               const pipeline::SampleStream& input);

}  // namespace twiddle::compose
