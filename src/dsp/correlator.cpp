#include "twiddle/correlator.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "core/sizes.hpp"
#include "dsp/cells.hpp"
#include "dsp/float_range.hpp"
#include "dsp/match_finder.hpp"
#include "dsp/matched_bank.hpp"

namespace twiddle {
namespace {

using namespace detail;
using stages::Cells;
using Limits = CorrelatorOptions;

void check_size(const char* what, std::size_t size, std::size_t most) {
    if (size > most) {
        throw ArgumentError(concat(what, " may be at most ", most, ", not ", size,
                                   "; divide the search into parts"));
    }
}

CorrelatorOptions checked(const CorrelatorOptions& options, const Table& templates) {
    const std::size_t length = templates.shape().extents().back();
    const std::size_t count = templates.values().size() / length;
    const std::size_t shifts = options.doppler.count();
    const double rate = options.sample_rate;
    if (!std::isfinite(rate) || rate <= 0 || !std::isfinite(options.threshold.value_or(0))) {
        throw ArgumentError(
            "the sample rate must be more than zero, and it and the threshold finite");
    }
    if (std::max(-options.doppler.low, options.doppler.high) > rate / 2) {
        throw ArgumentError(concat("the `doppler` shifts must be within ", rate / 2,
                                   " Hz of zero, which is half the sample rate"));
    }
    options.corrections.validate(options.format);
    check_size("a template's length", length, Limits::max_length);
    check_size("the templates times their length", count * length, Limits::max_template_samples);
    check_size("the Doppler shifts times a template's length", shifts * length,
               Limits::max_shifted_samples);
    check_size("the templates times the Doppler shifts", count * shifts, Limits::max_filters);
    check_size("to integrate, the templates times the Doppler shifts times their length",
               options.integrate ? count * shifts * length : 0, Limits::max_integrated);
    for (std::size_t index = 0; index < count; ++index) {
        const std::span values = templates.values().subspan(index * length, length);
        if (!std::ranges::all_of(values,
                                 [](auto value) { return std::isfinite(std::abs(value)); })) {
            throw ArgumentError(concat("template ", index, " holds a NaN or an infinity"));
        }
        if (std::ranges::count(values, 0.0) == std::ssize(values)) {
            throw ArgumentError(concat("template ", index, " is all zeros, so nothing matches it"));
        }
    }
    return options;
}

/// Frames whose results are fetched together. Their cells cover the delays from `origin` up to
/// `end`.
struct DelayWindow {
    pipeline::Frames frames;
    std::uint64_t origin;
    std::uint64_t end;
    int cell_shift;

    [[nodiscard]] std::size_t cells() const { return ((end - origin - 1) >> cell_shift) + 1; }
};

}  // namespace

std::size_t DopplerRange::count() const {
    const double steps = (high - low) / step + 1e-9;
    if (!std::isfinite(step) || step <= 0 || std::isnan(steps) || steps < 0 ||
        steps >= Limits::max_filters) {
        throw ArgumentError(
            concat("the `doppler` shifts must rise from low to high by a step of "
                   "more than zero, and be at most ",
                   Limits::max_filters));
    }
    return static_cast<std::size_t>(steps) + 1;
}

struct Correlator::State {
    static constexpr const char* name = "Correlator";

    State(const Device& device, const Table& table, const CorrelatorOptions& wanted)
        : options(checked(wanted, table)),
          length(table.shape().extents().back()),
          templates(table.values().size() / length),
          filters(templates * options.doppler.count()),
          work(device, options.stream, "the correlator"),
          range({work.backend(), work.queue()}, options.format,
                options.corrections.zero.value_or(0)),
          bank({work.backend(), work.queue()}, table, options),
          framer(bank.framing(), options.format.sample_bytes(), 0, work.backend(), work.queue()),
          finder(options, templates, length),
          totals(work.backend(), work.queue()),
          closer(work.queue()) {
        reset();
    }

    void reset() {
        framer.reset();
        range.reset();
        finder = {options, templates, length};
        integrated.clear();
        if (options.integrate) {
            clear_totals(filters * length);
        }
    }

    /// Each total takes eight bytes.
    std::byte* clear_totals(std::size_t count) {
        totals.reserve(count * sizeof(stages::Total));
        work.queue().fill(totals.use(), 0, count * sizeof(stages::Total));
        return totals.use();
    }

    template <class T>
    std::vector<T> fetch_totals(std::size_t count) {
        std::vector<T> host(count);
        work.queue().copy(host.data(), totals.use(), count * sizeof(T));
        work.queue().wait();
        return host;
    }

    /// As `FloatRange::adapt`, and it brings the results so far to the new gain.
    bool adapt(pipeline::StoredPiece& piece) {
        const double old_gain = range.gain();
        const bool has_changed = range.adapt(piece);
        if (range.gain() != old_gain) {
            const double factor = std::pow(std::min(range.gain() / old_gain, 1.0), 2);
            finder.rescale(factor);
            collect_integrated(factor);
            bank.set_gain(range.gain());
        }
        return has_changed;
    }

    void integrate(pipeline::StoredPiece piece, pipeline::Frames frames) {
        adapt(piece);
        bank.sink<stages::Accumulate<float>>().totals =
            reinterpret_cast<stages::Total*>(totals.use());
        for (std::uint64_t first = frames.first; first < frames.end(); first += bank.batch()) {
            bank.run(piece, {first, std::min(bank.batch(), frames.end() - first)});
        }
    }

    /// Moves the device's sums to the host's, and multiplies them all.
    void collect_integrated(double factor) {
        if (!options.integrate || framer.frames() == 0) {
            return;
        }
        bank.flush();
        std::vector<double> sums = fetch_totals<double>(filters * length);
        for (std::size_t index = 0; index < sums.size(); ++index) {
            sums[index] = (sums[index] + (integrated.empty() ? 0 : integrated[index])) * factor;
        }
        integrated = std::move(sums);
        clear_totals(filters * length);
    }

    /// Takes the delays from a frame's first up to `end`, in windows whose cells fit the totals.
    void search(const pipeline::StoredPiece& piece, std::uint64_t frame, std::uint64_t end) {
        constexpr std::size_t most_cells = std::size_t{1} << 21;
        constexpr int longest_window = 28;
        const pipeline::Framing& framing = bank.framing();
        const int shift = finder.prepare(end, longest_window + 1);
        const std::size_t most_frames =
            divide_up(std::min(std::size_t{1} << longest_window, (most_cells / filters) << shift),
                      framing.hop);
        for (; frame * framing.hop < end; frame += most_frames) {
            const std::uint64_t first = frame * framing.hop;
            const std::uint64_t frames = std::min(most_frames, divide_up(end - first, framing.hop));
            const DelayWindow window{
                {frame, frames},
                options.threshold || options.keep_map ? first >> shift << shift : first,
                std::min(first + frames * framing.hop, end),
                shift};
            const auto begin = static_cast<std::int64_t>(first);
            pipeline::StoredPiece part{
                piece.data +
                    static_cast<std::size_t>(begin - piece.begin) * options.format.sample_bytes(),
                begin,
                std::min(piece.end, begin + static_cast<std::int64_t>(framing.span_of(frames)))};
            std::vector<stages::Count> words = run(part, window);
            double sum = 0;
            for (const stages::Count word : std::span{words}.first(Cells::shards * templates)) {
                sum += std::bit_cast<double>(word);
            }
            if (!range.accept(sum, static_cast<double>((window.end - first) * filters)) &&
                adapt(part)) {
                words = run(part, window);
            }
            take_cells(words, window);
        }
    }

    /// Returns the sums, and after them the keys.
    std::vector<stages::Count> run(const pipeline::StoredPiece& piece, const DelayWindow& window) {
        const std::size_t sums = Cells::shards * templates;
        const std::size_t words = sums + filters * window.cells();
        auto& sink = bank.sink<Cells>();
        sink.end_delay = static_cast<unsigned>(window.end - window.origin);
        sink.cell_shift = window.cell_shift;
        sink.cells = static_cast<unsigned>(window.cells());
        sink.sums = reinterpret_cast<double*>(clear_totals(words));
        sink.keys = reinterpret_cast<stages::Count*>(sink.sums + sums);
        const std::uint64_t end = window.frames.end();
        for (std::uint64_t first = window.frames.first; first < end; first += bank.batch()) {
            sink.first_delay = static_cast<unsigned>(first * bank.framing().hop - window.origin);
            bank.run(piece, {first, std::min(bank.batch(), end - first)});
        }
        bank.flush();
        return fetch_totals<stages::Count>(words);
    }

    void take_cells(std::span<const stages::Count> words, const DelayWindow& window) {
        const std::size_t sums = Cells::shards * templates;
        const std::size_t cells = window.cells();
        for (std::size_t index = 0; index < sums; ++index) {
            finder.add_power(index % templates, std::bit_cast<double>(words[index]));
        }
        for (std::size_t index = 0; index < templates * cells; ++index) {
            finder.add_cell(index / cells, [&](std::size_t shift) {
                const stages::Count key = words[sums + shift * templates * cells + index];
                return MatchFinder::Peak{Cells::power_of(key), window.origin + Cells::delay_of(key),
                                         shift};
            });
        }
    }

    void take_integrated() {
        collect_integrated(1);
        const std::size_t cell = std::size_t{1} << finder.prepare(length, 30);
        for (std::size_t index = 0; index < templates; ++index) {
            for (std::size_t first = 0; first < length; first += cell) {
                finder.add_cell(index, [&](std::size_t shift) {
                    const auto powers = std::span{integrated}
                                            .subspan((shift * templates + index) * length, length)
                                            .subspan(first, std::min(cell, length - first));
                    const auto peak = std::ranges::max_element(powers);
                    finder.add_power(index, std::reduce(powers.begin(), powers.end()));
                    return MatchFinder::Peak{
                        *peak, first + static_cast<std::size_t>(peak - powers.begin()), shift};
                });
            }
        }
    }

    std::atomic_flag busy;
    CorrelatorOptions options;
    std::size_t length;
    std::size_t templates;
    std::size_t filters;
    PlanQueue work;
    FloatRange range;
    MatchedBank bank;
    pipeline::Framer framer;
    MatchFinder finder;
    Scratch totals;
    std::vector<double> integrated;  // by shift, template and delay
    QueueCloser closer;
};

Correlator::Correlator(const Device& device, const Table& templates,
                       const CorrelatorOptions& options)
    : state_(std::make_unique<State>(device, templates, options)) {}

Correlator::Correlator(Correlator&& other) noexcept = default;
Correlator& Correlator::operator=(Correlator&& other) noexcept = default;
Correlator::~Correlator() = default;

void CorrelatorOptions::check_length(std::size_t length, std::uint64_t samples) const {
    if (samples < length) {
        throw ArgumentError(concat("the template has ", length,
                                   " samples, and so is longer than the input, which has ",
                                   samples));
    }
    if (integrate && samples < 2 * length - 1) {
        throw ArgumentError(concat("`integrate` needs ", 2 * length - 1,
                                   " samples to try every delay, but the input has ", samples));
    }
}

void Correlator::push(const Region& samples, ElementKind kind) {
    const Exclusive state{state_};
    const Format& format = state->options.format;
    kind.check(format, "correlator");
    const std::size_t bytes =
        state->work.rows_of(samples.reshape({samples.shape.size()}), format).samples *
        format.sample_bytes();
    const std::byte* const data = state->work.begin_push(samples, {{}, 0, format}).input;
    state->framer.push(
        data, bytes, [&](const pipeline::StoredPiece& piece, pipeline::Frames frames) {
            const std::size_t hop = state->bank.framing().hop;
            state->options.integrate ? state->integrate(piece, frames)
                                     : state->search(piece, frames.first, frames.end() * hop);
        });
}

Correlation Correlator::finish() {
    const Exclusive state{state_};
    refuse_capture(state->work.queue(), "the correlator");
    Correlation result;
    result.samples = state->framer.end();
    if (state->range.has_non_finite()) {
        result.warnings.emplace_back("the input holds NaNs or infinities, which are read as zeros");
    }
    state->options.check_length(state->length, result.samples);
    if (state->options.integrate) {
        result.delays = state->length;
        result.periods = state->framer.frames();
        state->take_integrated();
    } else {
        result.delays = result.samples - state->length + 1;
        state->search(state->framer.held(), state->framer.frames(), result.delays);
    }
    state->finder.finish(result);
    state->reset();
    return result;
}

void Correlator::reset() {
    const Exclusive state{state_};
    if (state->options.integrate) {
        state->bank.flush();
    }
    state->reset();
}

}  // namespace twiddle
