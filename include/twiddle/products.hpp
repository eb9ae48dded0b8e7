#pragma once

/// @file
/// What a spectrum can compute besides its traces, in the same pass over the samples: a waterfall,
/// a persistence histogram, the times of the maxima, and bursts.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "twiddle/detection.hpp"

namespace twiddle {

/// The size of a `Waterfall`.
struct WaterfallOptions {
    /// The number of rows. A recording of known length gets this many, or one for each frame if
    /// that is fewer. For a stream, rows merge in pairs whenever all are full, so it ends with at
    /// least half this many.
    std::size_t rows = 512;
    /// The limit on the columns. Neighbouring bins are joined, by powers of two, until they fit.
    std::size_t max_columns = std::size_t{1} << 24;
};

/// The levels of a `Persistence` histogram, in decibels on the scale of the traces.
struct PersistenceOptions {
    static constexpr std::size_t max_levels = 4096;

    std::size_t levels = 180;  ///< The number of levels, from 2 to `max_levels`.
    double step = 1;           ///< The height of a level in decibels, at least 0.01.
    /// The lower edge of the lowest level. By default the highest level ends about 10 dB above full
    /// scale.
    std::optional<double> low{};
    /// If `low` is unset, the levels are aligned to have a boundary here, such as at a threshold
    /// for `occupancy`.
    double edge = 0;
};

/// Which `Products` to compute.
struct ProductOptions {
    /// The limit on the total cells in one input's waterfalls, and likewise in its persistences.
    static constexpr std::size_t max_cells = std::size_t{1} << 24;

    std::optional<WaterfallOptions> waterfall{};      ///< Fills `Products::waterfall`.
    std::optional<PersistenceOptions> persistence{};  ///< Fills `Products::persistence`.
    /// Fills `Products::max_sample`. A waterfall or a persistence also fills it.
    bool max_time = false;
    /// Fills `Products::detection`. The powers of every frame are then copied to the host, where
    /// one thread searches them.
    std::optional<DetectionOptions> bursts{};

    /// Returns true if a product that accumulates on the device is requested. Bursts do not count.
    [[nodiscard]] bool any() const { return waterfall || persistence || max_time; }
};

/// A spectrogram: the max and the mean of the frames in each row of time. Levels are linear, like
/// the traces, and are zero in a row with no frames.
struct Waterfall {
    std::size_t bins_per_column = 1;
    std::vector<double> frequency;  ///< The frequency at the middle of each column.
    /// The `rows() + 1` boundaries of the rows, in samples. Row i has the frames that start from
    /// entry i up to entry i + 1.
    std::vector<std::uint64_t> first_sample;
    std::vector<std::uint64_t> frames;  ///< The number of frames in each row.
    std::vector<double> max;            ///< Row-major, rows x columns.
    std::vector<double> mean;           ///< Row-major, rows x columns.

    [[nodiscard]] std::size_t rows() const { return frames.size(); }
    [[nodiscard]] std::size_t columns() const { return frequency.size(); }
};

/// A histogram of levels for each bin. Values outside the range are counted in the first or last
/// level, so each bin's counts sum to the number of frames.
struct Persistence {
    double low = 0;   ///< The lower edge of the lowest level, in decibels.
    double step = 1;  ///< The height of a level, in decibels.
    std::size_t levels = 0;
    std::size_t bins = 0;
    std::vector<std::uint64_t> counts;  ///< Row-major, levels x bins, from the lowest level up.
};

/// The results of a spectrum other than its traces. A product that was not requested is empty.
struct Products {
    Waterfall waterfall;
    Persistence persistence;
    /// When each bin reached its maximum: the first sample of a frame that came within 0.0001 dB of
    /// that maximum.
    std::vector<std::uint64_t> max_sample;
    Detection detection{};  ///< The bursts and their emitters.

    /// Supports the structured binding `auto [waterfall, persistence, max_sample] = products`.
    template <std::size_t Index>
    [[nodiscard]] auto& get() {
        return std::get<Index>(std::tie(waterfall, persistence, max_sample));
    }
    /// Supports the same structured binding of a const object.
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
