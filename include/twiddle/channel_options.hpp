#pragma once

/// @file
/// The options and the statistics of the channels in channel.hpp.

#include <cstddef>
#include <cstdint>

#include "twiddle/fft.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle {

/// What a channel does with a new block when all its slots are in use.
enum class WhenFull : std::uint8_t {
    /// Waits for the receiving thread to free a slot. A channel that is not split has no such
    /// thread, so it throws `StateError` rather than hang.
    block,
    drop,  ///< Drops the new block, and counts the drop.
};

/// The options of a channel's ring of slots. Each slot holds one block and its result.
struct RingOptions {
    static constexpr std::size_t max_slots = 4096;

    WhenFull when_full = WhenFull::block;
    /// The number of slots. Zero chooses from 4 to 16, according to the size of a block.
    std::size_t slots = 0;
};

/// The options of an `FftChannel`.
struct FftChannelOptions {
    Shape shape{};         ///< The lengths of one transform.
    std::size_t rows = 1;  ///< The number of transforms in a block.
    Norm norm = Norm::backward;
    /// The direction of a complex channel. A real channel's direction follows from its types.
    Direction direction = Direction::forward;
    RingOptions ring{};
};

/// The options of a `SpectrumChannel`.
struct SpectrumChannelOptions {
    /// The settings of the spectrum. Leave its `stream` unset and its `channels` at 1.
    SpectrumOptions spectrum{};
    /// The number of samples in a block, which must hold at least one frame.
    std::size_t block_samples = 0;
    RingOptions ring{};
};

/// A channel's counts of blocks, and its latencies. A latency is the time from submitting a block
/// to receiving its result.
struct ChannelStats {
    std::uint64_t submitted = 0;
    std::uint64_t received = 0;
    std::uint64_t dropped = 0;
    double median_latency = 0;  ///< In seconds, accurate to 5%.
    double p99_latency = 0;     ///< The 99th percentile in seconds, accurate to 5%.
    double max_latency = 0;     ///< In seconds.
};

}  // namespace twiddle
