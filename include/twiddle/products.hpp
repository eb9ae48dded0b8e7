// What a spectrum can give besides its traces, from the same pass over the samples.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "twiddle/detection.hpp"

namespace twiddle {

struct WaterfallOptions {
    /// A recording of known length gets this many rows, or one for each frame if that is fewer. For
    /// a stream, rows merge in pairs whenever all are full, so it ends with at least half as many.
    std::size_t rows = 512;
    /// Neighbouring bins are joined, by powers of two, until there are no more columns than this.
    std::size_t max_columns = std::size_t{1} << 24;
};

/// Levels are in decibels, on the scale of the traces.
struct PersistenceOptions {
    static constexpr std::size_t max_levels = 4096;

    std::size_t levels = 180;
    double step = 1;
    /// The lower edge of the lowest level. By default the highest level ends about 10 dB above full
    /// scale, and the levels are aligned so that `edge` is the boundary between two of them.
    std::optional<double> low{};
    double edge = 0;
};

struct ProductOptions {
    /// The most cells in all the waterfalls, or all the persistences, of one input.
    static constexpr std::size_t max_cells = std::size_t{1} << 24;

    std::optional<WaterfallOptions> waterfall{};
    std::optional<PersistenceOptions> persistence{};
    bool max_time = false;  ///< fills `max_sample`, as a waterfall or a persistence also does
    /// Fills `detection`. Every frame's powers then go to the host, where one thread takes them.
    std::optional<DetectionOptions> bursts{};

    /// Whether there is a product that is summed on the device, which bursts are not.
    [[nodiscard]] bool any() const { return waterfall || persistence || max_time; }
};

/// The max and the mean of the frames in each stretch of time. Levels are linear, as the traces
/// are, by row and then by column. They are zero in a row with no frames.
struct Waterfall {
    std::size_t bins_per_column = 1;
    std::vector<double> frequency;  ///< at the middle of each column
    /// rows() + 1 boundaries. Row i has the frames that start from entry i up to entry i + 1.
    std::vector<std::uint64_t> first_sample;
    std::vector<std::uint64_t> frames;  ///< in each row
    std::vector<double> max;
    std::vector<double> mean;

    [[nodiscard]] std::size_t rows() const { return frames.size(); }
    [[nodiscard]] std::size_t columns() const { return frequency.size(); }
};

/// A histogram of levels for each bin. Values outside the range are counted in the first or last
/// level, so each bin's counts sum to the number of frames.
struct Persistence {
    double low = 0;
    double step = 1;
    std::size_t levels = 0;
    std::size_t bins = 0;
    std::vector<std::uint64_t> counts;  ///< by level, from the lowest, and then by bin
};

/// A product that was not requested is empty.
struct Products {
    Waterfall waterfall;
    Persistence persistence;
    /// For each bin, the first sample of a frame that came within 0.0001 dB of its maximum.
    std::vector<std::uint64_t> max_sample;
    Detection detection{};

    /// A structured binding names the first three.
    template <std::size_t Index>
    [[nodiscard]] auto& get() {
        return std::get<Index>(std::tie(waterfall, persistence, max_sample));
    }
    template <std::size_t Index>
    [[nodiscard]] const auto& get() const {
        return std::get<Index>(std::tie(waterfall, persistence, max_sample));
    }
};

}  // namespace twiddle

template <>
struct std::tuple_size<twiddle::Products> : std::integral_constant<std::size_t, 3> {};

template <std::size_t Index>
struct std::tuple_element<Index, twiddle::Products>
    : std::remove_reference<decltype(std::declval<twiddle::Products&>().get<Index>())> {};
