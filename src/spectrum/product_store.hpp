#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "core/backend.hpp"
#include "spectrum/product_targets.hpp"
#include "spectrum/setup.hpp"

namespace twiddle::detail {

/// The products of one spectrum, on its device. Any number of engines may add to it at once: a
/// GPU's with atomics, and a CPU's under the mutex. For all else they must have settled.
class ProductStore {
public:
    /// The rows are shared out among `slots`, if the number is known.
    ProductStore(const SpectrumSetup& setup, Backend& backend, std::optional<std::uint64_t> slots);

    /// Throws ArgumentError if the products of so many spectra would be too large.
    static void check_size(const SpectrumSetup& setup, std::size_t spectra,
                           std::optional<std::uint64_t> slots);

    [[nodiscard]] const ProductTargets& targets() const { return targets_; }
    [[nodiscard]] std::mutex& mutex() { return mutex_; }

    /// The first slot that has no row.
    [[nodiscard]] std::uint64_t capacity() const;
    /// Joins rows in pairs until this slot has one.
    void make_room(std::uint64_t slot);
    void reset();

    /// It is empty if it was not asked for.
    [[nodiscard]] Persistence read_persistence() const;
    /// With the rows of the first `slots`. It takes its frequencies from the traces.
    [[nodiscard]] Products read(const Traces& traces, std::uint64_t slots) const;

private:
    template <class T>
    T* add_array(std::size_t count);
    template <class T>
    std::vector<T> download(const T* array, std::size_t count) const;
    template <class T, class Join>
    void join_rows(T* array, std::size_t columns, const Join& join);

    /// From the FFT's order of bins to that of frequency.
    void put_in_order(std::span<Count> bins) const;
    void set_up_levels(const PersistenceOptions& options);
    [[nodiscard]] Waterfall read_waterfall(const Traces& traces, std::uint64_t slots) const;

    const SpectrumSetup& setup_;
    Backend& backend_;
    std::shared_ptr<Queue> queue_;
    std::optional<std::uint64_t> slots_;
    std::size_t rows_ = 0;
    double low_ = 0;
    std::vector<std::pair<Memory, std::size_t>> arrays_;
    ProductTargets targets_;
    std::mutex mutex_;
};

}  // namespace twiddle::detail
