#include "twiddle/analysis.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "core/cpu_backend.hpp"
#include "core/profiler.hpp"
#include "jobs/spectrum/layers.hpp"
#include "jobs/spectrum/worker.hpp"

namespace twiddle {
namespace {

using namespace detail;

/// All the captures at one centre frequency.
struct Tuning {
    std::optional<double> center;
    std::vector<Totals> totals;  ///< for each channel
    std::vector<std::unique_ptr<ProductStore>>
        stores{};  ///< for each width of channels, if there are products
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
    Analyzer(const Device& device, Recording& recording, const Corrections& corrections,
             const AnalysisOptions& options, std::size_t decimation)
        : options_(options),
          info_(recording.info()),
          name_(info_.name == "standard input" ? info_.name : quote(info_.name)),
          backend_(*device.backend()),
          setup_(spectrum_options(corrections), options.products, options.on_frames != nullptr),
          queue_(backend_.make_queue(setup_.options.stream)),
          reader_(recording, setup_, options.progress, options.live, !device.is_gpu()),
          pool_(count_threads(device, options.threads)),
          plan_(plan_workers(setup_, recording, device.is_gpu(), pool_.size())),
          workers_(plan_.workers) {
        refuse_capture(*queue_, "analyze");
        plan_.chunk_samples = setup_.framing.span_of(
            divide_up(setup_.framing.frames_in(plan_.chunk_samples), decimation));
        find_tunings();
        plan_share(recording.is_seekable() && !options.on_frames);
    }

    Analysis run() {
        const std::vector<Capture>& captures = info_.captures;
        for (std::size_t index = 0; index < captures.size() && !reader_.has_ended(); ++index) {
            const bool is_last = index + 1 == captures.size();
            read_capture(tunings_[tuning_of_.at(captures[index].center)],
                         std::min(captures[index].first_sample, length()),
                         is_last ? length() : std::min(captures[index + 1].first_sample, length()));
        }
        workers_.clear();
        return result();
    }

private:
    [[nodiscard]] std::uint64_t length() const {
        return info_.samples.value_or(std::numeric_limits<std::uint64_t>::max());
    }

    [[nodiscard]] SpectrumOptions spectrum_options(const Corrections& corrections) const {
        SpectrumOptions options = options_.spectrum;
        options.format = info_.format;
        options.corrections = corrections;
        options.channels = 1;
        options.stream = backend_.is_gpu() ? options.stream : nullptr;
        options.sample_rate = info_.sample_rate;
        if (options_.live && !info_.sample_rate) {
            throw ArgumentError("a live analysis needs the sample rate of " + name_);
        }
        if (options_.share.count > 1 && !info_.samples) {
            throw FileError(name_ + " is a stream, which several processes cannot share; save it");
        }
        for (const Capture& capture : info_.captures) {
            options.center = capture.center.value_or(0);
            options.validate();
        }
        if (length() < options.frame_samples()) {
            refuse_short(length(), options.frame_samples());
        }
        return options;
    }

    [[noreturn]] void refuse_short(std::uint64_t samples, std::size_t size) const {
        if (samples == 0) {
            throw FileError(name_ + " is empty: it holds no samples");
        }
        throw FileError(concat(
            name_, " has ", samples, info_.captures.size() > 1 ? " samples in a row" : " samples",
            ", fewer than the ", size, " of one frame; use a smaller `fft_size`"));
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
                                       " bins in all; use a smaller `fft_size`"));
        }
        const auto frames =
            info_.samples ? std::optional{setup_.framing.frames_in(length())} : std::nullopt;
        ProductStore::check_size(setup_, spectra, frames);
        for (Tuning& tuning : tunings_) {
            tuning.totals.assign(info_.channels, Totals{setup_.bins});
            while (options_.products.any() && tuning.stores.size() * plan_.width < info_.channels) {
                tuning.stores.push_back(std::make_unique<ProductStore>(
                    setup_, pipeline::Target{backend_, *queue_}, frames, plan_.width));
            }
        }
    }

    [[nodiscard]] std::uint64_t interval_samples() const {
        return options_.on_interval ? options_.interval : 0;
    }

    void plan_share(bool can_divide) {
        const Share& share = options_.share;
        share.validate();
        if (share.count == 1 || !can_divide) {
            own_ = {0, share.index == 0 ? length() : 0};
            return;
        }
        const std::uint64_t unit = std::max<std::uint64_t>(interval_samples(), 1);
        const Share::Range units = share.of(divide_up(length(), unit));
        own_ = {units.first * unit, units.count * unit};
    }

    /// Reads those frames of a capture that start in this share. The samples after its last frame
    /// go with that frame.
    void read_capture(Tuning& tuning, std::uint64_t start, std::uint64_t end) {
        const std::uint64_t frames = setup_.framing.frames_in(end - start);
        const auto frames_before = [&](std::uint64_t sample) {
            const std::uint64_t offset = sample - std::min(sample, start);
            return offset == 0 ? 0 : std::min((offset - 1) / setup_.hop + 1, frames);
        };
        const std::uint64_t skipped = frames_before(own_.first);
        const std::uint64_t count = frames_before(own_.end()) - skipped;
        const std::uint64_t last_start =
            start + (std::max<std::uint64_t>(frames, 1) - 1) * setup_.hop;
        const bool has_tail = last_start >= own_.first && last_start < own_.end();
        if (count == 0 && !has_tail) {
            return;
        }
        const std::uint64_t first = start + skipped * setup_.hop;
        if (options_.on_frames &&
            (layout_.traces.frequency.empty() || layout_.center != tuning.center)) {
            layout_ = {0, tuning.center, traces(tuning, Totals{setup_.bins}, 0)};
        }
        reader_.start_capture(first, has_tail ? end : first + setup_.framing.span_of(count));
        do {
            read_interval(tuning);
        } while (!reader_.is_capture_done());

        const std::uint64_t samples = reader_.samples_read() - first;
        samples_ += has_tail ? samples : std::min(samples, count * setup_.hop);
        tuning.unused_samples +=
            samples - setup_.framing.span_of(setup_.framing.frames_in(samples));
        longest_capture_ = std::max(longest_capture_, samples);
    }

    /// Reads to the end of the interval or the capture, and adds the frames to the tuning.
    void read_interval(Tuning& tuning) {
        constexpr auto never = std::numeric_limits<std::uint64_t>::max();
        const std::uint64_t interval = interval_samples();
        const std::uint64_t start =
            interval != 0 ? reader_.next_frame_start() / interval * interval : 0;
        const std::uint64_t end = interval != 0 ? start + interval : never;
        std::vector<Totals> of_interval(interval != 0 ? info_.channels : 0,
                                        Totals{interval != 0 ? setup_.bins : 0});
        std::vector<Totals>& totals = interval != 0 ? of_interval : tuning.totals;
        do {
            // A stream also pauses where its waterfall is full, for the rows to be joined.
            std::uint64_t frames = never / setup_.hop;
            for (const std::unique_ptr<ProductStore>& store : tuning.stores) {
                const std::uint64_t next = reader_.next_frame_start() / setup_.hop;
                store->make_room(next, next + 1);
                frames = std::min(frames, store->capacity());
            }
            queue_->wait();
            reader_.pause_at(std::min(end, frames * setup_.hop));
            run_workers(tuning, totals);
            for (const std::unique_ptr<ChunkWorker>& worker : workers_) {
                if (worker) {
                    worker->hand_over(totals);
                }
            }
        } while (!reader_.is_capture_done() && reader_.next_frame_start() < end);
        Interval report{start, {}, reader_.dropped(), [&](std::size_t channel) {
                            return tuning.stores.empty()
                                       ? Persistence{}
                                       : tuning.stores.at(channel / plan_.width)
                                             ->read_persistence(channel % plan_.width);
                        }};
        for (std::size_t channel = 0; channel < of_interval.size(); ++channel) {
            tuning.totals[channel].merge(totals[channel]);
            if (totals[channel].frames != 0) {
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

    void run_workers(const Tuning& tuning, std::vector<Totals>& totals) {
        pool_.for_each(workers_.size(), [&](std::size_t index, unsigned /*thread*/) {
            try {
                if (!workers_[index]) {
                    workers_[index] = std::make_unique<ChunkWorker>(
                        setup_, info_, backend_, plan_, workers_.size() == 1 ? &pool_ : nullptr);
                }
                workers_[index]->run(reader_, tuning.stores, totals, outlet_);
            } catch (...) {
                outlet_.turnstile.close();
                reader_.stop();
                throw;
            }
        });
    }

    [[nodiscard]] Products products(const ProductStore& store, const Traces& traces,
                                    std::size_t channel) const {
        const std::uint64_t samples = options_.share.count > 1 ? length() : reader_.samples_read();
        Products products =
            store.read(traces, setup_.framing.frames_in(samples), channel % plan_.width);
        // A capture's frames start where it does, which need not be on a whole hop.
        for (std::uint64_t& sample : products.max_sample) {
            const auto after = std::ranges::lower_bound(info_.captures, sample + setup_.hop, {},
                                                        &Capture::first_sample);
            sample += std::prev(after)->first_sample % setup_.hop;
        }
        return products;
    }

    [[nodiscard]] std::uint64_t in_all_shares(std::uint64_t count) const {
        return static_cast<std::uint64_t>(options_.share.sum(static_cast<double>(count)));
    }

    Analysis result() {
        Analysis analysis{{}, samples_, reader_.levels().clipped(), reader_.dropped(), {}};
        const auto longest =
            static_cast<std::uint64_t>(options_.share.max(static_cast<double>(longest_capture_)));
        if (longest < setup_.framing.size) {
            refuse_short(longest, setup_.framing.size);
        }
        std::uint64_t skipped = 0;
        std::unique_ptr<ProductStore> store;
        for (Tuning& tuning : tunings_) {
            for (std::size_t channel = 0; channel < info_.channels; ++channel) {
                // Each spectrum's sums are freed as its results are made, to keep the peak low.
                const Totals totals = std::move(tuning.totals[channel]);
                if (!tuning.stores.empty() && channel % plan_.width == 0) {
                    store = std::move(tuning.stores[channel / plan_.width]);
                }
                overflows_ = overflows_ || std::isinf(std::ranges::max(totals.max));
                Traces whole = traces(tuning, totals, tuning.unused_samples);
                skipped += whole.skipped_frames;
                if (options_.share.any(whole.frames != 0)) {
                    Products made = store ? products(*store, whole, channel) : Products{};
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
        analysis.warnings = warnings(in_all_shares(skipped), analysis.spectra.size());
        analysis.overflows = reader_.overflows();
        return analysis;
    }

    [[nodiscard]] std::vector<std::string> warnings(std::uint64_t skipped,
                                                    std::size_t spectra) const {
        std::vector<std::string> texts = reader_.stream_warnings();
        if (skipped != 0) {
            texts.push_back(concat(skipped, " frame(s) of ", name_,
                                   " hold a NaN or an infinity and are left out"));
        }
        std::ranges::copy(reader_.levels().warnings(name_, samples_, options_.share),
                          std::back_inserter(texts));
        if (options_.share.any(overflows_)) {
            texts.push_back(concat("some values of ", name_,
                                   " are so large that their power is past "
                                   "a float's range, and reads too low; check that ",
                                   info_.stored_format,
                                   " is its sample type, or give their size with `full_scale`"));
        }
        if (const auto missing = tunings_.size() * info_.channels - spectra) {
            texts.push_back(concat(missing, " of the spectra of ", name_,
                                   " have no whole, finite frame and are left out"));
        }
        if (reader_.partial_bytes() != 0) {
            texts.push_back(concat(name_, " ends inside a sample; its last ",
                                   reader_.partial_bytes(), " byte(s) are left out"));
        }
        if (reader_.dropped() != 0) {
            texts.push_back(concat(reader_.dropped(), " samples of ", name_,
                                   " came too fast and were dropped; use less `overlap` or a GPU"));
        }
        return texts;
    }

    const AnalysisOptions& options_;
    const RecordingInfo& info_;
    std::string name_;
    Backend& backend_;
    SpectrumSetup setup_;
    std::shared_ptr<Queue> queue_;  // of the stores
    ChunkReader reader_;
    ThreadPool pool_;  // its own, so that a stalled stream holds none of the device's threads
    WorkerPlan plan_;
    std::vector<Tuning> tunings_;
    RecordingSpectrum layout_;  // of the capture that is being read
    FrameOutlet outlet_{[this](std::size_t channel, const FrameBlock& block) {
        layout_.channel = channel;
        options_.on_frames(layout_, block);
    }};
    std::vector<std::unique_ptr<ChunkWorker>>
        workers_;  // they end before the stores that they write to
    std::map<std::optional<double>, std::size_t> tuning_of_;
    Share::Range own_;  // the samples at which this share's frames start
    std::uint64_t samples_ = 0;
    std::uint64_t longest_capture_ = 0;
    bool overflows_ = false;
};

}  // namespace

Analysis analyze(const Device& device, Recording& recording, const AnalysisOptions& options) {
    const ProfilerRange range;
    return analyze_and_watch(device, recording, options);
}

Analysis detail::analyze_frames(const Device& device, Recording& recording,
                                const AnalysisOptions& options, std::size_t decimation) {
    if (options.spectrum.corrections != Corrections{}) {
        return Analyzer{device, recording, options.spectrum.corrections, options, decimation}.run();
    }
    const auto [stored, corrections] = recording.uncorrected();
    return Analyzer{device, stored, corrections, options, decimation}.run();
}

}  // namespace twiddle
