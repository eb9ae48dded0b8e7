// Joins boxes into bursts, across pauses and from one stretch of rows to the next.
#pragma once

#include <cstdint>
#include <vector>

#include "spectrum/detection/cells.hpp"
#include "twiddle/traces.hpp"

namespace twiddle::detail {

/// One box, or several that are joined. Rows count from the first that the detector took. Powers
/// are sums over columns.
struct Track {
    Extent rows;
    std::uint64_t first_sample = 0;
    std::uint64_t end_sample = 0;
    bool cut_at_start = false;  ///< It begins with the input, or after a gap in it.
    bool cut_at_end = false;
    bool goes_on = false;  ///< Later rows may add to it.
    bool steady = false;   ///< It is a line of the background.
    double energy = 0;     ///< power times samples
    double cells = 0;      ///< in its boxes
    double box_rows = 0;
    double noise = 0;  ///< the sum over those cells
    Profile spectrum;  ///< the power of each column, summed over rows
    Profile head;      ///< the power of each of its first rows
    Profile tail;      ///< and of its last rows

    // These follow from the fields above.
    Band band;         ///< holds 99% of the energy. Column k reaches from k to k + 1.
    double lead = 0;   ///< the samples of its first rows that come before the signal
    double trail = 0;  ///< and of its last rows that come after it
    double power = 0;  ///< the mean over the rows of its boxes

    std::uint64_t hidden_until = 0;  ///< the end of a stronger track under which it ended
    bool closed = false;

    [[nodiscard]] double box_width() const { return cells / box_rows; }
    [[nodiscard]] double density() const { return power / box_width(); }
};

struct TrackOptions {
    double row_samples = 1;
    Index frame_rows = 1;  ///< One sample shows in so many rows.
    double min_gap = 0;    ///< in samples
    double lobe = 1;       ///< the width of a tone, in columns
};

class Tracker {
public:
    explicit Tracker(const TrackOptions& options) : options_(options) {}

    /// Boxes come in order of their starts. Each has its whole envelope as its head, and no tail.
    void add(Track box);
    /// Ends the tracks that no box which starts at this sample or later could join.
    void advance(std::uint64_t sample);
    /// The bursts that have ended since the last call.
    std::vector<Track> take_bursts();

private:
    void refresh(Track& track) const;
    void join(Track& track, const Track& other) const;
    [[nodiscard]] bool continues(const Track& a, const Track& b) const;
    [[nodiscard]] bool share_an_edge(const Track& a, const Track& b) const;
    [[nodiscard]] bool coincide(const Track& a, const Track& b) const;
    [[nodiscard]] bool are_parts(const Track& a, const Track& b) const;
    [[nodiscard]] bool is_brief(const Track& track) const;
    [[nodiscard]] bool is_during(const Track& track, const Track& source) const;
    [[nodiscard]] bool is_leftover(const Track& track, const Track& source) const;
    [[nodiscard]] bool is_product(const Track& track, const Track& source) const;
    [[nodiscard]] std::uint64_t end_of_cover(const Track& track) const;
    void close(std::size_t index);

    TrackOptions options_;
    std::vector<Track> tracks_;  ///< those that are open, or closed too lately to be forgotten
    std::vector<Track> bursts_;
    std::uint64_t now_ = 0;
};

}  // namespace twiddle::detail
