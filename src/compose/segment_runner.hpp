#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "compose/segment.hpp"
#include "core/scratch.hpp"
#include "pipeline/runner.hpp"

namespace twiddle::compose {

/// One segment on a device, as a stream. A whole array is a stream of one piece.
class SegmentRunner {
public:
    /// So many `rows` of so many `samples` each, one after another.
    struct Piece {
        const std::byte* data;
        std::size_t rows;
        std::size_t samples;
        bool is_last;
    };

    struct Results {
        std::byte* values;
        std::byte* indices;
    };

    SegmentRunner(const detail::PipelineStages& stages, const Segment& segment,
                  const pipeline::Target& target);

    [[nodiscard]] const Segment& segment() const { return segment_; }
    [[nodiscard]] const pipeline::Runner& runner() const { return *runner_; }
    /// With other tables. The queue must be idle.
    void rebuild(const detail::PipelineStages& stages);

    /// The values that each track would give for a piece of so many samples.
    [[nodiscard]] std::size_t values_from(std::size_t samples, bool is_last) const;
    /// Allocates all that `take` needs, and throws if the piece is past a limit.
    void prepare(const Piece& piece);
    /// The last segment writes as the pipeline's shape says, and any other a row for each track.
    void take(const Piece& piece, const Results& results);
    void reset();

private:
    /// What a piece adds, in each track.
    struct Span {
        std::size_t tracks;
        std::uint64_t first_frame;
        std::uint64_t end_frame;
        std::size_t values;
        bool is_whole;  ///< it is the first piece and the last
    };

    struct Places {
        std::size_t hop;
        detail::stages::TrackPitches pitches;
    };

    [[nodiscard]] Span span_of(const Piece& piece) const;
    /// Of each frame's or group's results.
    [[nodiscard]] Places places_of(const Span& span) const;
    /// The groups that a piece touches, of which the last stays open.
    [[nodiscard]] std::size_t groups_of(const Span& span) const;
    /// The values of a signal that a piece's frames reach, from the first that it has not given.
    [[nodiscard]] std::size_t reach_of(std::uint64_t frames) const;

    void run(const Piece& piece, std::size_t tracks);
    template <class T>
    void take_as(const Piece& piece, const Results& results);
    template <class T>
    void gather_in_parts(const Piece& piece, const Span& span, float* results);
    template <class T>
    void overlap_add(const Piece& piece, const Span& span, std::byte* results);

    Segment segment_;
    pipeline::Target target_;
    std::unique_ptr<pipeline::Runner> runner_;
    std::size_t unit_;  // the frames that are run whole or not at all
    std::optional<pipeline::Framer> framer_;
    std::uint64_t samples_ = 0;
    detail::Scratch work_;
    detail::Scratch carry_;  // the open group, or the end of the signal, from piece to piece
};

}  // namespace twiddle::compose
