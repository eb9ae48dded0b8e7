#pragma once

#include <cstdint>
#include <optional>

#include "pipeline/runner.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// The products of the spectra of one or more channels, on their device. Any number of engines may
/// add to it at once. For all else their work must come before the next on the store's queue.
///
/// A frame's index is its first sample over the hop, so gaps between captures leave indices out.
class ProductStore {
public:
    /// The waterfall's rows are shared out among `frames`, if the number is known.
    ProductStore(const SpectrumSetup& setup, const pipeline::Target& target,
                 std::optional<std::uint64_t> frames, std::size_t channels = 1);

    /// Throws ArgumentError if the products of so many spectra would be too large.
    static void check_size(const SpectrumSetup& setup, std::size_t spectra,
                           std::optional<std::uint64_t> frames);

    // What the sinks add to. Pointers are null for what was not asked for.
    [[nodiscard]] stages::Count* peaks() const { return peaks_; }
    [[nodiscard]] const stages::Groups& waterfall() const { return waterfall_; }
    [[nodiscard]] const stages::Histogram& persistence() const { return persistence_; }

    /// The first frame that has no row.
    [[nodiscard]] std::uint64_t capacity() const;
    /// Queues the joining of rows, in powers of two, until this frame has one. No frame from
    /// `taken` on has come yet.
    void make_room(std::uint64_t frame, std::uint64_t taken);
    void reset();

    /// The rows that the first so many frames reach.
    [[nodiscard]] std::size_t rows_of(std::uint64_t frames) const;
    /// As `Waterfall::first_sample`, for those rows. It is empty if there is no waterfall.
    [[nodiscard]] std::vector<std::uint64_t> row_boundaries(std::uint64_t frames) const;

    /// It is empty if it was not asked for.
    [[nodiscard]] Persistence read_persistence(std::size_t channel) const;
    /// With the rows of the first `frames`. It takes its frequencies from the traces.
    [[nodiscard]] Products read(const Traces& traces, std::uint64_t frames,
                                std::size_t channel) const;

private:
    /// With so many elements for each channel.
    template <class T>
    T* add_array(std::size_t count);
    template <class T>
    std::vector<T> download(const T* array, std::size_t count) const;

    /// From the FFT's order of bins to that of frequency.
    void put_in_order(std::span<stages::Count> bins) const;
    void set_up_levels(const PersistenceOptions& options);
    [[nodiscard]] Waterfall read_waterfall(const Traces& traces, std::uint64_t frames,
                                           std::size_t channel) const;

    const SpectrumSetup& setup_;
    pipeline::Target target_;
    std::optional<std::uint64_t> frames_;
    std::size_t channels_;
    std::size_t rows_ = 0;
    double low_ = 0;
    std::vector<std::pair<Memory, std::size_t>> arrays_;
    stages::Count* peaks_ = nullptr;
    stages::Groups waterfall_;
    stages::Histogram persistence_;
};

}  // namespace twiddle::detail
