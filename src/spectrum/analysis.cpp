#include "twiddle/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/cpu_backend.hpp"
#include "spectrum/lane.hpp"

namespace twiddle {
namespace {

using namespace detail;

/// All the captures at one centre frequency.
struct Tuning {
    std::optional<double> center;
    std::vector<Totals> totals;                           ///< for each channel
    std::vector<std::unique_ptr<ProductStore>> stores{};  ///< the same, if there are products
    std::uint64_t unused_samples = 0;
};

unsigned count_threads(const Device& device, unsigned wanted) {
    constexpr unsigned most_readers = 16;
    if (device.is_gpu()) {
        return std::min(wanted != 0 ? wanted : available_cores(), most_readers);
    }
    return std::min(wanted != 0 ? wanted : device.info().processors, Device::max_threads);
}

class Analyzer {
public:
    Analyzer(const Device& device, Recording& recording, const AnalysisOptions& options)
        : options_(options),
          info_(recording.info()),
          name_(info_.name == "standard input" ? info_.name : quote(info_.name)),
          backend_(*device.backend()),
          setup_(spectrum_options(options.spectrum), options.products),
          reader_(recording, setup_, options.progress),
          pool_(count_threads(device, options.threads)) {
        find_tunings();
        plan_lanes(recording.is_seekable());
    }

    Analysis run() {
        const std::vector<Capture>& captures = info_.captures;
        for (std::size_t index = 0; index < captures.size() && !reader_.has_ended(); ++index) {
            const bool is_last = index + 1 == captures.size();
            Tuning& tuning = tunings_[tuning_of_.at(captures[index].center)];
            reader_.start_capture(is_last ? length()
                                          : std::min(captures[index + 1].first_sample, length()));
            do {
                read_interval(tuning);
            } while (!reader_.is_capture_done());

            const std::uint64_t end = reader_.samples_read();
            const std::uint64_t samples = end - std::min(end, captures[index].first_sample);
            tuning.unused_samples += samples - setup_.span_of(setup_.frames_in(samples));
            longest_capture_ = std::max(longest_capture_, samples);
        }
        lanes_.clear();
        return result();
    }

private:
    [[nodiscard]] std::uint64_t length() const {
        return info_.samples.value_or(std::numeric_limits<std::uint64_t>::max());
    }

    [[nodiscard]] SpectrumOptions spectrum_options(SpectrumOptions options) const {
        options.format = info_.format;
        options.sample_rate = info_.sample_rate;
        for (const Capture& capture : info_.captures) {
            options.center = capture.center.value_or(0);
            options.validate();
        }
        if (length() < options.fft_size) {
            refuse_short(length(), options.fft_size);
        }
        return options;
    }

    [[noreturn]] void refuse_short(std::uint64_t samples, std::size_t size) const {
        if (samples == 0) {
            throw FileError(name_ + " is empty: it holds no samples");
        }
        throw FileError(concat(name_, " has ", samples,
                               info_.captures.size() > 1 ? " samples in a row" : " samples",
                               ", fewer than the ", size, " of one frame; use a smaller --fft"));
    }

    void find_tunings() {
        for (const Capture& capture : info_.captures) {
            if (tuning_of_.emplace(capture.center, tunings_.size()).second) {
                tunings_.push_back({capture.center, {}});
            }
        }
        const std::size_t spectra = tunings_.size() * info_.channels;
        if (spectra * setup_.bins > AnalysisOptions::max_bins) {
            throw ArgumentError(concat(name_, " would give ", spectra, " spectra of ", setup_.bins,
                                       " bins, and the most is ", AnalysisOptions::max_bins,
                                       " bins in all; use a smaller --fft"));
        }
        const auto slots = info_.samples ? std::optional{setup_.frames_in(length())} : std::nullopt;
        ProductStore::check_size(setup_, spectra, slots);
        for (Tuning& tuning : tunings_) {
            tuning.totals.assign(info_.channels, Totals{setup_.bins});
            while (options_.products.any() && tuning.stores.size() < info_.channels) {
                tuning.stores.push_back(std::make_unique<ProductStore>(setup_, backend_, slots));
            }
        }
    }

    /// A CPU's chunk stays in its L2 cache. A GPU's is large enough to hide the cost of a launch.
    void plan_lanes(bool is_seekable) {
        constexpr std::size_t memory_budget = 256 * mebibyte;
        const auto& persistence = options_.products.persistence;
        const std::size_t engine_bytes_per_point =
            (options_.products.any() ? 96 : 64) +
            (persistence && !backend_.is_gpu() ? 4 * persistence->levels : 0);
        const std::size_t wanted = backend_.is_gpu() ? 4 * mebibyte : 256 * kibibyte;
        const std::size_t frames = std::max(setup_.frames_in(wanted / info_.stride()),
                                            std::min<std::size_t>(setup_.size / setup_.hop, 4));
        chunk_samples_ = setup_.span_of(frames);
        const std::size_t lane_bytes = 3 * chunk_samples_ * info_.stride() +
                                       info_.channels * setup_.size * engine_bytes_per_point;
        // A stream is read by one thread at a time, so a few lanes keep up with any.
        const std::size_t useful = is_seekable ? divide_up(setup_.frames_in(length()), frames) : 4;
        lanes_.resize(
            std::clamp<std::size_t>(std::min(memory_budget / lane_bytes, useful), 1, pool_.size()));
    }

    /// Reads to the end of the interval or the capture, and adds the frames to the tuning.
    void read_interval(Tuning& tuning) {
        constexpr auto never = std::numeric_limits<std::uint64_t>::max();
        const std::uint64_t interval = options_.on_interval ? options_.interval : 0;
        const std::uint64_t start =
            interval != 0 ? reader_.next_frame_start() / interval * interval : 0;
        const std::uint64_t end = interval != 0 ? start + interval : never;
        std::vector<Totals> totals(info_.channels, Totals{setup_.bins});
        do {
            // A stream also pauses where its waterfall is full, for the rows to be joined.
            std::uint64_t slots = never / setup_.hop;
            for (const std::unique_ptr<ProductStore>& store : tuning.stores) {
                store->make_room(reader_.next_frame_start() / setup_.hop);
                slots = std::min(slots, store->capacity());
            }
            reader_.pause_at(std::min(end, slots * setup_.hop));
            run_lanes(tuning);
            for (const std::unique_ptr<Lane>& lane : lanes_) {
                if (lane) {
                    lane->hand_over(totals);
                }
            }
        } while (!reader_.is_capture_done() && reader_.next_frame_start() < end);
        Interval report{start, {}};
        for (std::size_t channel = 0; channel < info_.channels; ++channel) {
            tuning.totals[channel].merge(totals[channel]);
            if (interval != 0 && totals[channel].frames != 0) {
                report.spectra.push_back(
                    {channel, tuning.center, traces(tuning, totals[channel], 0)});
            }
        }
        if (!report.spectra.empty()) {
            options_.on_interval(report);
        }
    }

    Traces traces(const Tuning& tuning, const Totals& totals, std::uint64_t unused_samples) {
        setup_.options.center = tuning.center.value_or(0);
        return setup_.traces(totals, unused_samples);
    }

    void run_lanes(const Tuning& tuning) {
        pool_.for_each(lanes_.size(), [&](std::size_t index, unsigned /*thread*/) {
            try {
                if (!lanes_[index]) {
                    lanes_[index] = std::make_unique<Lane>(setup_, info_, backend_, chunk_samples_,
                                                           lanes_.size() == 1 ? &pool_ : nullptr);
                }
                lanes_[index]->run(reader_, tuning.stores);
            } catch (...) {
                reader_.stop();
                throw;
            }
        });
    }

    [[nodiscard]] Products products(const ProductStore& store, const Traces& traces) const {
        Products products = store.read(traces, setup_.frames_in(reader_.samples_read()));
        // A capture's frames start where it does, which need not be on a whole hop.
        for (std::uint64_t& sample : products.max_sample) {
            const auto after = std::ranges::lower_bound(info_.captures, sample + setup_.hop, {},
                                                        &Capture::first_sample);
            sample += std::prev(after)->first_sample % setup_.hop;
        }
        return products;
    }

    Analysis result() {
        Analysis analysis{{}, reader_.samples_read(), reader_.clipped(), {}};
        if (longest_capture_ < setup_.size) {
            refuse_short(longest_capture_, setup_.size);
        }
        std::uint64_t skipped = 0;
        for (const Tuning& tuning : tunings_) {
            for (std::size_t channel = 0; channel < info_.channels; ++channel) {
                Traces whole = traces(tuning, tuning.totals[channel], tuning.unused_samples);
                skipped += whole.skipped_frames;
                if (whole.frames != 0) {
                    Products made = tuning.stores.empty()
                                        ? Products{}
                                        : products(*tuning.stores[channel], whole);
                    analysis.spectra.push_back(
                        {channel, tuning.center, std::move(whole), std::move(made)});
                }
            }
        }
        if (analysis.spectra.empty()) {
            throw FileError(concat("every frame of ", name_,
                                   " holds a NaN or an infinity; check that ",
                                   to_string(info_.format), " is its sample type"));
        }
        if (skipped != 0) {
            analysis.warnings.push_back(concat(skipped, " frame(s) of ", name_,
                                               " hold a NaN or an infinity and are left out"));
        }
        if (analysis.clipped != 0) {
            const auto numbers =
                static_cast<double>(analysis.samples * info_.channels * info_.format.components());
            analysis.warnings.push_back(
                concat(analysis.clipped, " value(s) of ", name_, ", or ",
                       std::ceil(1e4 * static_cast<double>(analysis.clipped) / numbers) / 100,
                       "%, are at full scale; if they were clipped, some peaks may be false"));
        }
        if (const auto missing = tunings_.size() * info_.channels - analysis.spectra.size()) {
            analysis.warnings.push_back(concat(missing, " of the spectra of ", name_,
                                               " have no whole, finite frame and are left out"));
        }
        if (reader_.partial_bytes() != 0) {
            analysis.warnings.push_back(concat(name_, " ends inside a sample; its last ",
                                               reader_.partial_bytes(), " byte(s) are left out"));
        }
        return analysis;
    }

    const AnalysisOptions& options_;
    const RecordingInfo& info_;
    std::string name_;
    Backend& backend_;
    SpectrumSetup setup_;
    ChunkReader reader_;
    ThreadPool pool_;  // its own, so that a stalled stream holds none of the device's threads
    std::size_t chunk_samples_ = 0;
    std::vector<Tuning> tunings_;
    std::vector<std::unique_ptr<Lane>> lanes_;  // they end before the stores that they write to
    std::map<std::optional<double>, std::size_t> tuning_of_;
    std::uint64_t longest_capture_ = 0;
};

}  // namespace

Analysis analyze(const Device& device, Recording& recording, const AnalysisOptions& options) {
    return Analyzer{device, recording, options}.run();
}

}  // namespace twiddle
