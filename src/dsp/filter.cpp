#include "twiddle/filter.hpp"

#include <algorithm>

#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "dsp/overlap_save.hpp"

namespace twiddle {
namespace {

using namespace detail;

OverlapSave checked_filter(const Taps& taps, bool has_real_taps, std::size_t fft_size) {
    check_taps(taps, FilterOptions::max_taps);
    const std::size_t least = std::max<std::size_t>(taps.size(), 2);
    if (fft_size != 0 && (fft_size < least || fft_size > FilterOptions::max_fft_size)) {
        throw ArgumentError(concat("the FFT size of a filter of ", taps.size(),
                                   " taps must be from ", least, " to ",
                                   FilterOptions::max_fft_size, ", not ", fft_size));
    }
    return {.taps = taps, .has_real_taps = has_real_taps, .fft_size = fft_size};
}

}  // namespace

struct Filter::State {
    static constexpr const char* name = "Filter";

    State(const Device& device, const OverlapSave& filter, const FilterOptions& options)
        : format(options.format),
          output_format(filter.has_real_output(format) ? Format::rf32 : Format::cf32),
          work(device, options.stream, "the filter"),
          stream(filter.make_step({work.backend(), work.queue()}, format, options.corrections),
                 {work.backend(), work.queue()}),
          closer(work.queue()) {}

    std::atomic_flag busy;
    Format format;
    Format output_format;
    PlanQueue work;
    RateStream stream;
    QueueCloser closer;
};

Filter::Filter(const Device& device, const Taps& taps, bool has_real_taps,
               const FilterOptions& options)
    : state_(std::make_unique<State>(device, checked_filter(taps, has_real_taps, options.fft_size),
                                     options)) {}

Filter::Filter(Filter&& other) noexcept = default;
Filter& Filter::operator=(Filter&& other) noexcept = default;
Filter::~Filter() = default;

bool Filter::is_real() const {
    return !alive(state_).output_format.is_complex;
}

std::size_t Filter::block_size() const {
    return alive(state_).stream.geometry().framing.hop;
}

std::size_t Filter::push(const Region& samples, ElementKind kind, const Region& output) {
    const Exclusive state{state_};
    kind.check(state->format, "filter");
    const std::size_t count = state->stream.outputs_from(samples.bytes());
    const PlanQueue::Ends ends =
        state->work.begin_push(samples, {output, count, state->output_format});
    return state->stream.push(ends.input, samples.bytes(), ends.output);
}

std::size_t Filter::flush(const Region& output) {
    const Exclusive state{state_};
    RateStream& stream = state->stream;
    const std::size_t count = stream.samples() - stream.written();
    return stream.flush(stream.samples(),
                        state->work.begin_push({}, {output, count, state->output_format}).output);
}

void Filter::reset() {
    const Exclusive state{state_};
    state->stream.reset();
}

}  // namespace twiddle
