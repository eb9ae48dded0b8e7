#include <algorithm>
#include <cmath>
#include <deque>

#include "core/text.hpp"
#include "io/sigmf.hpp"
#include "jobs/signal/piece_reader.hpp"
#include "jobs/signal/sample_sink.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using namespace jobs;
using detail::concat;
using detail::quote;

/// What one output is made of.
struct Selection {
    std::vector<Run> runs;
    std::optional<Band> band;
    std::size_t number = 0;
};

bool is_tuned(const Selection& selection, const ExtractOptions& options,
              const RecordingInfo& info) {
    return selection.band || !options.filter.empty() ||
           (options.output_rate && options.output_rate != info.sample_rate);
}

TunerOptions tuning_of(const std::optional<Band>& band, const Run& run,
                       const ExtractOptions& options, const RecordingInfo& info) {
    return {.format = info.format,
            .sample_rate = info.sample_rate.value_or(1),
            .center = run.center.value_or(0),
            .band = band,
            .output_rate = options.output_rate,
            .filter = options.filter,
            .first_sample = info.skipped_samples + run.first,
            .warmup_samples = run.warmup_samples};
}

Band held_by(const Run& run, const RecordingInfo& info) {
    const double half = info.sample_rate.value_or(1) / 2;
    const double center = run.center.value_or(0);
    return {center - (info.format.is_complex ? half : 0), center + half};
}

/// Drops the runs that do not hold the band, and returns how many. If none holds it, the first
/// stays, so that the tuner says why.
std::size_t keep_runs_with_band(Selection& selection, const RecordingInfo& info) {
    const auto misses = [&](const Run& run) {
        const Band held = held_by(run, info);
        return selection.band &&
               (selection.band->low < held.low || selection.band->high > held.high);
    };
    return std::ranges::all_of(selection.runs, misses) ? 0 : std::erase_if(selection.runs, misses);
}

/// The part of an annotation's band that the run holds, which is empty if they do not meet. It
/// gives nothing if that is nearly all that the run holds.
std::optional<Band> band_of(const Annotation& annotation, const Run& run,
                            const RecordingInfo& info) {
    if (!annotation.frequencies || !info.sample_rate) {
        return std::nullopt;
    }
    const Band held = held_by(run, info);
    const auto [low, high] = *annotation.frequencies;
    const double least = *info.sample_rate / TunerOptions::max_decimation;
    const double extra = high - low < least ? least : 0;
    const Band band{std::max(low - extra, held.low), std::min(high + extra, held.high)};
    const double width = band.high - band.low;
    constexpr double widest = 0.9;
    return width < least                              ? Band{}
           : width <= widest * (held.high - held.low) ? std::optional{band}
                                                      : std::nullopt;
}

/// Widens the runs within their captures, so that a short burst is not all transient.
void add_neighbours(Selection& selection, const ExtractOptions& options,
                    const RecordingInfo& info) {
    if (!is_tuned(selection, options, info)) {
        return;
    }
    const std::size_t reach = tuning_of(selection.band, selection.runs[0], options, info).reach();
    for (Run& run : selection.runs) {
        const std::uint64_t first =
            runs_of(info, run.first - std::min(run.first, reach), run.first + 1).back().first;
        const std::uint64_t end =
            runs_of(info, first, run.end + std::min(reach, no_end - run.end))[0].end;
        run = {first, end, run.center, run.first - first, end - run.end};
    }
}

std::vector<Selection> select_annotated(const std::vector<Annotation>& annotations,
                                        const ExtractOptions& options, const RecordingInfo& info,
                                        std::vector<std::string>& warnings) {
    std::vector<Selection> selections;
    for (std::size_t number = 0; number < annotations.size(); ++number) {
        const Annotation& annotation = annotations[number];
        const std::uint64_t first = annotation.first_sample;
        std::vector<Run> runs =
            runs_of(info, first, first + std::min(annotation.samples, no_end - first));
        const auto band =
            options.band || runs.empty() ? options.band : band_of(annotation, runs[0], info);
        if (runs.empty() || (band && band->low == band->high)) {
            continue;
        }
        Selection& selection = selections.emplace_back(Selection{std::move(runs), band, number});
        keep_runs_with_band(selection, info);
        try {
            add_neighbours(selection, options, info);
        } catch (const ArgumentError& error) {
            throw ArgumentError(concat("for annotation ", number, ", ", error.what()));
        }
    }
    if (selections.empty()) {
        throw FileError(annotations.empty()
                            ? "there are no annotations, so there is nothing to extract"
                            : "no annotation lies within the time and the band that are read of " +
                                  quote(info.name));
    }
    if (selections.size() != annotations.size()) {
        warnings.push_back(
            concat(annotations.size() - selections.size(),
                   " annotation(s) are empty, or lie outside the time or the band that is read"));
    }
    std::ranges::stable_sort(selections, {},
                             [](const Selection& each) { return each.runs[0].first; });
    return selections;
}

/// Each open output takes files and a tuner's memory.
void check_overlaps(const std::vector<Selection>& selections) {
    std::vector<std::uint64_t> ends;
    for (const Selection& selection : selections) {
        std::erase_if(ends, [&](std::uint64_t end) { return end <= selection.runs.front().first; });
        ends.push_back(selection.runs.back().end);
        if (ends.size() > ExtractOptions::max_overlapping) {
            throw ArgumentError(concat("at most ", ExtractOptions::max_overlapping,
                                       " annotations of a stream may overlap; save it to a file"));
        }
    }
}

struct Job {
    const Device& device;
    const ExtractOptions& options;
    const Destination& destination;
    PieceReader& reader;
    std::vector<std::size_t> channels;
    Outputs<float> reals{device};
    Outputs<std::complex<float>> complexes{device};
};

class Cut final : public Consumer {
public:
    Cut(Job& job, const Selection& selection, const std::filesystem::path& path)
        : Consumer(selection.runs),
          job_(job),
          input_(job.destination.input),
          band_(selection.band),
          is_tuned_(is_tuned(selection, job.options, input_)),
          sink_(job.destination, path, selection.number, describe_output()) {}

    void open() { sink_.open(); }

    void begin(const Run& run) override {
        sink_.begin_capture(run.first + run.warmup_samples,
                            band_ ? (band_->low + band_->high) / 2 : run.center);
        if (!is_tuned_) {
            return;
        }
        TunerOptions tuning = tuning_of(band_, run, job_.options, input_);
        tuning.format = job_.reader.format();
        tuning.corrections = job_.reader.corrections();
        while (tuners_.size() < job_.channels.size()) {
            tuners_.emplace_back(job_.device, tuning);
        }
        wanted_ =
            run.run_out != 0 ? tuners_[0].max_outputs(run.end - run.run_out - run.first) : no_end;
    }

    void take(std::span<const std::byte> samples) override {
        const Format& format = job_.reader.format();
        if (!is_tuned_) {
            const auto channel = job_.options.reading.channel;
            sink_.write(channel ? job_.reader.channel_of(samples, *channel) : samples, format);
            return;
        }
        write_each(samples.size() / format.sample_bytes() / input_.channels,
                   [&](std::size_t place, const auto& output) {
                       return tuners_[place].push(
                           job_.reader.on_device(samples, job_.channels[place]), output);
                   });
    }

    void end_run() override {
        if (is_tuned_) {
            write_each(0, [&](std::size_t place, const auto& output) {
                return tuners_[place].flush(output);
            });
        }
        tuners_.clear();
    }

    void close() override { sink_.close(band_ ? "A band" : "Samples"); }

private:
    [[nodiscard]] RecordingInfo describe_output() const {
        RecordingInfo info;
        info.format = input_.format;
        info.channels = job_.channels.size();
        double ratio = 1;
        if (is_tuned_) {
            const TunerOptions tuning = tuning_of(band_, runs.front(), job_.options, input_);
            const double rate = tuning.checked_output_rate();
            ratio = rate / tuning.sample_rate;
            info.format = tuning.has_real_output() ? Format::rf32 : Format::cf32;
            info.sample_rate = input_.sample_rate ? std::optional{rate} : std::nullopt;
            constexpr double most_outputs = 1 << 23;
            job_.reader.limit_pieces(static_cast<std::size_t>(most_outputs / ratio /
                                                              static_cast<double>(info.channels)));
        } else {
            info.sample_rate = input_.sample_rate;
        }
        double samples = 0;
        for (const Run& run : runs) {
            samples += input_.samples ? static_cast<double>(run.end - run.first) * ratio : 0;
        }
        info.samples = static_cast<std::uint64_t>(std::min(samples, 0x1p50));
        return info;
    }

    template <class Write>
    void write_each(std::size_t samples, const Write& write) {
        const std::size_t most = tuners_.front().max_outputs(samples);
        tuners_.front().is_real() ? write_as(job_.reals, most, write)
                                  : write_as(job_.complexes, most, write);
    }

    /// `write(place, view)` gives the outputs of one channel.
    template <class T, class Write>
    void write_as(Outputs<T>& outputs, std::size_t most, const Write& write) {
        const std::size_t channels = tuners_.size();
        std::span<const T> own;
        std::vector<T> joined;
        for (std::size_t place = 0; place < channels; ++place) {
            own = outputs.from(most, std::bind_front(write, place));
            own = own.first(std::min(own.size(), wanted_));
            if (channels == 1) {
                break;
            }
            joined.resize(own.size() * channels);
            for (std::size_t index = 0; index < own.size(); ++index) {
                joined[index * channels + place] = own[index];
            }
        }
        sink_.write(channels == 1 ? own : std::span<const T>{joined});
        wanted_ -= own.size();
    }

    Job& job_;
    const RecordingInfo& input_;
    std::optional<Band> band_;
    bool is_tuned_;
    SampleSink sink_;
    std::vector<Tuner> tuners_;  // one for each channel, during a run
    std::uint64_t wanted_ = 0;   // the most outputs that the run may still give
};

std::vector<Selection> select(const std::vector<Annotation>& annotations,
                              const ExtractOptions& options, const RecordingInfo& info,
                              std::vector<std::string>& warnings) {
    if ((options.band || options.output_rate) && !info.sample_rate) {
        throw ArgumentError(concat("a band or an output rate needs the sample rate of ",
                                   quote(info.name), "; give `sample_rate`"));
    }
    if (options.annotations) {
        return select_annotated(annotations, options, info, warnings);
    }
    Selection all{runs_of(info), options.band};
    if (const std::size_t dropped = keep_runs_with_band(all, info); dropped != 0) {
        warnings.push_back(concat(dropped, " capture(s) do not hold the band, and are left out"));
    }
    return {all};
}

}  // namespace

Extraction extract(const Device& device, Recording& recording, const ExtractOptions& options) {
    RecordingInfo info = recording.info();
    std::vector<Annotation> annotations;
    if (options.annotations) {
        annotations = io::read_annotations(*options.annotations, info);
        info.files.push_back(*options.annotations);
    }
    Extraction result;
    const std::vector<Selection> selections = select(annotations, options, info, result.warnings);
    if (!recording.is_seekable()) {
        check_overlaps(selections);
    }
    const Destination destination{info, options.output, options.reading, result};
    PieceReader reader{device, recording, options.reading,
                       std::ranges::all_of(selections, [&](const Selection& selection) {
                           return is_tuned(selection, options, info);
                       })};
    Job job{device, options, destination, reader, choose_channels(info, options.reading, true)};
    OutputFolder folder;
    std::deque<Cut> cuts;
    std::vector<Consumer*> consumers;
    for (const Selection& selection : selections) {
        consumers.push_back(&cuts.emplace_back(
            job, selection,
            options.annotations ? destination.numbered(selection.number, annotations.size() - 1)
                                : options.output.path));
    }
    if (options.annotations) {
        folder.make(options.output.path);
    }
    cuts.front().open();
    // A file is read again for each output, so that only one is open at a time.
    const std::size_t each = recording.is_seekable() ? 1 : consumers.size();
    for (std::size_t first = 0; first < consumers.size() && !reader.interrupted(); first += each) {
        reader.feed(std::span{consumers}.subspan(first, each));
    }
    std::ranges::sort(result.outputs, {}, &WrittenRecording::number);
    result.samples = reader.samples_read();
    result.interrupted = reader.interrupted();
    reader.report_stream(result);
    destination.conclude();
    if (!result.interrupted && result.outputs.size() < cuts.size()) {
        result.warnings.push_back(concat(cuts.size() - result.outputs.size(),
                                         " annotation(s) start after the end of the stream"));
    }
    return result;
}

}  // namespace twiddle
