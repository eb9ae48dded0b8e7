// A span and a resolution bandwidth, as on a bench analyser.
#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "fft/pass_plan.hpp"
#include "jobs/spectrum/layers.hpp"
#include "jobs/spectrum/tuned_stream.hpp"
#include "spectrum/setup.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using namespace detail;

void check_span(const RecordingInfo& info, const Band& span) {
    if (!std::isfinite(span.high - span.low) || span.low >= span.high) {
        throw ArgumentError("the `span` must rise from its lower frequency to its upper one");
    }
    if (std::ranges::none_of(info.captures, [&](const Capture& capture) {
            return holds_span(info, capture.center, span);
        })) {
        const double half = info.sample_rate.value_or(1) / 2;
        const double center = info.captures.front().center.value_or(0);
        const bool has_offsets = holds_span(info, 0, span);
        throw ArgumentError(
            concat("the `span` must lie within ", info.captures.size() > 1 ? "one capture of " : "",
                   quote(info.name), ", which runs from ",
                   std::llround(info.format.is_complex ? center - half : center), " to ",
                   std::llround(center + half), " Hz", info.captures.size() > 1 ? " at first" : "",
                   has_offsets ? "; give absolute frequencies, not offsets from the centre" : ""));
    }
}

/// The least size with no prime factor over 7 whose noise bandwidth is at most `rbw`.
std::size_t size_for(double rbw, double rate, SpectrumOptions options) {
    constexpr std::size_t least = 8;
    options.fft_size = 1024;  // The bandwidth in bins hardly depends on the size.
    options.channels = 1;
    const double bins = SpectrumSetup{options}.noise_bandwidth;
    const double needed = bins * rate / rbw * (1 - 1e-9);
    const std::size_t most = SpectrumOptions::max_fft_size / options.taps;
    if (std::isnan(needed) || rbw <= 0 || needed > static_cast<double>(most)) {
        throw ArgumentError(concat("the `rbw` must be at least ",
                                   bins * rate / static_cast<double>(most),
                                   " Hz; a narrower `span` allows less"));
    }
    if (needed <= least - 1) {
        throw ArgumentError(
            concat("the `rbw` must be at most ", bins * rate / least, " Hz for this band"));
    }
    auto size = static_cast<std::size_t>(std::ceil(needed));
    while (!has_small_factors(static_cast<int>(size))) {
        ++size;
    }
    return size;
}

/// Turns what was measured on the tuned stream into the span's bins and the input's samples.
class SpanView {
public:
    /// The stream is null if the span needs no tuner.
    SpanView(const RecordingInfo& info, const Band& span, const Zoom& zoom,
             const TunedStream* stream)
        : info_(info), span_(span), zoom_(zoom), stream_(stream) {}

    [[nodiscard]] bool shows(const RecordingSpectrum& spectrum) const {
        return stream_ != nullptr || holds_span(info_, spectrum.center, span_);
    }

    [[nodiscard]] std::uint64_t input_sample(std::uint64_t sample) const {
        return stream_ != nullptr ? stream_->input_sample(sample) : sample;
    }

    [[nodiscard]] std::size_t first_bin(const Traces& whole) const {
        const double middle =
            ((span_.low + span_.high) / 2 - whole.frequency.front()) / whole.bin_spacing;
        const std::size_t half = zoom_.bins / 2;
        return static_cast<std::size_t>(
            std::clamp(std::round(middle) - static_cast<double>(half), 0.0,
                       static_cast<double>(whole.frequency.size() - zoom_.bins)));
    }

    void convert(std::vector<RecordingSpectrum>& spectra) const {
        std::erase_if(spectra, [this](const RecordingSpectrum& each) { return !shows(each); });
        std::ranges::for_each(spectra, [this](RecordingSpectrum& each) { convert(each); });
    }

    void convert(RecordingSpectrum& spectrum) const {
        Traces& traces = spectrum.traces;
        const std::size_t first = first_bin(traces);
        const std::size_t bins = traces.frequency.size();
        for (auto* const trace : {&traces.frequency, &traces.max, &traces.mean, &traces.min}) {
            keep_columns(*trace, bins, first, zoom_.bins);
        }
        traces.hop *= zoom_.decimation;
        traces.unused_samples *= zoom_.decimation;
        traces.decimation = zoom_.decimation;
        traces.sample_rate = info_.sample_rate;

        Products& products = spectrum.products;
        Waterfall& waterfall = products.waterfall;
        keep_columns(products.max_sample, bins, first, zoom_.bins);
        convert(products.persistence, first);
        const std::size_t columns = waterfall.columns();
        const std::size_t left = first / waterfall.bins_per_column;
        const std::size_t right = (first + zoom_.bins - 1) / waterfall.bins_per_column;
        for (auto* const cells : {&waterfall.frequency, &waterfall.max, &waterfall.mean}) {
            keep_columns(*cells, columns, left, right + 1 - left);
        }
        for (auto* const samples : {&products.max_sample, &waterfall.first_sample}) {
            std::ranges::for_each(*samples,
                                  [this](auto& sample) { sample = input_sample(sample); });
        }
    }

    void convert(Persistence& persistence, std::size_t first) const {
        keep_columns(persistence.counts, persistence.bins, first, zoom_.bins);
        persistence.bins = std::min(persistence.bins, zoom_.bins);
    }

    void pass_on(const Interval& whole, const std::function<void(const Interval&)>& take) const {
        const std::size_t first = first_bin(whole.spectra.front().traces);
        Interval interval = whole;
        // The first interval starts with the recording, and not after the filters' transient.
        const std::uint64_t start = input_sample(whole.first_sample);
        interval.first_sample =
            start - std::min(start, stream_ != nullptr ? stream_->transient() : 0);
        interval.dropped *= zoom_.decimation;
        interval.persistence = [&](std::size_t channel) {
            Persistence persistence = whole.persistence(channel);
            convert(persistence, first);
            return persistence;
        };
        convert(interval.spectra);
        if (!interval.spectra.empty()) {
            take(interval);
        }
    }

    template <class Take>
    void pass_on(const RecordingSpectrum& whole, FrameBlock block, const Take& take) {
        if (!shows(whole)) {
            return;
        }
        if (layout_.traces.frequency.empty() || layout_.center != whole.center) {
            convert(layout_ = whole);
        }
        layout_.channel = whole.channel;
        block.first_sample = input_sample(block.first_sample);
        block.power += first_bin(whole.traces);
        block.bins = zoom_.bins;
        take(layout_, block);
    }

private:
    template <class T>
    static void keep_columns(std::vector<T>& table, std::size_t columns, std::size_t first,
                             std::size_t count) {
        std::vector<T> kept;
        for (std::size_t start = first; start < table.size(); start += columns) {
            kept.insert(kept.end(), table.data() + start, table.data() + start + count);
        }
        table = std::move(kept);
    }

    const RecordingInfo& info_;
    Band span_;
    Zoom zoom_;
    const TunedStream* stream_;
    RecordingSpectrum layout_;
};

void check_length(const RecordingInfo& info, const AnalysisOptions& options, const Zoom& zoom,
                  std::uint64_t transient, std::uint64_t samples) {
    const std::uint64_t needed =
        zoom.fft_size * options.spectrum.taps * zoom.decimation + 2 * transient;
    const double rate = info.sample_rate.value_or(1);
    if (samples != 0 && samples + zoom.decimation <= needed) {
        throw FileError(concat(quote(info.name), " lasts ", static_cast<double>(samples) / rate,
                               " s, but one frame at this resolution takes ",
                               static_cast<double>(needed) / rate, " s; use a ",
                               options.rbw ? "wider `rbw`" : "smaller `fft_size`"));
    }
}

/// A tuned frame's mean is the span's middle, which is the input's DC only at the centre.
bool detrends_tuned_frames(const RecordingInfo& info, const Band& span) {
    std::size_t with_dc = 0;
    std::size_t centered = 0;
    std::size_t all = 0;
    for (const Capture& capture : info.captures) {
        const double center = capture.center.value_or(0);
        if (holds_span(info, capture.center, span)) {
            ++all;
            with_dc += span.low <= center && center <= span.high ? 1 : 0;
            centered += (span.low + span.high) / 2 == center ? 1 : 0;
        }
    }
    if (with_dc != 0 && centered != all) {
        throw ArgumentError(
            "to `detrend`, the `span` must have the centre frequency at its middle, or not hold "
            "it");
    }
    return with_dc != 0;
}

/// Analyses the recording itself or its tuned stream, and keeps the span's bins.
Analysis analyze_in_view(const Device& device, Recording& source, const AnalysisOptions& options,
                         SpanView view, std::size_t decimation) {
    AnalysisOptions below = options;
    if (options.on_interval) {
        below.on_interval = [&](const Interval& whole) {
            view.pass_on(whole, options.on_interval);
        };
    }
    if (options.on_frames) {
        below.on_frames = [&](const RecordingSpectrum& whole, const FrameBlock& block) {
            view.pass_on(whole, block, options.on_frames);
        };
    }
    Analysis analysis = analyze_frames(device, source, below, decimation);
    view.convert(analysis.spectra);
    return analysis;
}

Analysis analyze_tuned(const Device& device, Recording& recording, const AnalysisOptions& options,
                       const Zoom& zoom) {
    const RecordingInfo& info = recording.info();
    const Band& span = options.span.value();
    auto owned =
        std::make_unique<TunedStream>(device, recording, span, zoom.decimation, options.spectrum);
    const TunedStream& stream = *owned;
    Recording tuned{stream.info(), std::move(owned)};
    check_length(info, options, zoom, stream.transient(), info.samples.value_or(0));
    AnalysisOptions below = options;
    below.spectrum.corrections = {};
    below.spectrum.detrend = options.spectrum.detrend && detrends_tuned_frames(info, span);
    // The tuner keeps one of a real signal's two sides, and a real spectrum shows their sum.
    below.spectrum.calibration += info.format.is_complex ? 0 : decibels(2);
    if (options.interval != 0) {
        below.interval =
            std::max<std::uint64_t>((options.interval + zoom.decimation / 2) / zoom.decimation, 1);
    }
    if (options.progress) {
        below.progress = [&](std::uint64_t) { return options.progress(stream.samples_read()); };
    }
    Analysis analysis;
    try {
        analysis =
            analyze_in_view(device, tuned, below, {info, span, zoom, &stream}, zoom.decimation);
    } catch (const FileError&) {
        check_length(info, options, zoom, stream.transient(),
                     info.samples ? 0 : stream.samples_read());
        throw;
    }
    analysis.samples =
        analysis.samples == tuned.info().samples ? info.samples.value_or(0) : stream.samples_read();
    analysis.dropped *= zoom.decimation;
    analysis.clipped = stream.levels().clipped();
    analysis.overflows = recording.overflows_in(analysis.samples);
    std::ranges::copy(
        stream.levels().warnings(quote(info.name), stream.samples_read(), options.share),
        std::back_inserter(analysis.warnings));
    return analysis;
}

}  // namespace

Zoom plan_zoom(const RecordingInfo& info, const AnalysisOptions& options) {
    if ((options.span || options.rbw) && !info.sample_rate) {
        throw ArgumentError(concat(options.span ? "`span`" : "`rbw`", " needs the sample rate of ",
                                   quote(info.name), "; give `sample_rate`"));
    }
    Zoom zoom{1, options.spectrum.fft_size, 0};
    double rate = info.sample_rate.value_or(1);
    const double width = options.span ? options.span->high - options.span->low : rate;
    if (options.span) {
        // As the tuner's own default, which leaves room for its filter's slopes.
        constexpr double room = 1.25;
        check_span(info, *options.span);
        zoom.decimation = static_cast<std::size_t>(
            std::clamp(rate / (room * width) * (1 + 1e-12), 1.0, TunerOptions::max_decimation));
        rate /= static_cast<double>(zoom.decimation);
        if (width * room * (1 + 1e-5) < rate &&
            static_cast<double>(zoom.decimation) == TunerOptions::max_decimation) {
            throw ArgumentError(concat("the `span` must be at least ", rate / room, " Hz wide"));
        }
    }
    if (options.rbw) {
        zoom.fft_size = size_for(*options.rbw, rate, options.spectrum);
    }
    const bool is_complex = info.format.is_complex || zoom.decimation > 1;
    zoom.bins = is_complex ? zoom.fft_size : zoom.fft_size / 2 + 1;
    if (options.span) {
        const double each_side = width / 2 * static_cast<double>(zoom.fft_size) / rate + 1e-9;
        zoom.bins = std::min(zoom.bins, 2 * static_cast<std::size_t>(each_side) + 1);
    }
    return zoom;
}

Analysis detail::analyze_span(const Device& device, Recording& recording,
                              const AnalysisOptions& options) {
    if (!options.span && !options.rbw) {
        return analyze_frames(device, recording, options);
    }
    const RecordingInfo& info = recording.info();
    const Zoom zoom = plan_zoom(info, options);
    AnalysisOptions below = options;
    below.spectrum.fft_size = zoom.fft_size;
    if (zoom.decimation == 1) {
        check_length(info, options, zoom, 0, info.samples.value_or(0));
    }
    if (!options.span) {
        return analyze_frames(device, recording, below);
    }
    Analysis analysis =
        zoom.decimation > 1
            ? analyze_tuned(device, recording, below, zoom)
            : analyze_in_view(device, recording, below, {info, *options.span, zoom, nullptr}, 1);
    if (analysis.spectra.empty()) {
        throw FileError(concat("no capture of ", quote(info.name),
                               " that holds the `span` has a whole frame; use a wider `rbw`"));
    }
    if (const auto others = std::ranges::count_if(info.captures, [&](const Capture& capture) {
            return !holds_span(info, capture.center, *options.span);
        })) {
        analysis.warnings.push_back(concat(others, " capture(s) of ", quote(info.name),
                                           " do not hold the `span`, and are left out"));
    }
    return analysis;
}

}  // namespace twiddle
