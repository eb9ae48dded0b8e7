#include "twiddle/viewport.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/cpu_backend.hpp"
#include "jobs/signal/piece_reader.hpp"

namespace twiddle {
namespace {

using namespace detail;
using jobs::Run;

double rate_of(const RecordingInfo& info) {
    return info.sample_rate.value_or(1);
}

double center_of(const Run& run, const RecordingInfo& info) {
    return info.sample_rate ? run.center.value_or(0) : 0;
}

Band band_of(const Run& run, const RecordingInfo& info) {
    const double half = rate_of(info) / 2;
    return {center_of(run, info) - (info.format.is_complex ? half : 0),
            center_of(run, info) + half};
}

Band overlap(const Band& one, const Band& other) {
    return {std::max(one.low, other.low), std::min(one.high, other.high)};
}

double width_of(const Band& band) {
    return band.high - band.low;
}

std::uint64_t end_of(const Viewport& viewport) {
    return viewport.first_sample + viewport.samples;
}

void check(const Recording& recording, const Viewport& viewport) {
    const Viewport whole = whole_viewport(recording);
    const RecordingInfo& info = recording.info();
    if (viewport.samples == 0 || viewport.first_sample >= whole.samples ||
        viewport.samples > whole.samples - viewport.first_sample) {
        throw ArgumentError(concat("a viewport must have some of the ", whole.samples,
                                   " samples of ", quote(info.name), ", and no others"));
    }
    if (!std::isfinite(width_of(viewport.band)) ||
        width_of(overlap(viewport.band, whole.band)) <= 0) {
        throw ArgumentError(concat("a viewport's band must have some of the frequencies from ",
                                   whole.band.low, " to ", whole.band.high));
    }
    jobs::choose_channels(info, {.channel = viewport.channel}, false);
}

/// For one channel, with frequencies that count from a capture's centre.
SpectrumOptions options_for(const RecordingInfo& info, SpectrumOptions options) {
    options.format = info.format;
    options.sample_rate = info.sample_rate;
    options.center = 0;
    options.channels = 1;
    options.traces = TraceSet::all;
    options.stream = nullptr;
    options.validate();
    return options;
}

/// A Spectrum on the calling thread, which takes runs of one channel's samples.
class RunReader {
public:
    RunReader(const Recording& recording, std::size_t channel, const SpectrumOptions& options,
              const ProductOptions& products = {})
        : spectrum(Device::cpu(1), options, products), recording_(recording), channel_(channel) {}

    /// The spectrum starts again with these samples. Returns false if the work is cancelled.
    bool read(std::uint64_t first, std::uint64_t end, const std::function<bool()>& is_cancelled) {
        const std::size_t stride = recording_.info().stride();
        const std::size_t width = recording_.info().format.sample_bytes();
        const std::size_t most = 512 * kibibyte / stride;
        spectrum.reset();
        for (; first < end; first += most) {
            if (is_cancelled && is_cancelled()) {
                return false;
            }
            const std::size_t count = std::min<std::uint64_t>(most, end - first);
            piece_.resize(std::max(piece_.size(), count * stride));
            recording_.read(first, std::span{piece_}.first(count * stride));
            for (std::size_t index = 0; stride != width && index < count; ++index) {
                std::memmove(&piece_[index * width], &piece_[index * stride + channel_ * width],
                             width);
            }
            spectrum.push(std::span{piece_}.first(count * width));
        }
        return true;
    }

    Spectrum spectrum;

private:
    const Recording& recording_;
    std::size_t channel_;
    std::vector<std::byte> piece_;
};

/// The powers of some frames and bins.
struct Cell {
    double max = 0;
    double sum = 0;
    double terms = 0;

    void add(const Cell& other) {
        max = std::max(max, other.max);
        sum += other.sum;
        terms += other.terms;
    }

    [[nodiscard]] float level(bool is_mean) const {
        return terms == 0 ? std::numeric_limits<float>::quiet_NaN()
                          : static_cast<float>(decibels(is_mean ? sum / terms : max));
    }
};

class ViewportAnalyzer {
public:
    ViewportAnalyzer(const Recording& recording, const Viewport& viewport,
                     const ViewportOptions& options)
        : recording_(recording),
          info_(recording.info()),
          viewport_(viewport),
          options_(options),
          spectrum_(options_for(info_, options.spectrum)),
          captures_(jobs::runs_of(info_)) {
        std::erase_if(captures_, [&](const Run& capture) {
            return width_of(overlap(band_of(capture, info_), viewport.band)) <= 0;
        });
        spectrum_.fft_size = options.fft_size ? *options.fft_size : choose_fft_size();
        spectrum_.validate();
        std::erase_if(captures_, [&](const Run& capture) {
            return capture.end - capture.first < spectrum_.frame_samples();
        });
        result_.fft_size = spectrum_.fft_size;
        result_.covered.channel = viewport.channel;
        plan_rows();
        plan_columns();
    }

    std::optional<ViewportSpectrum> run() {
        // Each worker has the memory of a Spectrum, so long frames get fewer workers.
        const std::size_t room =
            2 * ViewportOptions::max_zoomed_fft_size / spectrum_.frame_samples();
        ThreadPool pool{static_cast<unsigned>(std::clamp<std::size_t>(
            room, 1, options_.threads != 0 ? options_.threads : available_cores()))};
        std::vector<std::optional<Worker>> workers(pool.size());
        const auto start = [&](std::optional<Worker>& worker) -> Worker& {
            return worker ? *worker
                          : worker.emplace(Worker{{recording_, viewport_.channel, spectrum_},
                                                  std::vector<Cell>(result_.columns)});
        };
        result_.resolution_bandwidth =
            start(workers[0]).reader.spectrum.traces().resolution_bandwidth;
        result_.waterfall.resize(result_.rows * result_.columns);
        std::atomic<bool> is_cancelled = false;
        pool.for_each(result_.rows, [&](std::size_t row, unsigned worker) {
            if (!is_cancelled && !fill_row(row, start(workers[worker]))) {
                is_cancelled = true;
            }
        });
        if (is_cancelled) {
            return std::nullopt;
        }
        for (std::size_t column = 0; column < result_.columns; ++column) {
            Cell all;
            for (const std::optional<Worker>& worker : workers) {
                all.add(worker ? worker->totals[column] : Cell{});
            }
            result_.max.push_back(all.level(false));
            result_.mean.push_back(all.level(true));
        }
        if (frames_left_out_ != 0) {
            const auto read = static_cast<double>(frames_read_);
            result_.share = read / (read + static_cast<double>(frames_left_out_));
            result_.is_complete = false;
        }
        result_.skipped_frames = skipped_frames_;
        return std::move(result_);
    }

private:
    struct Worker {
        RunReader reader;
        std::vector<Cell> totals;  ///< of each column
    };

    /// Consecutive frames in one capture.
    struct Block {
        const Run* capture;
        std::uint64_t middle;
        std::uint64_t frames;
    };

    /// The captures that have any of these samples.
    [[nodiscard]] std::span<const Run> captures_in(std::uint64_t first, std::uint64_t end) const {
        return {std::ranges::upper_bound(captures_, first, {}, &Run::end),
                std::ranges::lower_bound(captures_, end, {}, &Run::first)};
    }

    [[nodiscard]] std::size_t choose_fft_size() const {
        constexpr double shortest = 16;
        // A usual window is about 1.5 bins wide, and half a frame long.
        constexpr double sharpness = 3;
        const auto nearest = [](double size) { return std::exp2(std::round(std::log2(size))); };
        const auto usual = static_cast<double>(spectrum_.fft_size);
        const auto taps = static_cast<double>(spectrum_.taps);
        const auto columns = static_cast<double>(options_.columns);
        const double zoom = rate_of(info_) / width_of(viewport_.band);
        const double row =
            static_cast<double>(viewport_.samples) / static_cast<double>(options_.rows);
        const double finer = zoom / (info_.format.is_complex ? 1 : 2);
        const double filling = nearest(finer) > 1 ? nearest(std::min(columns, usual) * finer) : 0;
        const auto longest = static_cast<double>(
            std::min(ViewportOptions::max_zoomed_fft_size,
                     std::bit_floor(SpectrumOptions::max_fft_size / spectrum_.taps)));
        const double balanced = nearest(std::sqrt(sharpness * row * columns * zoom / taps));
        auto size = static_cast<std::size_t>(
            std::min(std::max(usual, std::min(filling, longest)), std::max(balanced, shortest)));

        std::uint64_t room = 0;
        for (const Run& capture : captures_in(viewport_.first_sample, end_of(viewport_))) {
            room = std::max(room, (capture.end - capture.first) / spectrum_.taps);
        }
        if (room >= SpectrumOptions::min_fft_size && room < size) {
            size = std::bit_floor(room);
        }
        return size;
    }

    void plan_rows() {
        const std::size_t frame = spectrum_.frame_samples();
        // More rows than this only look smoother, which is not worth a wait for long frames.
        const std::size_t most_rows_in_a_frame = frame <= 16384 ? 32 : 8;
        const std::uint64_t frames = std::max<std::uint64_t>(
            options_.max_points / (frame + (info_.channels - 1) * spectrum_.hop()), 1);
        const std::uint64_t finest =
            std::max(divide_up(viewport_.samples, options_.rows), frame / most_rows_in_a_frame);
        row_samples_ = std::max(finest, divide_up(viewport_.samples, frames));
        result_.is_complete = row_samples_ == finest;

        Viewport& covered = result_.covered;
        covered.first_sample = viewport_.first_sample / row_samples_ * row_samples_;
        result_.rows = divide_up(end_of(viewport_) - covered.first_sample, row_samples_);
        covered.samples = result_.rows * row_samples_;
        frames_in_a_row_ = std::max<std::uint64_t>(frames / result_.rows, 1);

        // Rows with unequal numbers of frames would show as stripes in the noise.
        result_.hop = divide_up(row_samples_, divide_up(row_samples_, spectrum_.hop()));
        spectrum_.overlap = (static_cast<double>(spectrum_.fft_size - result_.hop) + 0.5) /
                            static_cast<double>(spectrum_.fft_size);
    }

    /// Columns are whole numbers of the bins of the first capture in view.
    void plan_columns() {
        constexpr double most_bins = 0x1p50;
        const auto in_view = captures_in(viewport_.first_sample, end_of(viewport_));
        const Band& band = viewport_.band;
        origin_ = in_view.empty() ? band.low : center_of(in_view.front(), info_);
        spacing_ = rate_of(info_) / static_cast<double>(spectrum_.fft_size);
        if (width_of(band) / spacing_ > most_bins) {
            throw ArgumentError("the viewport's band has over 2^50 bins; take a narrower one");
        }
        const double each = std::max(
            std::ceil(width_of(band) / spacing_ / static_cast<double>(options_.columns)), 1.0);
        const auto column_of = [&](double frequency) {
            return std::floor(((frequency - origin_) / spacing_ + 0.5) / each);
        };
        const double first = column_of(band.low);
        const double end = column_of(band.high) + 1;
        bins_in_a_column_ = static_cast<std::int64_t>(each);
        first_bin_ = static_cast<std::int64_t>(first * each);
        result_.columns = static_cast<std::size_t>(end - first);
        result_.covered.band = {origin_ + (first * each - 0.5) * spacing_,
                                origin_ + (end * each - 0.5) * spacing_};
    }

    /// All the frames of a row or, if they are too many, some blocks that are spread over them.
    std::vector<Block> blocks_of(std::size_t row) {
        const std::uint64_t start = result_.covered.first_sample + row * row_samples_;
        const std::uint64_t hop = result_.hop;
        std::vector<Block> whole;
        std::uint64_t frames = 0;
        for (const Run& capture : captures_in(start, start + row_samples_)) {
            const std::uint64_t first = std::max(start, capture.first);
            const std::uint64_t end = std::min(start + row_samples_, capture.end);
            const std::uint64_t fitting =
                (capture.end - capture.first - spectrum_.frame_samples()) / hop + 1;
            whole.push_back(
                {&capture, (first + end) / 2, std::min(divide_up(end - first, hop), fitting)});
            frames += whole.back().frames;
        }
        if (frames <= frames_in_a_row_) {
            frames_read_ += frames;
            return whole;
        }
        // A block is long enough to repay a seek on a disk, and the fetching of its levels.
        const std::uint64_t longest = std::max<std::uint64_t>((1 << 17) / spectrum_.fft_size, 8);
        const std::uint64_t count =
            std::max(divide_up(frames_in_a_row_, longest),
                     std::min<std::uint64_t>(whole.size(), frames_in_a_row_));
        std::vector<Block> some;
        auto part = whole.begin();
        std::uint64_t before = 0;  // the frames of the earlier parts
        std::uint64_t taken = 0;
        for (std::uint64_t index = 0; index < count; ++index) {
            const auto place = static_cast<std::uint64_t>((static_cast<double>(index) + 0.5) /
                                                          static_cast<double>(count) *
                                                          static_cast<double>(frames));
            while (place >= before + part->frames) {
                before += (part++)->frames;
            }
            const std::uint64_t length = std::min(frames_in_a_row_ / count, part->frames);
            const std::uint64_t first = std::min(
                place - before - std::min(place - before, length / 2), part->frames - length);
            some.push_back({part->capture,
                            part->middle + (2 * first + length) * hop / 2 - part->frames * hop / 2,
                            length});
            taken += length;
        }
        frames_read_ += taken;
        frames_left_out_ += frames - taken;
        return some;
    }

    /// Returns false if the work is cancelled.
    bool fill_row(std::size_t row, Worker& worker) {
        std::vector<Cell> cells(result_.columns);
        for (const auto& [capture, middle, frames] : blocks_of(row)) {
            const std::uint64_t samples = (frames - 1) * result_.hop + spectrum_.frame_samples();
            const std::uint64_t first = std::clamp(middle - std::min(middle, samples / 2),
                                                   capture->first, capture->end - samples);
            if (!worker.reader.read(first, first + samples, options_.is_cancelled)) {
                return false;
            }
            const Levels levels = worker.reader.spectrum.levels();
            skipped_frames_ += levels.skipped_frames;
            add_bins(levels, center_of(*capture, info_), cells);
        }
        for (std::size_t column = 0; column < cells.size(); ++column) {
            result_.waterfall[row * cells.size() + column] = cells[column].level(options_.use_mean);
            worker.totals[column].add(cells[column]);
        }
        return true;
    }

    void add_bins(const Levels& levels, double center, std::span<Cell> cells) const {
        const auto half = static_cast<std::int64_t>(spectrum_.fft_size / 2);
        const std::int64_t zero = info_.format.is_complex ? half : 0;
        const auto frames = static_cast<double>(levels.frames);
        // The bin of the capture that the first column starts with.
        std::int64_t start = first_bin_ - std::llround((center - origin_) / spacing_) + zero;
        for (Cell& cell : cells) {
            // Half the rate above the centre is the same bin as half the rate below it.
            const std::int64_t end = std::min(start + bins_in_a_column_, zero + half + 1);
            for (std::int64_t bin = std::max<std::int64_t>(start, 0); bin < end; ++bin) {
                const auto index = static_cast<std::size_t>(bin < std::ssize(levels.max) ? bin : 0);
                cell.add({levels.max[index], levels.mean[index] * frames, frames});
            }
            start += bins_in_a_column_;
        }
    }

    const Recording& recording_;
    const RecordingInfo& info_;
    const Viewport& viewport_;
    const ViewportOptions& options_;
    SpectrumOptions spectrum_;
    std::vector<Run> captures_;  // those that have some of the band, and a whole frame
    ViewportSpectrum result_;

    std::uint64_t row_samples_ = 1;
    std::uint64_t frames_in_a_row_ = 1;  // the most that the work allows
    double origin_ = 0;                  // the frequency from which bins are counted
    double spacing_ = 1;
    std::int64_t first_bin_ = 0;
    std::int64_t bins_in_a_column_ = 1;

    std::atomic<std::uint64_t> frames_read_ = 0;
    std::atomic<std::uint64_t> frames_left_out_ = 0;
    std::atomic<std::uint64_t> skipped_frames_ = 0;
};

}  // namespace

Viewport whole_viewport(const Recording& recording) {
    const RecordingInfo& info = recording.info();
    if (!recording.is_seekable()) {
        throw ArgumentError(quote(info.name) +
                            " can only be read in order; save or unpack it to browse it");
    }
    Viewport whole{0, info.samples.value_or(0), {HUGE_VAL, -HUGE_VAL}};
    for (const Capture& capture : info.captures) {
        const Band band = band_of({0, 0, capture.center}, info);
        whole.band = {std::min(whole.band.low, band.low), std::max(whole.band.high, band.high)};
    }
    return whole;
}

std::optional<Band> tunable_band(const Recording& recording, const Viewport& viewport) {
    check(recording, viewport);
    const RecordingInfo& info = recording.info();
    Band best;
    Band held;
    for (const Run& run : jobs::runs_of(info, viewport.first_sample, end_of(viewport))) {
        if (const Band part = overlap(band_of(run, info), viewport.band);
            width_of(part) > width_of(best)) {
            best = part;
            held = band_of(run, info);
        }
    }
    if (width_of(best) == 0) {
        throw ArgumentError("the recording does not hold those frequencies at that time");
    }
    constexpr double widest = 0.9;
    if (width_of(best) > widest * width_of(held)) {
        return std::nullopt;
    }
    const double least = rate_of(info) / TunerOptions::max_decimation;
    if (width_of(best) >= least) {
        return best;
    }
    const double low = std::clamp((best.low + best.high - least) / 2, held.low, held.high - least);
    return Band{low, low + least};
}

std::optional<ViewportSpectrum> analyze_viewport(const Recording& recording,
                                                 const Viewport& viewport,
                                                 const ViewportOptions& options) {
    check(recording, viewport);
    if (std::min(options.rows, options.columns) == 0 ||
        std::max(options.rows, options.columns) > ViewportOptions::max_side) {
        throw ArgumentError(
            concat("a viewport has from 1 to ", ViewportOptions::max_side, " rows and columns"));
    }
    return ViewportAnalyzer{recording, viewport, options}.run();
}

std::optional<ViewportBursts> find_viewport_bursts(const Recording& recording,
                                                   const Viewport& viewport,
                                                   const ViewportOptions& options,
                                                   const DetectionOptions& detection) {
    check(recording, viewport);
    const RecordingInfo& info = recording.info();
    const SpectrumOptions spectrum = options_for(info, options.spectrum);
    const std::uint64_t hop = spectrum.hop();
    if (viewport.samples / hop > options.max_points / spectrum.frame_samples()) {
        return std::nullopt;
    }
    // The detector needs frames around the viewport for its noise floor, and for bursts that cross
    // an edge. Bursts are listed for the inner half of that margin.
    const std::uint64_t least_frames =
        std::clamp<std::uint64_t>((1 << 22) / spectrum.frame_samples(), 8, 4096);
    const std::uint64_t margin = std::max(viewport.samples / 4, least_frames * hop);
    const auto widened = [&](std::uint64_t more) {
        return std::pair{viewport.first_sample - std::min(viewport.first_sample, more),
                         std::min(end_of(viewport) + more, info.samples.value_or(0))};
    };
    const auto [first_read, end_read] = widened(margin);
    const auto [first, end] = widened(margin / 2);

    ViewportBursts found{first, end - first, {}};
    RunReader reader{recording, viewport.channel, spectrum, {.bursts = detection}};
    for (const Run& capture : jobs::runs_of(info, 0, end_read)) {
        if (capture.end <= first) {
            continue;
        }
        // The frames are then those of an analysis of the whole recording.
        const std::uint64_t start =
            capture.first + (first_read - std::min(first_read, capture.first)) / hop * hop;
        if (!reader.read(start, capture.end, options.is_cancelled)) {
            return std::nullopt;
        }
        const double center = center_of(capture, info);
        for (DetectedBurst burst : reader.spectrum.products().detection.bursts) {
            burst.first_sample += start;
            burst.band = {center + burst.band.low, center + burst.band.high};
            if (burst.first_sample < end && burst.first_sample + burst.samples > first) {
                found.bursts.push_back(burst);
            }
        }
    }
    return found;
}

}  // namespace twiddle
