// One step that filters a signal and may change its rate, over a whole array or over a stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "pipeline/runner.hpp"

namespace twiddle::detail {

/// Its input is cut into frames, and each frame completes some more outputs. The queue of its
/// target must be idle when it is dropped.
class RateStep {
public:
    struct Geometry {
        pipeline::Framing framing;
        std::int64_t lead;  ///< the position of the input's first sample among the frames
        std::size_t input_bytes;
        std::size_t output_bytes;
    };

    explicit RateStep(const Geometry& its_geometry) : geometry(its_geometry) {}
    virtual ~RateStep() = default;

    /// The outputs that the first so many frames complete.
    [[nodiscard]] virtual std::uint64_t outputs_of(std::uint64_t frames) const = 0;
    /// Queues the outputs from `first` up to `last`, for the start of `output`. Positions outside
    /// the piece are zeros.
    virtual void run(const pipeline::StoredPiece& piece, std::uint64_t first, std::uint64_t last,
                     std::byte* output) = 0;

    const Geometry geometry;
};

/// The step's lead must be from 0 to under the size of its frames.
class RateStream {
public:
    RateStream(std::unique_ptr<RateStep> step, const pipeline::Target& target);

    [[nodiscard]] const RateStep::Geometry& geometry() const { return step_->geometry; }
    [[nodiscard]] std::uint64_t written() const { return written_; }
    /// The whole samples so far, if so many more bytes were pushed.
    [[nodiscard]] std::uint64_t samples(std::size_t more_bytes = 0) const;
    /// The outputs that a push of so many bytes would write.
    [[nodiscard]] std::size_t outputs_from(std::size_t bytes) const;

    /// Returns how many outputs it writes. The piece may end inside a sample.
    std::size_t push(const std::byte* data, std::size_t bytes, std::byte* output);
    /// Writes outputs until there have been `total`, as if zeros came next, and returns how many.
    std::size_t flush(std::uint64_t total, std::byte* output);
    void reset();

private:
    /// Returns how many outputs it writes to bring them up to `total`.
    std::size_t write(const pipeline::StoredPiece& piece, std::uint64_t total, std::byte* output);

    std::unique_ptr<RateStep> step_;
    pipeline::Framer framer_;
    std::uint64_t written_ = 0;
};

}  // namespace twiddle::detail
