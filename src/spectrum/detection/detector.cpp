// Gathers frames into overlapping stretches of rows, and takes each through the detector's steps.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <tuple>

#include "core/clones.hpp"
#include "core/exclusive.hpp"
#include "core/text.hpp"
#include "spectrum/detection/boxes.hpp"
#include "spectrum/detection/emitters.hpp"
#include "spectrum/detection/floor.hpp"
#include "spectrum/detection/tracks.hpp"
#include "twiddle/detection.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using namespace detail;

/// It has room for the Nyquist bin of real input.
constexpr std::size_t max_columns = 65537;

/// How frames and bins become rows and columns.
struct Geometry {
    Geometry(const Traces& layout, const DetectionOptions& options)
        : bins(layout.frequency.size()),
          wraps(bins == layout.fft_size),
          hop(layout.hop),
          frame_samples(layout.frame_samples()),
          frames_per_row(std::max<std::size_t>(layout.fft_size * layout.decimation / 2 / hop, 1)),
          bins_per_column((bins + max_columns - 1) / max_columns),
          columns(static_cast<Index>((bins + bins_per_column - 1) / bins_per_column)),
          stretch(std::clamp<Index>((1 << 20) / columns / 32 * 32, 32, 256)),
          margin(std::max<Index>(stretch / 8, 8)),
          lowest(layout.frequency.front() - layout.bin_spacing / 2),
          highest(layout.frequency.back() + layout.bin_spacing / 2),
          column_width(layout.bin_spacing * static_cast<double>(bins_per_column)),
          to_power(column_width /
                   (layout.scale == Scale::power ? layout.resolution_bandwidth : 1)) {
        if (wraps && layout.decimation == 1) {
            zero_column = static_cast<double>(static_cast<Index>(bins / 2 / bins_per_column));
        } else if (lowest <= 0 && highest >= 0) {
            zero_column = -lowest / column_width - 0.5;
        } else if (layout.decimation == 1 && bins == layout.fft_size / 2 + 1) {
            zero_column = 0;
        }
        const auto length = static_cast<double>(layout.fft_size * layout.decimation);
        tracks.row_samples = static_cast<double>(frames_per_row * hop);
        // Most of a filter bank's weight is in two of its taps.
        tracks.frame_rows =
            static_cast<Index>(std::ceil((layout.taps > 1 ? 2 : 1) * length / tracks.row_samples));
        const double usual = layout.sample_rate ? *layout.sample_rate / 100 : HUGE_VAL;
        tracks.min_gap = options.min_gap ? *options.min_gap * layout.sample_rate.value_or(1)
                                         : std::clamp(usual, length, 4 * length);
        tracks.lobe = std::max(2 * layout.resolution_bandwidth / column_width, 1.0);
    }

    [[nodiscard]] Band band(double center, double width) const {
        return {std::max(lowest + (center - width / 2) * column_width, lowest),
                std::min(lowest + (center + width / 2) * column_width, highest)};
    }

    std::size_t bins;
    bool wraps;
    std::uint64_t hop;
    std::uint64_t frame_samples;
    std::size_t frames_per_row;
    std::size_t bins_per_column;
    Index columns;
    Index stretch;  ///< the rows whose boxes one search gives
    Index margin;   ///< the rows that it also sees on each side
    double lowest;
    double highest;
    double column_width;
    double to_power;                ///< from a sum of columns' levels
    double zero_column = HUGE_VAL;  ///< In a span, DC may lie between columns or beyond them.
    TrackOptions tracks;
};

/// The samples that a row stands for. Those of consecutive rows meet.
struct RowTime {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    bool follows_gap = false;
};

/// The rows that are not yet done with.
struct Rows {
    std::vector<float> power;
    std::vector<RowTime> times;
    Index before = 0;  ///< the number of earlier rows
    Index done = 0;    ///< So many of the rows are only kept as a margin.
    double unit = 0;   ///< the level of a power of 1
};

/// All that comes of the rows.
class Findings {
public:
    Findings(const Geometry& geometry, double false_alarm_rate)
        : geometry_(geometry),
          false_alarm_rate_(false_alarm_rate),
          tracker_(geometry.tracks),
          groups_(geometry.tracks.lobe) {}

    /// Searches all the rows, and keeps what it finds in those before `last`.
    void search(const Rows& rows, Index last, const NoiseStatistics& statistics) {
        const Cells cells{rows.power, geometry_.columns};
        floor_.update(cells, statistics);
        BoxSearch search{.statistics = &statistics,
                         .background = floor_.background(),
                         .uncertainty = floor_.uncertainty(),
                         .false_alarm_rate = false_alarm_rate_,
                         .frame_rows = geometry_.tracks.frame_rows,
                         .wraps = geometry_.wraps,
                         .cuts = {rows.done}};
        for (Index row = rows.done; row < last; ++row) {
            observed_ += static_cast<double>(rows.times[row].end - rows.times[row].first);
            if (row + 1 == last || rows.times[row + 1].follows_gap) {
                search.cuts.push_back(row + 1);
            }
        }
        std::vector<Track> boxes;
        for (std::size_t cut = 1; cut < search.cuts.size(); ++cut) {
            for (const Extent columns : floor_.carriers()) {
                const Box box{{search.cuts[cut - 1], search.cuts[cut]}, columns};
                boxes.push_back(track_of(carrier_power(box), rows));
                boxes.back().steady = true;
            }
        }
        for (BoxPower& box : find_boxes(cells, search)) {
            boxes.push_back(track_of(std::move(box), rows));
        }
        std::ranges::stable_sort(boxes, {}, &Track::first_sample);
        for (Track& box : boxes) {
            box.goes_on = box.rows.last == rows.before + last && last < cells.rows();
            tracker_.add(std::move(box));
        }
        tracker_.advance(last < cells.rows() ? rows.times[last].first : UINT64_MAX);
        for (const Track& track : tracker_.take_bursts()) {
            if (!is_dc_offset(track)) {
                record(track, rows.unit);
            }
        }
    }

    Detection finish() && {
        // Two groups may have grown together, so they are grouped once more, the largest first.
        const std::vector<BurstGroup>& groups = groups_.groups();
        BurstGroups merged(geometry_.tracks.lobe);
        std::vector<std::size_t> merged_into(groups.size());
        for (const std::size_t index : order_of(groups, std::greater{}, &BurstGroup::count)) {
            merged_into[index] = merged.add(groups[index]).value();
        }
        std::vector<std::size_t> places(merged.groups().size());
        for (const std::size_t index :
             order_of(merged.groups(), std::less{}, &BurstGroup::center)) {
            const BurstGroup& group = merged.groups()[index];
            places[index] = detection_.emitters.size();
            detection_.emitters.push_back({geometry_.band(group.center(), group.width()),
                                           group.count, std::min(group.samples / observed_, 1.0),
                                           decibels(group.energy / group.samples),
                                           decibels(group.energy / group.noise)});
        }
        for (DetectedBurst& burst : detection_.bursts) {
            burst.emitter = places[merged_into[burst.emitter]];
        }
        std::ranges::sort(detection_.bursts, {}, [](const DetectedBurst& burst) {
            return std::tuple{burst.first_sample, burst.band.low, burst.samples};
        });
        return std::move(detection_);
    }

private:
    template <class Order, class Key>
    static std::vector<std::size_t> order_of(const std::vector<BurstGroup>& groups, Order order,
                                             Key key) {
        std::vector<std::size_t> indices(groups.size());
        std::iota(indices.begin(), indices.end(), 0);
        std::ranges::stable_sort(
            indices, order, [&](std::size_t index) { return std::invoke(key, groups[index]); });
        return indices;
    }

    /// A line at zero frequency that never ends is the receiver's own.
    [[nodiscard]] bool is_dc_offset(const Track& track) const {
        const std::vector<double>& values = track.spectrum.values;
        const Index peak =
            track.spectrum.first + (std::ranges::max_element(values) - values.begin());
        return track.cut_at_start && track.cut_at_end &&
               std::abs(static_cast<double>(peak) - geometry_.zero_column) < 0.75 &&
               track.band.high - track.band.low < 2 * geometry_.tracks.lobe + 1;
    }

    [[nodiscard]] BoxPower carrier_power(const Box& box) const {
        BoxPower power{box, {box.rows.first, {}}, {box.columns.first, {}}};
        double sum = 0;
        for (Index column = box.columns.first; column < box.columns.last; ++column) {
            const double excess = floor_.background()[column] - floor_.noise()[column];
            power.by_column.values.push_back(excess * static_cast<double>(box.rows.size()));
            sum += excess;
        }
        power.by_row.values.assign(box.rows.size(), sum);
        return power;
    }

    [[nodiscard]] Track track_of(BoxPower power, const Rows& rows) const {
        const auto [first, last] = power.box.rows;
        const Extent columns = power.box.columns;
        Track track;
        track.rows = {rows.before + first, rows.before + last};
        track.first_sample = rows.times[first].first;
        track.end_sample = rows.times[last - 1].end;
        track.cut_at_start = rows.times[first].follows_gap;
        track.cut_at_end = last == std::ssize(rows.times) || rows.times[last].follows_gap;
        for (Index row = first; row < last; ++row) {
            track.energy += power.by_row.at(row) *
                            static_cast<double>(rows.times[row].end - rows.times[row].first);
        }
        track.box_rows = static_cast<double>(last - first);
        track.cells = track.box_rows * static_cast<double>(columns.size());
        const auto noise = floor_.noise().begin();
        track.noise =
            track.box_rows * std::accumulate(noise + columns.first, noise + columns.last, 0.0);
        track.spectrum = std::move(power.by_column);
        track.head = {track.rows.first, std::move(power.by_row.values)};
        return track;
    }

    void record(const Track& track, double unit) {
        const auto whole = static_cast<double>(track.end_sample - track.first_sample);
        const double samples = std::max(std::round(whole - track.lead - track.trail), 1.0);
        const double width = track.band.high - track.band.low;
        const double scale = unit * geometry_.to_power;
        const BurstGroup burst{.centers = track.band.low + width / 2,
                               .widths = width,
                               .samples = samples,
                               .energy = scale * track.energy,
                               .noise = scale * track.noise / track.cells * width * samples};
        const std::optional<std::size_t> group = groups_.add(burst);
        if (detection_.bursts.size() == DetectionOptions::max_bursts) {
            ++detection_.left_out;
            return;
        }
        detection_.bursts.push_back({track.first_sample + static_cast<std::uint64_t>(track.lead),
                                     static_cast<std::uint64_t>(samples),
                                     geometry_.band(burst.centers, width),
                                     decibels(burst.energy / samples),
                                     decibels(burst.energy / burst.noise), group.value()});
    }

    Geometry geometry_;
    double false_alarm_rate_;
    NoiseFloor floor_;
    Tracker tracker_;
    BurstGroups groups_;
    Detection detection_;
    double observed_ = 0;  ///< in samples
};

/// The greatest magnitude. It is not finite if any of the powers is not.
TWIDDLE_ALSO_FOR_AVX2 float peak_of(std::span<const float> powers) {
    std::int32_t peak = 0;
    for (const float power : powers) {
        peak = std::max(peak, std::bit_cast<std::int32_t>(power) & INT32_MAX);
    }
    return std::bit_cast<float>(peak);
}

/// Moves a row towards a frame by the share `weight`, so that it is the mean of its frames.
TWIDDLE_ALSO_FOR_AVX2 void blend(std::span<const float> frame, std::size_t bins_per_column,
                                 double scale, float weight, float* row) {
    const auto move = [weight](float mean, double power) {
        const auto level = static_cast<float>(power);
        return mean + weight * ((level < 1e30F ? level : 1e30F) - mean);
    };
    if (bins_per_column == 1) {
        std::transform(frame.begin(), frame.end(), row, row,
                       [=](float power, float mean) { return move(mean, scale * power); });
        return;
    }
    for (std::size_t first = 0; first < frame.size(); first += bins_per_column, ++row) {
        const std::span bins =
            frame.subspan(first, std::min(bins_per_column, frame.size() - first));
        *row = move(*row, scale * std::reduce(bins.begin(), bins.end(), 0.0) /
                              static_cast<double>(bins.size()));
    }
}

}  // namespace

void DetectionOptions::validate() const {
    if (min_gap && (!std::isfinite(*min_gap) || *min_gap < 0)) {
        throw ArgumentError(concat("`min_gap` must be a time of zero or more, not ", *min_gap));
    }
    if (std::isnan(false_alarm_rate) || false_alarm_rate < 1e-30 || false_alarm_rate > 1e-2) {
        throw ArgumentError(
            concat("`false_alarm_rate` must be from 1e-30 to 0.01, not ", false_alarm_rate));
    }
}

struct BurstDetector::State {
    static constexpr const char* name = "BurstDetector";
    std::atomic_flag busy;

    State(const Traces& layout, const DetectionOptions& options)
        : geometry(layout, options),
          statistics(layout, geometry.frames_per_row, geometry.bins_per_column),
          findings(geometry, options.false_alarm_rate) {}

    /// Begins a row with the frame at this sample.
    void begin_row(std::uint64_t sample, bool follows_gap) {
        // The last row before a gap stands for all the rest of its last frame.
        const std::uint64_t boundary = follows_gap ? sample : sample + lead();
        if (!rows.times.empty()) {
            RowTime& last = rows.times.back();
            last.end = std::max(std::min(last.end, boundary), last.first + 1);
        }
        if (std::ssize(rows.times) == geometry.stretch + 2 * geometry.margin) {
            findings.search(rows, geometry.stretch + geometry.margin, statistics);
            rows.power.erase(rows.power.begin(),
                             rows.power.begin() + geometry.stretch * geometry.columns);
            rows.times.erase(rows.times.begin(), rows.times.begin() + geometry.stretch);
            rows.before += geometry.stretch;
            rows.done = geometry.margin;
        }
        const std::uint64_t first =
            rows.times.empty() ? boundary : std::max(boundary, rows.times.back().end);
        rows.times.push_back({first, first + 1, follows_gap});
        const auto size = static_cast<std::size_t>(geometry.columns) * rows.times.size();
        if (size > rows.power.capacity()) {
            const Index most = (geometry.stretch + 2 * geometry.margin) * geometry.columns;
            rows.power.reserve(std::min(size + size / 2, static_cast<std::size_t>(most)));
        }
        rows.power.resize(size);
        frames_in_row = 0;
    }

    void add(std::span<const float> frame, std::uint64_t sample, double gain) {
        const float peak = peak_of(frame);
        if (!std::isfinite(peak)) {
            return;
        }
        // Powers are kept near 1, so that no sum of them leaves the range of a float.
        if (rows.unit == 0 && peak > 0) {
            rows.unit = std::clamp(peak, 1e-15F, 1e10F) * gain;
        }
        const bool follows_gap = rows.times.empty() || sample != next_sample;
        if (follows_gap || frames_in_row == geometry.frames_per_row) {
            begin_row(sample, follows_gap);
        }
        blend(frame, geometry.bins_per_column, rows.unit > 0 ? gain / rows.unit : 0,
              1 / static_cast<float>(++frames_in_row),
              &rows.power[rows.power.size() - geometry.columns]);
        RowTime& time = rows.times.back();
        time.end = std::max(sample + geometry.frame_samples, time.end);
        next_sample = sample + geometry.hop;
    }

    /// From the start of a frame to the hop in its middle.
    [[nodiscard]] std::uint64_t lead() const {
        return (geometry.frame_samples - std::min(geometry.hop, geometry.frame_samples)) / 2;
    }

    Geometry geometry;
    NoiseStatistics statistics;
    Findings findings;
    Rows rows;
    std::size_t frames_in_row = 0;
    std::uint64_t next_sample = 0;
};

BurstDetector::BurstDetector(const Traces& layout, const DetectionOptions& options) {
    options.validate();
    if (layout.frequency.empty() || layout.fft_size < 2 || layout.hop == 0 || layout.taps == 0 ||
        layout.decimation == 0 || layout.bin_spacing <= 0 || layout.resolution_bandwidth <= 0) {
        throw ArgumentError("the layout lacks bins or settings; pass the traces of a spectrum");
    }
    state_ = std::make_unique<State>(layout, options);
}

BurstDetector::BurstDetector(BurstDetector&& other) noexcept = default;
BurstDetector& BurstDetector::operator=(BurstDetector&& other) noexcept = default;
BurstDetector::~BurstDetector() = default;

void BurstDetector::push(const FrameBlock& block) {
    const detail::Exclusive state{state_};
    if (block.frames > 0 && block.bins != state->geometry.bins) {
        throw ArgumentError(concat("the frames have ", block.bins, " bins, but the layout has ",
                                   state->geometry.bins));
    }
    for (std::size_t index = 0; index < block.frames; ++index) {
        state->add(block.frame(index), block.first_sample + index * state->geometry.hop,
                   block.gain);
    }
}

Detection BurstDetector::result() const {
    const detail::Exclusive state{state_};
    Findings findings = state->findings;
    if (const Rows& rows = state->rows; !rows.times.empty()) {
        findings.search(rows, std::ssize(rows.times), state->statistics);
    }
    return std::move(findings).finish();
}

}  // namespace twiddle
