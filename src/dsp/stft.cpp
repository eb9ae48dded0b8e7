// Positions count from the first of the zeros before the stream, so frame f starts at f * hop.
#include "twiddle/stft.hpp"

#include <algorithm>
#include <utility>

#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "dsp/stream_plan.hpp"

namespace twiddle {
namespace {

using namespace detail;
using pipeline::Framing;
using stages::Value;

Framing framing_of(const StftOptions& options) {
    options.validate();
    return {options.fft_size, options.hop != 0 ? options.hop : options.fft_size / 2};
}

pipeline::List forward_list(const StftOptions& options, Framing framing) {
    pipeline::List list{framing, {options.format, options.corrections, 1, true}};
    list.multiply(window_coefficients(options.window, framing.size));
    options.format.is_complex ? list.then(stages::Fft{}) : list.then(stages::Rfft{});
    list.into(stages::Store<Value>{options.bins(), 0, static_cast<int>(options.bins())});
    return list;
}

/// The window over the sum of the squares of all the windows that overlap there, and over the size.
std::vector<double> dual_window(const Window& kind, Framing framing) {
    std::vector<double> window = window_coefficients(kind, framing.size);
    std::vector<double> squares(framing.hop);
    for (std::size_t index = 0; index < window.size(); ++index) {
        squares[index % framing.hop] += window[index] * window[index];
    }
    // Under this, rounding in single precision would be a hundredth of the samples.
    constexpr double least_share = 1e-10;
    if (std::ranges::min(squares) < least_share * std::ranges::max(squares)) {
        throw ArgumentError(concat(
            "a ", to_string(kind), " window of ", framing.size, " samples at a hop of ",
            framing.hop, " leaves some samples out, so it has no inverse; use a shorter hop"));
    }
    for (std::size_t index = 0; index < window.size(); ++index) {
        window[index] /= squares[index % framing.hop] * static_cast<double>(framing.size);
    }
    return window;
}

pipeline::List inverse_list(const StftOptions& options, Framing framing) {
    const bool is_real = !options.format.is_complex;
    pipeline::List list{{options.bins(), options.bins()}, {Format::cf32}};
    is_real ? list.inverse_real_fft(framing.size) : list.then(stages::Ifft{});
    list.multiply(dual_window(options.window, framing));
    const auto size = static_cast<int>(framing.size);
    is_real ? list.into(stages::OverlapAdd<float>{framing.hop, 0, size})
            : list.into(stages::OverlapAdd<Value>{framing.hop, 0, size});
    return list;
}

}  // namespace

void StftOptions::validate() const {
    if (fft_size < min_fft_size || fft_size > max_fft_size) {
        throw ArgumentError(concat("the FFT size must be from ", min_fft_size, " to ", max_fft_size,
                                   ", not ", fft_size));
    }
    if (hop > fft_size) {
        throw ArgumentError(
            concat("the hop must be at most the FFT size of ", fft_size, ", not ", hop));
    }
    corrections.validate(format);
}

struct Stft::State {
    static constexpr const char* name = "Stft";

    State(const Device& device, const StftOptions& wanted)
        : options(wanted),
          framing(framing_of(options)),
          plan(device, options.stream, "the STFT", forward_list(options, framing)),
          framer(framing, options.format.sample_bytes(), framing.overlap(), plan.backend(),
                 plan.queue()),
          closer(plan.queue()) {}

    /// Has the pipeline write the next `count` frames to the output, and gives the input's address.
    const std::byte* begin_call(const Region& input, const Region& output, std::uint64_t count) {
        const std::size_t bins = options.bins();
        const StreamPlan::Ends ends = plan.begin_call(input, output, count * bins);
        plan.write_to(ends.output, framer.frames() * bins, (framer.frames() + count) * bins);
        return ends.input;
    }

    std::atomic_flag busy;
    StftOptions options;
    Framing framing;
    StreamPlan plan;
    pipeline::Framer framer;
    QueueCloser closer;
};

Stft::Stft(const Device& device, const StftOptions& options)
    : state_(std::make_unique<State>(device, options)) {}

Stft::Stft(Stft&& other) noexcept = default;
Stft& Stft::operator=(Stft&& other) noexcept = default;
Stft::~Stft() = default;

std::size_t Stft::max_frames(std::size_t samples) const {
    const Framing& framing = alive(state_).framing;
    return divide_up(samples + framing.size - 1, framing.hop);
}

std::size_t Stft::push(const Region& samples, ElementKind kind, const Region& frames) {
    const Exclusive state{state_};
    kind.check(state->options.format, "STFT");
    pipeline::Framer& framer = state->framer;
    const std::uint64_t count =
        state->framing.frames_in(framer.end(samples.bytes())) - framer.frames();
    framer.push(state->begin_call(samples, frames, count), samples.bytes(),
                std::bind_front(&StreamPlan::run, &state->plan));
    return count;
}

std::size_t Stft::flush(const View<std::complex<float>>& frames) {
    const Exclusive state{state_};
    pipeline::Framer& framer = state->framer;
    const bool is_empty = framer.end() == state->framing.overlap();
    const std::uint64_t count =
        is_empty ? 0 : divide_up(framer.end(), state->framing.hop) - framer.frames();
    state->begin_call({}, frames.region(), count);
    state->plan.run(framer.held(), {framer.frames(), count});
    framer.reset();
    return count;
}

void Stft::reset() {
    Exclusive{state_}->framer.reset();
}

struct InverseStft::State {
    static constexpr const char* name = "InverseStft";

    State(const Device& device, const StftOptions& options)
        : framing(framing_of(options)),
          bins(options.bins()),
          plan(device, options.stream, "the inverse STFT", inverse_list(options, framing)),
          tail(plan.backend().allocate(framing.overlap() * plan.value_bytes())),
          next_tail(plan.backend().allocate(framing.overlap() * plan.value_bytes())),
          closer(plan.queue()) {}

    /// Sums all frames so far over the positions from `begin` up to `end`. The new frames are in
    /// the piece, and the earlier ones in the tail.
    void sum(const pipeline::StoredPiece& piece, pipeline::Frames added, std::byte* target,
             std::uint64_t begin, std::uint64_t end) {
        const std::size_t bytes = plan.value_bytes();
        const std::uint64_t tail_begin = added.first * framing.hop;
        const std::uint64_t tail_end = added.first == 0 ? 0 : tail_begin + framing.overlap();
        const std::uint64_t kept = std::clamp(tail_end, begin, end) - begin;
        if (kept != 0) {
            plan.queue().copy(target, tail.get() + (begin - tail_begin) * bytes, kept * bytes);
        }
        plan.queue().fill(target + kept * bytes, 0, (end - begin - kept) * bytes);
        plan.write_to<true>(target, begin, end);
        const std::uint64_t first = std::max(framing.frames_in(begin), added.first);
        plan.run(piece, {first, begin != end ? added.end() - first : 0});
    }

    std::atomic_flag busy;
    Framing framing;
    std::size_t bins;
    StreamPlan plan;
    Memory tail;  // the sums so far at the positions that later frames will add to
    Memory next_tail;
    std::uint64_t frames = 0;
    QueueCloser closer;
};

InverseStft::InverseStft(const Device& device, const StftOptions& options)
    : state_(std::make_unique<State>(device, options)) {}

InverseStft::InverseStft(InverseStft&& other) noexcept = default;
InverseStft& InverseStft::operator=(InverseStft&& other) noexcept = default;
InverseStft::~InverseStft() = default;

std::size_t InverseStft::push(const Region& frames, const Region& samples) {
    const Exclusive state{state_};
    const Shape& shape = frames.shape;
    const std::size_t bins = state->bins;
    if (shape.size() % bins != 0 || (shape.rank() > 1 && shape[shape.rank() - 1] != bins)) {
        throw ArgumentError(concat("the frames have shape ", to_string(shape),
                                   ", but this inverse STFT takes rows of ", bins, " bins"));
    }
    const Framing& framing = state->framing;
    const pipeline::Frames added{state->frames, shape.size() / bins};
    const std::uint64_t complete = added.end() * framing.hop;
    const std::uint64_t begin =
        std::max<std::uint64_t>(added.first * framing.hop, framing.overlap());
    const std::uint64_t end = std::max(complete, begin);
    const StreamPlan::Ends ends = state->plan.begin_call(frames, samples, end - begin);
    if (added.count != 0) {
        const pipeline::StoredPiece piece{ends.input, static_cast<std::int64_t>(added.first * bins),
                                          static_cast<std::int64_t>(added.end() * bins)};
        state->sum(piece, added, ends.output, begin, end);
        state->sum(piece, added, state->next_tail.get(), complete, complete + framing.overlap());
        std::swap(state->tail, state->next_tail);
        state->frames = added.end();
    }
    return end - begin;
}

void InverseStft::reset() {
    Exclusive{state_}->frames = 0;
}

}  // namespace twiddle
