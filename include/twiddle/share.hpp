#pragma once

/// @file
/// Spreads one job over several processes. Twiddle does not depend on MPI: the caller supplies an
/// all-gather function.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace twiddle {

/// One process's part of a job, like an MPI rank. All processes must make the same calls, in the
/// same order and with the same options. Each process gets a part of the result, and `merge` joins
/// the parts.
struct Share {
    /// A run of `count` items that starts at index `first`.
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t count = 0;

        /// Returns the index after the last item.
        [[nodiscard]] std::uint64_t end() const { return first + count; }
    };

    std::size_t index = 0;  ///< This process's rank, from 0.
    std::size_t count = 1;  ///< The number of processes.
    /// Returns the numbers of all processes, joined in order of `index`, as `MPI_Allgatherv` does.
    /// The library calls it on the caller's thread, for values that the processes must agree on. It
    /// may be empty if `count` is 1.
    std::function<std::vector<double>(const std::vector<double>&)> gather{};

    /// Returns this process's contiguous range out of `total` items. If the items do not divide
    /// evenly, the first processes get one item more. A range may be empty.
    [[nodiscard]] Range of(std::uint64_t total) const;

    /// Returns `gather(numbers)`, or `numbers` unchanged if there is only one process.
    [[nodiscard]] std::vector<double> all(const std::vector<double>& numbers) const;
    /// Returns the sum of `number` over all processes.
    [[nodiscard]] double sum(double number) const;
    /// Returns the maximum of `number` over all processes.
    [[nodiscard]] double max(double number) const;
    /// Returns true if any process passes true.
    [[nodiscard]] bool any(bool is_so) const { return max(is_so ? 1 : 0) != 0; }

    /// Throws `ArgumentError` if `index` is not below `count`, or if `gather` is needed and empty.
    void validate() const;
};

}  // namespace twiddle
