// How a stream is cut into frames. Every product that takes a stream does it through here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>

#include "core/backend.hpp"
#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::pipeline {

namespace stages = detail::stages;
using stages::Frames;
using StoredPiece = stages::Piece<const std::byte>;

/// Frame f is the `size` samples from the position f * hop on.
struct Framing {
    std::size_t size;
    std::size_t hop;

    /// The samples that neighbouring frames share, if the hop is at most the size.
    [[nodiscard]] std::size_t overlap() const { return size - hop; }
    /// The frames that end within the first `samples` positions.
    [[nodiscard]] std::uint64_t frames_in(std::uint64_t samples) const {
        return samples < size ? 0 : 1 + (samples - size) / hop;
    }
    /// The samples that this many frames cover.
    [[nodiscard]] std::uint64_t span_of(std::uint64_t frames) const {
        return frames == 0 ? 0 : size + (frames - 1) * hop;
    }
};

/// Cuts a stream of device memory, which arrives in pieces of any size, into frames. Frames are
/// used where they lie. Only those that straddle two pieces are copied, to a seam buffer.
class Framer {
public:
    /// Queues the work on some frames, at least one, and the piece that has their samples.
    using Consume = std::function<void(const StoredPiece& piece, Frames frames)>;

    /// The stream's first sample has the position `lead`, which is under the size. The frames that
    /// start before it reach outside their piece. The queue must outlive the framer. It cuts so
    /// many `rows` in step, each a stream of its own.
    Framer(Framing framing, std::size_t sample_bytes, std::size_t lead, detail::Backend& backend,
           detail::Queue& queue, std::size_t rows = 1);

    /// Gives `consume` all frames that the bytes of each row complete. The rows lie one after
    /// another. A lone row whose frames leave no gaps may end inside a sample.
    void push(const std::byte* data, std::size_t bytes, const Consume& consume);
    void reset();

    /// The frames so far.
    [[nodiscard]] std::uint64_t frames() const { return frames_; }
    /// The position after the last whole sample, if so many more bytes were pushed.
    [[nodiscard]] std::uint64_t end(std::size_t more_bytes = 0) const {
        return begin() + (held_ + more_bytes) / sample_bytes_ - gap_ / sample_bytes_;
    }
    /// The samples from the start of the next frame on, from which a product may pad its last ones.
    [[nodiscard]] StoredPiece held() const { return piece_at(seam_.get(), held_, capacity_); }
    /// How far into a sample the stream has stopped, in bytes.
    [[nodiscard]] std::size_t partial_bytes() const { return held_ % sample_bytes_; }
    /// The next piece is used in place if it starts so many bytes past an aligned address.
    [[nodiscard]] std::size_t misalignment() const { return held_ % alignment(); }

private:
    /// A sample of several channels need only be aligned as the widest of one channel is.
    [[nodiscard]] std::size_t alignment() const { return std::gcd(sample_bytes_, std::size_t{16}); }
    /// The position of the first sample that a later frame needs.
    [[nodiscard]] std::uint64_t begin() const;
    [[nodiscard]] StoredPiece piece_at(const std::byte* data, std::size_t bytes,
                                       std::size_t pitch) const;
    /// Runs all whole frames in the range. It returns the next frame's start, and counts the bytes
    /// from there on as held. If that start is past the range, it returns the range's end.
    const std::byte* advance(const std::byte* data, std::size_t bytes, std::size_t pitch,
                             const Consume& consume);

    Framing framing_;
    std::size_t sample_bytes_;
    std::size_t lead_;
    detail::Queue& queue_;
    std::size_t rows_;
    std::size_t capacity_;  // of each row of a seam buffer
    detail::Memory seam_;
    detail::Memory spare_seam_;
    std::size_t held_ = 0;
    std::size_t gap_ = 0;  // the bytes still to come before the next frame starts
    std::uint64_t frames_ = 0;
};

}  // namespace twiddle::pipeline
