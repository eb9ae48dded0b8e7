// The stream starts after as many zeros as two frames share, so frame f gives the outputs from
// f * hop on.
#include "twiddle/filter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "dsp/stream_plan.hpp"
#include "fft/engine.hpp"

namespace twiddle {
namespace {

using namespace detail;
using Taps = std::vector<std::complex<double>>;

pipeline::Framing choose_framing(const Taps& taps, std::size_t wanted) {
    if (taps.empty() || taps.size() > FilterOptions::max_taps) {
        throw ArgumentError(
            concat("a filter has from 1 to ", FilterOptions::max_taps, " taps, not ", taps.size()));
    }
    if (!std::ranges::all_of(taps, [](auto tap) { return std::isfinite(std::abs(tap)); })) {
        throw ArgumentError("the filter's taps hold a NaN or an infinity");
    }
    if (wanted != 0) {
        const std::size_t least = std::max<std::size_t>(taps.size(), 2);
        if (wanted < least || wanted > FilterOptions::max_fft_size) {
            throw ArgumentError(concat("the FFT size of a filter of ", taps.size(),
                                       " taps must be from ", least, " to ",
                                       FilterOptions::max_fft_size, ", not ", wanted));
        }
        return {wanted, wanted - (taps.size() - 1)};
    }
    // With this every block starts on a cache line.
    const std::size_t overlap = round_up(taps.size() - 1, 16);
    // One fused kernel beats the staged executor even where half of each frame is overlap.
    const std::size_t most = 2 * overlap <= largest_fused_filter ? largest_fused_filter : SIZE_MAX;
    const std::size_t size = std::clamp(std::bit_ceil(4 * overlap), smallest_fused_filter, most);
    return {size, size - overlap};
}

/// The FFT of the taps, divided by its size.
Taps frequency_response(Taps taps, std::size_t size) {
    taps.resize(size);
    auto* const bytes = reinterpret_cast<std::byte*>(taps.data());
    make_cpu_fft({.shape = {size}, .is_double = true, .norm = Norm::forward}, nullptr)
        ->run({Direction::forward, bytes, bytes, 1});
    return taps;
}

pipeline::List make_list(const Taps& taps, bool has_real_taps, pipeline::Framing framing,
                         const FilterOptions& options) {
    pipeline::List list{framing, {options.format, options.corrections, 1, true}};
    const Taps response = frequency_response(taps, framing.size);
    const auto count = static_cast<int>(framing.hop);
    const int first = static_cast<int>(framing.size) - count;
    if (has_real_taps && !options.format.is_complex) {
        list.then(stages::Rfft{});
        list.multiply(std::span{response}.first(list.length())).inverse_real_fft(framing.size);
        list.into(stages::Store<float>{framing.hop, first, count});
    } else {
        list.then(stages::Fft{}).multiply(response).then(stages::Ifft{});
        list.into(stages::Store<stages::Value>{framing.hop, first, count});
    }
    return list;
}

}  // namespace

struct Filter::State {
    static constexpr const char* name = "Filter";

    State(const Device& device, const Taps& taps, bool has_real_taps, const FilterOptions& options)
        : format(options.format),
          framing(choose_framing(taps, options.fft_size)),
          plan(device, options.stream, "the filter",
               make_list(taps, has_real_taps, framing, options)),
          framer(framing, format.sample_bytes(), framing.overlap(), plan.backend(), plan.queue()),
          closer(plan.queue()) {}

    std::atomic_flag busy;
    Format format;
    pipeline::Framing framing;
    StreamPlan plan;
    pipeline::Framer framer;
    std::uint64_t written = 0;
    QueueCloser closer;
};

Filter::Filter(const Device& device, const Taps& taps, bool has_real_taps,
               const FilterOptions& options)
    : state_(std::make_unique<State>(device, taps, has_real_taps, options)) {}

Filter::Filter(Filter&& other) noexcept = default;
Filter& Filter::operator=(Filter&& other) noexcept = default;
Filter::~Filter() = default;

bool Filter::is_real() const {
    return alive(state_).plan.is_real();
}

std::size_t Filter::block_size() const {
    return alive(state_).framing.hop;
}

std::size_t Filter::push(const Region& samples, ElementKind kind, const Region& output) {
    const Exclusive state{state_};
    kind.check(state->format, "filter");
    const std::uint64_t blocks = state->framing.frames_in(state->framer.end(samples.bytes()));
    const std::uint64_t first = state->written;
    const std::uint64_t last = std::max(blocks * state->framing.hop, first);
    const StreamPlan::Ends ends = state->plan.begin_call(samples, output, last - first);
    state->plan.write_to(ends.output, first, last);
    state->framer.push(ends.input, samples.bytes(),
                       std::bind_front(&StreamPlan::run, &state->plan));
    state->written = last;
    return last - first;
}

std::size_t Filter::flush(const Region& output) {
    const Exclusive state{state_};
    const std::uint64_t first = state->written;
    const std::uint64_t last = state->framer.end() - state->framing.overlap();
    state->plan.write_to(state->plan.begin_call({}, output, last - first).output, first, last);
    state->plan.run(state->framer.held(), {state->framer.frames(), last != first ? 1U : 0U});
    state->written = last;
    return last - first;
}

void Filter::reset() {
    const Exclusive state{state_};
    state->framer.reset();
    state->written = 0;
}

}  // namespace twiddle
