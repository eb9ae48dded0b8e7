// The processes that share a job: one for `twiddle`, and the ranks for `twiddle-mpi`.
#pragma once

#include <complex>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/analysis.hpp"
#include "twiddle/render.hpp"
#include "twiddle/share.hpp"

namespace twiddle::cli {

/// All its members make the same calls in the same order, on the main thread.
struct Team {
    Share share;
    std::size_t rank_on_node = 0;
    unsigned ranks_on_cores = 1;  ///< that may run on this one's cores, itself included
    std::function<void(std::span<const std::byte>, std::size_t to)> send{};
    std::function<void(std::span<std::byte>, std::size_t from)> receive{};

    /// The leader alone prints and writes.
    [[nodiscard]] bool leads() const { return share.index == 0; }
    [[nodiscard]] bool is_alone() const { return share.count == 1; }
    /// Waits for the others, and throws if one has failed.
    void meet() const { (void)share.all({}); }

    // Each leaves the leader with the result of all.
    void merge(Analysis& analysis) const;
    void merge(Image& image) const;
    void merge(WeightedImage& image) const;
    void merge(std::vector<std::complex<double>>& spectrum) const;
    /// The leader prints each one's text, in order.
    void print_in_turn(const std::string& text) const;
};

/// This process's. It is alone unless `main` says otherwise.
Team& team();

}  // namespace twiddle::cli
