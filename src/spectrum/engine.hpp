#pragma once

#include <cstddef>
#include <cstdint>

#include "pipeline/runner.hpp"
#include "spectrum/product_store.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// The spectrum's pipeline, and the totals that it adds to. The setup must outlive it, and its work
/// must have ended before it is dropped.
class SpectrumEngine {
public:
    /// It reads one of so many interleaved channels.
    SpectrumEngine(const SpectrumSetup& setup, const pipeline::Target& target,
                   std::size_t channels = 1);

    /// There is a store if, and only if, the setup has products. Flush before giving another store,
    /// and before the store's rows are joined.
    void accumulate(const pipeline::StoredPiece& piece, pipeline::Frames frames,
                    const ProductStore* store = nullptr);
    /// After this, the next work on the queue finds all frames so far in the store.
    void flush() { pipeline_.flush(); }
    /// Waits for all frames so far, and merges them into `totals`.
    void add_to(Totals& totals);
    /// Queues a copy of the packed totals to host memory, and returns the number of their frames.
    std::uint64_t pack_totals(std::byte* packed);
    void reset();

private:
    const SpectrumSetup& setup_;
    pipeline::Target target_;
    Memory totals_;
    pipeline::Runner pipeline_;
    std::uint64_t frames_ = 0;
};

/// A build has it from spectrum/gpu or, without CUDA, from no_cuda.cpp.
const pipeline::Catalog& spectrum_catalog();

}  // namespace twiddle::detail
