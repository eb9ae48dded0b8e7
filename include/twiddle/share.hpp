// One job, spread over several processes. Twiddle itself needs no MPI: you give it a way to talk.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace twiddle {

/// One process's part of a job. All shares make the same calls, in the same order and with the same
/// options. Each gets a part of the result, and `merge` joins the parts.
struct Share {
    struct Range {
        std::uint64_t first = 0;
        std::uint64_t count = 0;

        [[nodiscard]] std::uint64_t end() const { return first + count; }
    };

    std::size_t index = 0;
    std::size_t count = 1;
    /// Gives every share the numbers of all, joined in order of index, as MPI_Allgatherv does. It
    /// is for what they must agree on, and is called on the caller's thread. A lone share needs
    /// none.
    std::function<std::vector<double>(const std::vector<double>&)> gather{};

    /// This share's run of so many things. The first shares get one more, and the last may get
    /// none.
    [[nodiscard]] Range of(std::uint64_t total) const;

    /// What `gather` gives or, to a lone share, its own numbers.
    [[nodiscard]] std::vector<double> all(const std::vector<double>& numbers) const;
    [[nodiscard]] double sum(double number) const;
    [[nodiscard]] double max(double number) const;
    [[nodiscard]] bool any(bool is_so) const { return max(is_so ? 1 : 0) != 0; }

    /// Throws ArgumentError if it is not one of its count, or has no way to talk.
    void validate() const;
};

}  // namespace twiddle
