#include "twiddle/channelizer.hpp"

#include <algorithm>

#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "core/sizes.hpp"
#include "dsp/catalog.hpp"
#include "dsp/fir.hpp"
#include "dsp/forms.hpp"
#include "dsp/rate_step.hpp"

namespace twiddle {
namespace {

using namespace detail;

/// The prototype in the order of a frame's samples, in whole blocks. Its middle falls on the
/// first sample's place in a block, so that each channel's oscillator has its phase from the FFT.
struct FrameWeights {
    explicit FrameWeights(const ChannelizerOptions& options) {
        const std::vector<double> taps = options.prototype_taps();
        const std::size_t before_middle = taps.size() / 2;
        const std::size_t place = options.first_sample % options.into;
        lead = round_up(before_middle - std::min(before_middle, place), options.into) + place;
        weights.resize(round_up(lead - before_middle + taps.size(), options.into));
        std::ranges::reverse_copy(taps, &weights[lead - before_middle]);
    }

    std::size_t lead;
    std::vector<double> weights;
};

class FilterBank final : public RateStep {
public:
    FilterBank(const ChannelizerOptions& options, const FrameWeights& frame,
               const pipeline::Target& target)
        : RateStep({{frame.weights.size(), options.decimation()},
                    static_cast<std::int64_t>(frame.lead),
                    options.format.sample_bytes(),
                    options.picked() * sizeof(stages::Value)}),
          size_(options.into),
          places_(options.pick.empty() && options.oversample == 1
                      ? Memory{}
                      : upload_table(target.backend, places_of(options))),
          runner_(make_list(options, frame), target, dsp_catalog) {}

    [[nodiscard]] std::uint64_t outputs_of(std::uint64_t frames) const override { return frames; }

    void run(const pipeline::StoredPiece& piece, std::uint64_t first, std::uint64_t last,
             std::byte* output) override {
        auto* const rows = reinterpret_cast<stages::Value*>(output);
        runner_.get<stages::Samples>().piece = piece;
        if (places_) {
            auto& sink = runner_.get<stages::PickChannels>();
            sink.first_frame = first;
            sink.rows = rows;
        } else {
            runner_.get<stages::Store<stages::Value>>().piece = {
                rows, static_cast<std::int64_t>(first * size_),
                static_cast<std::int64_t>(last * size_)};
        }
        runner_.run({first, last - first});
    }

private:
    static std::vector<int> places_of(const ChannelizerOptions& options) {
        std::vector<int> places(options.into, -1);
        for (std::size_t place = 0; place < options.picked(); ++place) {
            places[options.channel_at(place)] = static_cast<int>(place);
        }
        return places;
    }

    [[nodiscard]] pipeline::List make_list(const ChannelizerOptions& options,
                                           const FrameWeights& frame) const {
        pipeline::List list{geometry.framing, {options.format, options.corrections, 1, true}};
        list.multiply(frame.weights).fold(size_).then(stages::Fft{});
        if (places_) {
            list.into(
                stages::PickChannels{as<int>(places_), options.picked(), options.oversample == 2});
        } else {
            list.into(stages::Store<stages::Value>{size_, 0, static_cast<int>(size_)});
        }
        return list;
    }

    std::size_t size_;
    Memory places_;  // if a plain Store will not do
    pipeline::Runner runner_;
};

}  // namespace

void ChannelizerOptions::validate() const {
    if (into < 2 || into > max_channels) {
        throw ArgumentError(
            concat("`into` must be from 2 to ", max_channels, " channels, not ", into));
    }
    if (oversample != 1 && (oversample != 2 || into % 2 != 0)) {
        throw ArgumentError("`oversample` must be 1 or, for an even number of channels, 2");
    }
    if (!filter.empty()) {
        check_taps({filter.begin(), filter.end()}, max_prototype);
    } else if (const std::size_t most = std::min(max_taps, max_prototype / into);
               taps < 2 || taps > most) {
        throw ArgumentError(
            concat("with ", into, " channels, `taps` must be from 2 to ", most, ", not ", taps));
    }
    std::vector<bool> is_picked(into);
    for (const std::size_t channel : pick) {
        if (channel >= into || is_picked[channel]) {
            throw ArgumentError(concat("`pick` must name channels from 0 to ", into - 1,
                                       ", each once, and so cannot have this ", channel));
        }
        is_picked[channel] = true;
    }
    corrections.validate(format);
}

std::vector<double> ChannelizerOptions::prototype_taps() const {
    validate();
    const double cutoff = (oversample == 1 ? 0.5 : 0.75) / static_cast<double>(into);
    return filter.empty() ? real_parts(low_pass(cutoff, (taps * into - 1) / 2)) : filter;
}

double ChannelizerOptions::frequency_of(std::size_t channel, double sample_rate) const {
    const bool is_under = format.is_complex ? 2 * channel >= into : 2 * channel > into;
    const auto size = static_cast<double>(into);
    return (static_cast<double>(channel) - (is_under ? size : 0)) * sample_rate / size;
}

struct Channelizer::State {
    static constexpr const char* name = "Channelizer";

    State(const Device& device, const ChannelizerOptions& options, const FrameWeights& frame)
        : format(options.format),
          picked(options.picked()),
          work(device, options.stream, "the channelizer"),
          stream(std::make_unique<FilterBank>(options, frame,
                                              pipeline::Target{work.backend(), work.queue()}),
                 {work.backend(), work.queue()}),
          closer(work.queue()) {}

    /// What a push of so many bytes and then a flush write.
    [[nodiscard]] std::size_t rows_left(std::size_t bytes) const {
        return divide_up(stream.samples(bytes), stream.geometry().framing.hop) - stream.written();
    }

    std::atomic_flag busy;
    Format format;
    std::size_t picked;
    PlanQueue work;
    RateStream stream;
    QueueCloser closer;
};

Channelizer::Channelizer(const Device& device, const ChannelizerOptions& options)
    : state_(std::make_unique<State>(device, options, FrameWeights{options})) {}

Channelizer::Channelizer(Channelizer&& other) noexcept = default;
Channelizer& Channelizer::operator=(Channelizer&& other) noexcept = default;
Channelizer::~Channelizer() = default;

std::size_t Channelizer::max_rows(std::size_t samples) const {
    const Exclusive state{state_};
    return state->rows_left(checked_product(samples, state->format.sample_bytes()));
}

std::size_t Channelizer::push(const Region& samples, ElementKind kind, const Region& output) {
    const Exclusive state{state_};
    kind.check(state->format, "channelizer");
    const std::size_t count = state->stream.outputs_from(samples.bytes()) * state->picked;
    const PlanQueue::Ends ends = state->work.begin_push(samples, {output, count, Format::cf32});
    return state->stream.push(ends.input, samples.bytes(), ends.output);
}

std::size_t Channelizer::flush(const Region& output) {
    const Exclusive state{state_};
    const std::size_t rows = state->rows_left(0);
    const PlanQueue::Ends ends =
        state->work.begin_push({}, {output, rows * state->picked, Format::cf32});
    state->stream.flush(state->stream.written() + rows, ends.output);
    state->stream.reset();
    return rows;
}

void Channelizer::reset() {
    const Exclusive state{state_};
    state->stream.reset();
}

}  // namespace twiddle
