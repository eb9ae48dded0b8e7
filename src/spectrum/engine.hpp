#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "pipeline/runner.hpp"
#include "spectrum/channel_rows.hpp"
#include "spectrum/frame_powers.hpp"
#include "spectrum/product_store.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// The spectrum's pipeline, and the totals that it adds to. The setup must outlive it, and its work
/// must have ended before it is dropped.
class SpectrumEngine {
public:
    struct Channels {
        std::size_t interleaved;
        std::size_t taken;  ///< either the first alone, or all of them
    };

    SpectrumEngine(const SpectrumSetup& setup, const pipeline::Target& target,
                   Channels channels = {1, 1});

    /// There is a store if, and only if, the setup has products, and it has the channels that are
    /// taken. Flush before giving another store, and before the store's rows are joined. If the
    /// setup gives frames, it waits for them and passes them to `take`.
    void accumulate(const pipeline::StoredPiece& piece, pipeline::Frames frames,
                    const ProductStore* store = nullptr, const FramePowers::Take& take = {});
    /// After this, the next work on the queue finds all frames so far in the store.
    void flush() { pipeline_.flush(); }
    /// Waits for all frames so far, and merges them into the totals of each channel.
    void add_to(std::span<Totals> totals);
    /// Waits for all frames so far, and gives one channel's packed totals in pinned memory.
    [[nodiscard]] Memory fetch(std::size_t channel);
    /// One channel's totals, on the device. Flush before they are read.
    [[nodiscard]] PackedTotals packed(std::size_t channel) const {
        return {totals_.get(), setup_.bins, channels_, channel};
    }
    [[nodiscard]] std::uint64_t frames() const { return frames_; }
    /// Queues a copy of the packed totals to host memory, and returns the number of their frames.
    std::uint64_t pack_totals(std::byte* packed);
    void reset();

private:
    void run(const pipeline::StoredPiece& piece, pipeline::Frames frames);
    /// The frames of each channel that are taken apart at one time.
    [[nodiscard]] std::size_t frames_to_split() const;

    const SpectrumSetup& setup_;
    pipeline::Target target_;
    std::size_t channels_;  // that it takes
    ChannelRows rows_;
    Memory totals_;
    std::optional<FramePowers> powers_;
    pipeline::Runner pipeline_;
    std::uint64_t frames_ = 0;
};

/// A build has it from spectrum/gpu or, without CUDA, from no_cuda.cpp.
const pipeline::Catalog& spectrum_catalog();

}  // namespace twiddle::detail
