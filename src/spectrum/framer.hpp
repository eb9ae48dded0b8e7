#pragma once

#include <cstddef>
#include <cstdint>

#include "core/backend.hpp"
#include "spectrum/engine.hpp"

namespace twiddle::detail {

/// Cuts a stream of device memory, which arrives in pieces of any size, into an engine's frames.
/// Frames are used where they lie. Only those that straddle two pieces are copied, to a seam
/// buffer.
class Framer {
public:
    Framer(const SpectrumSetup& setup, Backend& backend, Queue& queue, SpectrumEngine& engine,
           ProductStore* store = nullptr);

    void push(const std::byte* data, std::size_t bytes);
    void reset();

    /// How far into a sample the stream has stopped, in bytes.
    [[nodiscard]] std::size_t partial_bytes() const { return held_ % setup_.sample_bytes; }
    [[nodiscard]] std::uint64_t unused_samples() const;
    [[nodiscard]] std::uint64_t frames() const { return frames_; }

private:
    /// Runs all whole frames in the range, and holds the bytes from the next frame's start on.
    void consume(const std::byte* data, std::size_t bytes);
    void accumulate(const std::byte* samples, std::uint64_t count);

    const SpectrumSetup& setup_;
    Queue& queue_;
    SpectrumEngine& engine_;
    ProductStore* store_;
    std::size_t frame_bytes_;
    std::size_t capacity_;
    Memory seam_;
    Memory spare_seam_;
    std::size_t held_ = 0;
    std::uint64_t frames_ = 0;
};

}  // namespace twiddle::detail
