// What a spectrum can give besides its traces, from the same pass over the samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace twiddle {

struct WaterfallOptions {
    /// A recording of known length gets this many, or one for each frame if they are fewer. A
    /// stream's rows are joined in pairs whenever they run out, so it gets at least half as many.
    std::size_t rows = 512;
    /// Neighbouring bins are joined, by powers of two, until there are no more columns than this.
    std::size_t max_columns = std::size_t{1} << 24;
};

/// Levels are in decibels, on the scale of the traces.
struct PersistenceOptions {
    static constexpr std::size_t max_levels = 4096;

    std::size_t levels = 180;
    double step = 1;
    /// The bottom of the lowest level. Without it the highest ends some 10 dB over full scale, and
    /// one starts at `edge`.
    std::optional<double> low{};
    double edge = 0;
};

struct ProductOptions {
    /// The most cells in all the waterfalls, or all the persistences, of one input.
    static constexpr std::size_t max_cells = std::size_t{1} << 24;

    std::optional<WaterfallOptions> waterfall{};
    std::optional<PersistenceOptions> persistence{};
    bool max_time = false;  ///< they also come with either of the others

    [[nodiscard]] bool any() const { return waterfall || persistence || max_time; }
};

/// The max and the mean of the frames in each stretch of time. Levels are linear, as the traces
/// are, by row and then by column. They are zero in a row with no frames.
struct Waterfall {
    std::size_t bins_per_column = 1;
    std::vector<double> frequency;  ///< at the middle of each column
    /// For each row, and for the end of the last: frames that start from one to the next are in it.
    std::vector<std::uint64_t> first_sample;
    std::vector<std::uint64_t> frames;  ///< in each row
    std::vector<double> max;
    std::vector<double> mean;

    [[nodiscard]] std::size_t rows() const { return frames.size(); }
    [[nodiscard]] std::size_t columns() const { return frequency.size(); }
};

/// How many frames had each level in each bin. The lowest and the highest levels also take all that
/// is beyond them, so each bin's counts add up to the frames.
struct Persistence {
    double low = 0;
    double step = 1;
    std::size_t levels = 0;
    std::size_t bins = 0;
    std::vector<std::uint64_t> counts;  ///< by level, from the lowest, and then by bin
};

/// Those that were not asked for are empty.
struct Products {
    Waterfall waterfall;
    Persistence persistence;
    /// For each bin, the first sample of a frame that came within 0.0001 dB of its maximum.
    std::vector<std::uint64_t> max_sample;
};

}  // namespace twiddle
