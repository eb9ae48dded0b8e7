// The measurements that take a recording's frames in order: bursts, and a mask.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "core/text.hpp"
#include "jobs/spectrum/captures.hpp"
#include "jobs/spectrum/layers.hpp"
#include "jobs/spectrum/tuned_stream.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

using SpectrumKey = std::pair<std::optional<double>, std::size_t>;

void check_reach(const Mask& mask, const RecordingInfo& info, const AnalysisOptions& options) {
    const double half = info.sample_rate.value_or(1) / 2;
    Band band;
    for (const Capture& capture : info.captures) {
        const double center = info.sample_rate ? capture.center.value_or(0) : 0;
        band = options.span.value_or(
            Band{info.format.is_complex ? center - half : center, center + half});
        if (mask.frequency.front() < band.high && mask.frequency.back() > band.low) {
            return;
        }
    }
    throw ArgumentError(concat("the `mask` runs from ", mask.frequency.front(), " to ",
                               mask.frequency.back(),
                               ", and so misses the spectrum, which runs from ", band.low, " to ",
                               band.high, info.sample_rate ? " Hz" : " cycles per sample",
                               "; check the mask's unit, `sample_rate` and `center`"));
}

class Trigger {
public:
    Trigger(Recording& recording, const AnalysisOptions& analysis, const TriggerOptions& options)
        : options_(options),
          channels_(recording.info().channels),
          has_one_capture_(recording.info().captures.size() == 1),
          min_gap_(options.min_gap * recording.info().sample_rate.value_or(1)) {
        options.mask.validate();
        if (!std::isfinite(options.margin) || std::isnan(min_gap_) || min_gap_ < 0) {
            throw ArgumentError("the `margin` must be finite, and the `min_gap` at least zero");
        }
        check_reach(options.mask, recording.info(), analysis);
        compare_units(analysis.spectrum);
        if (options.capture && analysis.share.index == 0) {
            const Zoom zoom = plan_zoom(recording.info(), analysis);
            writer_.emplace(recording, *options.capture,
                            zoom.fft_size * zoom.decimation * analysis.spectrum.taps,
                            [this](const std::string& warning) { warn(warning); });
        }
    }

    [[nodiscard]] Recording* input() { return writer_ ? &writer_->input() : nullptr; }

    void take(const RecordingSpectrum& spectrum, const FrameBlock& block) {
        const Traces& layout = spectrum.traces;
        const std::vector<float>& limits = limits_of(spectrum, block.gain);
        Channel& channel = channels_[spectrum.channel];
        if (std::exchange(channel.center, spectrum.center) != spectrum.center) {
            close(channel);
        }
        for (std::size_t index = 0; index < block.frames; ++index) {
            const std::span powers = block.frame(index);
            unsigned over = 0;
            for (std::size_t bin = 0; bin < powers.size(); ++bin) {
                over += powers[bin] > limits[bin] ? 1 : 0;
            }
            if (over != 0) {
                Violation violation = measure(layout, powers, limits, block.gain);
                violation.channel = spectrum.channel;
                violation.center = spectrum.center;
                violation.first_sample = block.first_sample + index * layout.hop;
                add(channel, violation);
            }
        }
        channel.next_frame = block.first_sample + block.frames * layout.hop;
        if (writer_) {
            writer_->advance(std::ranges::min(channels_, {}, &Channel::next_frame).next_frame);
        }
    }

    void finish(Analysis& analysis) {
        std::ranges::for_each(channels_, [this](Channel& channel) { close(channel); });
        std::ranges::stable_sort(found_.listed, {}, &Violation::first_sample);
        if (!limits_.empty()) {
            require_a_bin();
        }
        if (found_.count > found_.listed.size()) {
            analysis.warnings.push_back(concat("only the first ", found_.listed.size(), " of ",
                                               found_.count, " violations are listed"));
        }
        if (writer_) {
            writer_->finish(found_);
        }
        std::ranges::move(warnings_, std::back_inserter(analysis.warnings));
        analysis.violations = std::move(found_);
    }

private:
    struct Channel {
        std::optional<double> center;
        std::optional<Violation> open;
        std::uint64_t next_frame = 0;
    };

    void warn(const std::string& warning) {
        warnings_.push_back(warning);
        if (options_.on_warning) {
            options_.on_warning(warning);
        }
    }

    void compare_units(const SpectrumOptions& spectrum) {
        const std::string& unit = options_.mask.unit;
        const std::string stated = concat("the levels of the `mask` are in ", unit);
        if (unit.starts_with("dBm") && spectrum.calibration == 0) {
            warn(stated + ", so full scale is taken to be 0 dBm; give a calibration if it is not");
        } else if (unit.starts_with("dBFS") && spectrum.calibration != 0) {
            warn(stated + ", but the spectrum is calibrated in dBm; leave out the calibration");
        }
        const bool is_density = unit.find('/') != std::string::npos;
        if (!unit.empty() && is_density != (spectrum.scale == Scale::density)) {
            warn(stated + (is_density ? ", but the spectrum shows power; use the density scale"
                                      : ", but the spectrum shows density; use the power scale"));
        }
    }

    void compare_bandwidths(const Traces& layout) {
        const std::optional<double> stated = options_.mask.resolution_bandwidth;
        if (stated && std::abs(*stated / layout.resolution_bandwidth - 1) > 0.01) {
            warn(concat("the `mask` was saved at a resolution bandwidth of ", *stated,
                        ", but this spectrum has ", layout.resolution_bandwidth,
                        layout.sample_rate ? " Hz" : " cycles per sample",
                        ", so their levels differ; use the settings that made the mask"));
        }
    }

    void require_a_bin() const {
        if (!tests_a_bin_) {
            throw ArgumentError("the `mask` lies between two bins; use a larger `fft_size`");
        }
    }

    /// The mask in the unit of a block's powers.
    const std::vector<float>& limits_of(const RecordingSpectrum& spectrum, double gain) {
        // A saved level is rounded to four decimals, and two runs differ by their own rounding.
        constexpr double rounding = 1e-3;
        constexpr double largest = std::numeric_limits<float>::max();
        if (limits_.empty()) {
            compare_bandwidths(spectrum.traces);
        }
        std::vector<float>& limits = limits_[spectrum.center];
        if (limits.empty()) {
            for (const double level : options_.mask.levels_at(spectrum.traces)) {
                const double power = std::pow(10, (level + options_.margin + rounding) / 10) / gain;
                limits.push_back(static_cast<float>(std::min(power, largest)));
                tests_a_bin_ = tests_a_bin_ || std::isfinite(level);
            }
            if (has_one_capture_) {
                require_a_bin();
            }
        }
        return limits;
    }

    static Violation measure(const Traces& layout, std::span<const float> powers,
                             std::span<const float> limits, double gain) {
        Violation violation{.samples = layout.frame_samples(), .frames = 1, .band = {}};
        double worst = 0;
        for (std::size_t bin = 0; bin < powers.size(); ++bin) {
            if (powers[bin] <= limits[bin]) {
                continue;
            }
            const double frequency = layout.frequency[bin];
            violation.band = {worst == 0 ? frequency - layout.bin_spacing / 2 : violation.band.low,
                              frequency + layout.bin_spacing / 2};
            const double ratio = powers[bin] / std::max<double>(limits[bin], 1e-60);
            if (ratio > worst) {
                worst = ratio;
                violation.frequency = frequency;
                violation.level = powers[bin];
            }
        }
        violation.level = decibels(violation.level * gain);
        violation.excess = decibels(worst);
        return violation;
    }

    void add(Channel& channel, const Violation& frame) {
        const std::uint64_t end = frame.first_sample + frame.samples;
        if (writer_) {
            writer_->add(frame.first_sample, end);
        }
        if (channel.open && static_cast<double>(frame.first_sample - channel.open->first_sample) >
                                static_cast<double>(channel.open->samples) + min_gap_) {
            close(channel);
        }
        if (!channel.open) {
            channel.open = frame;
            if (options_.on_violation) {
                options_.on_violation(frame);
            }
            return;
        }
        Violation& open = *channel.open;
        open.samples = end - open.first_sample;
        ++open.frames;
        open.band = {std::min(open.band.low, frame.band.low),
                     std::max(open.band.high, frame.band.high)};
        if (frame.excess > open.excess) {
            open.frequency = frame.frequency;
            open.level = frame.level;
            open.excess = frame.excess;
        }
    }

    void close(Channel& channel) {
        if (channel.open && ++found_.count <= TriggerOptions::max_violations) {
            found_.listed.push_back(*channel.open);
        }
        channel.open.reset();
    }

    const TriggerOptions& options_;
    std::vector<Channel> channels_;
    bool has_one_capture_;
    double min_gap_;  // in samples
    std::map<std::optional<double>, std::vector<float>> limits_;
    bool tests_a_bin_ = false;
    Violations found_;
    std::vector<std::string> warnings_;
    std::optional<CaptureWriter> writer_;
};

/// The tuner joins the captures that hold the span. If their centres differ, no one bin holds DC,
/// and this gives a frequency outside the span.
double dc_frequency(const RecordingInfo& info, const RecordingSpectrum& spectrum,
                    const Band& span) {
    if (spectrum.traces.decimation == 1) {
        return spectrum.center.value_or(0);
    }
    std::set<double> centers;
    for (const Capture& capture : info.captures) {
        if (holds_span(info, capture.center, span)) {
            centers.insert(capture.center.value_or(0));
        }
    }
    return centers.size() == 1 ? *centers.begin() : span.low - 2 * (span.high - span.low);
}

/// A detector whose frequencies are offsets from the centre, so that it can find DC in a span.
class CenteredDetector {
public:
    CenteredDetector(const RecordingInfo& info, const RecordingSpectrum& spectrum,
                     const AnalysisOptions& options)
        : center_(options.span ? dc_frequency(info, spectrum, *options.span) : 0),
          detector_(as_offsets(spectrum.traces), options.products.bursts.value()) {}

    void push(const FrameBlock& block) { detector_.push(block); }

    [[nodiscard]] Detection result() const {
        Detection detection = detector_.result();
        const auto restore = [this](auto& each) {
            each.band = {each.band.low + center_, each.band.high + center_};
        };
        std::ranges::for_each(detection.bursts, restore);
        std::ranges::for_each(detection.emitters, restore);
        return detection;
    }

private:
    [[nodiscard]] Traces as_offsets(Traces layout) const {
        std::ranges::for_each(layout.frequency, [this](double& hertz) { hertz -= center_; });
        return layout;
    }

    double center_;
    BurstDetector detector_;
};

}  // namespace

Analysis analyze_and_watch(const Device& device, Recording& recording,
                           const AnalysisOptions& options) {
    const std::optional<DetectionOptions>& detection = options.products.bursts;
    if (!detection && !options.trigger) {
        return analyze_span(device, recording, options);
    }
    if (detection) {
        detection->validate();
    }
    std::optional<Trigger> trigger;
    if (options.trigger) {
        trigger.emplace(recording, options, *options.trigger);
    }
    std::map<SpectrumKey, CenteredDetector> detectors;
    AnalysisOptions below = options;
    below.products.bursts.reset();
    below.on_frames = [&](const RecordingSpectrum& spectrum, const FrameBlock& block) {
        if (detection) {
            detectors
                .try_emplace({spectrum.center, spectrum.channel}, recording.info(), spectrum,
                             options)
                .first->second.push(block);
        }
        if (trigger) {
            trigger->take(spectrum, block);
        }
        if (options.on_frames) {
            options.on_frames(spectrum, block);
        }
    };
    Recording* const remembered = trigger ? trigger->input() : nullptr;
    Analysis analysis =
        analyze_span(device, remembered != nullptr ? *remembered : recording, below);

    std::size_t left_out = 0;
    for (RecordingSpectrum& spectrum : analysis.spectra) {
        if (const auto detector = detectors.extract({spectrum.center, spectrum.channel})) {
            spectrum.products.detection = detector.mapped().result();
            left_out += spectrum.products.detection.left_out;
        }
    }
    if (left_out != 0) {
        analysis.warnings.push_back(concat(
            "a spectrum lists at most ", DetectionOptions::max_bursts, " bursts, and ", left_out,
            " more are left out; take the recording in parts with `start` and `duration`"));
    }
    if (trigger) {
        trigger->finish(analysis);
    }
    return analysis;
}

}  // namespace twiddle::detail
