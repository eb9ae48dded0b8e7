#include "twiddle/upfirdn.hpp"

#include <optional>

#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "core/sizes.hpp"
#include "dsp/overlap_save.hpp"
#include "dsp/resampler.hpp"
#include "twiddle/filter.hpp"

namespace twiddle {

using namespace detail;

struct Upfirdn::State {
    static constexpr const char* name = "Upfirdn";

    State(const Device& device, Taps taps, bool has_real_taps, const UpfirdnOptions& wanted)
        : options(wanted),
          filter{std::move(taps), has_real_taps, options.down, options.first},
          work(device, options.stream, "upfirdn"),
          closer(work.queue()) {
        check_taps(filter.taps, UpfirdnOptions::max_taps);
        if (!options.format.is_float() || options.format.big_endian) {
            throw ArgumentError("upfirdn takes rf32, cf32, rf64 or cf64, not " +
                                to_string(options.format));
        }
        if (std::min(options.up, options.down) == 0 ||
            std::max(options.up, options.down) > UpfirdnOptions::max_factor ||
            options.first > std::uint64_t{1} << 62) {
            throw ArgumentError(concat("up and down must be from 1 to ", UpfirdnOptions::max_factor,
                                       ", and first at most 2^62"));
        }
        if (!has_real_taps && !can_transform()) {
            throw ArgumentError(
                "upfirdn takes complex taps only where it can use overlap-save; filter with their "
                "real and imaginary parts apart");
        }
    }

    [[nodiscard]] bool can_transform() const {
        return options.format.component == Component::f32 && options.up == 1 &&
               OverlapSave::folds(options.down) && filter.taps.size() <= FilterOptions::max_taps;
    }

    /// Overlap-save takes the rows one at a time, so each must repay a launch, or a whole frame.
    [[nodiscard]] bool should_transform(std::size_t rows, std::size_t outputs) const {
        const std::size_t least_terms = std::size_t{1} << (work.backend().is_gpu() ? 23 : 15);
        return can_transform() &&
               (!filter.has_real_taps || rows == 1 || outputs >= least_terms / filter.taps.size());
    }

    std::atomic_flag busy;
    UpfirdnOptions options;
    OverlapSave filter;
    PlanQueue work;
    // Each is made at first need.
    std::unique_ptr<RateStep> by_transforms;
    std::optional<Resampler> in_time;
    QueueCloser closer;
};

Upfirdn::Upfirdn(const Device& device, Taps taps, bool has_real_taps, const UpfirdnOptions& options)
    : state_(std::make_unique<State>(device, std::move(taps), has_real_taps, options)) {}

Upfirdn::Upfirdn(Upfirdn&& other) noexcept = default;
Upfirdn& Upfirdn::operator=(Upfirdn&& other) noexcept = default;
Upfirdn::~Upfirdn() = default;

Format Upfirdn::output_format() const {
    const State& state = alive(state_);
    return {state.options.format.component, !state.filter.has_real_output(state.options.format)};
}

void Upfirdn::run(const Region& samples, ElementKind kind, const Region& output,
                  ElementKind output_kind) {
    const Exclusive state{state_};
    const UpfirdnOptions& options = state->options;
    const Format result = output_format();
    kind.check(options.format, "upfirdn");
    output_kind.check(result, "upfirdn's output");
    const auto [rows, length] = state->work.rows_of(samples, options.format);
    const PlanQueue::Ends ends =
        state->work.begin_call(samples, {output, output.shape.size(), result});
    const auto [output_rows, count] = state->work.rows_of(output, result);
    if (output_rows != rows) {
        throw ArgumentError(
            concat("the input has ", rows, " row(s), but the output has ", output_rows));
    }
    if (rows * count == 0) {
        return;
    }
    const pipeline::Target target{state->work.backend(), state->work.queue()};
    const auto piece_of = [&, samples_in_a_row = length](const RateStep& step, std::size_t row) {
        const std::int64_t lead = step.geometry.lead;
        return pipeline::StoredPiece{
            ends.input + row * samples_in_a_row * step.geometry.input_bytes, lead,
            lead + static_cast<std::int64_t>(samples_in_a_row)};
    };
    if (state->should_transform(rows, count)) {
        std::unique_ptr<RateStep>& step = state->by_transforms;
        step = step ? std::move(step) : state->filter.make_step(target, options.format);
        for (std::size_t row = 0; row < rows; ++row) {
            step->run(piece_of(*step, row), 0, count,
                      ends.output + row * count * result.sample_bytes());
        }
        return;
    }
    std::optional<Resampler>& step = state->in_time;
    if (!step) {
        step.emplace(target, options.format, Ratio{options.up, options.down, options.first},
                     real_parts(state->filter.taps), options.up);
    }
    step->run_rows(piece_of(*step, 0), rows, 0, count, ends.output);
}

}  // namespace twiddle
