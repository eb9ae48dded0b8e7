#include "twiddle/cross_plan.hpp"

#include "compose/segment.hpp"
#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "core/scratch.hpp"
#include "core/sizes.hpp"
#include "pipeline/runner.hpp"

namespace twiddle {

using namespace detail;

struct CrossPlan::State {
    static constexpr const char* name = "CrossPlan";

    State(const Device& device, const PipelineStages& stages, const PipelineOptions& options)
        : format(options.format),
          framing(stages.framing),
          length(stages.layout().length),
          work(device, options.stream, "the cross plan"),
          runner(compose::make_cross_list(stages, {options.format, options.corrections}),
                 {work.backend(), work.queue()}, pipeline::empty_catalog),
          totals(work.backend(), work.queue()),
          closer(work.queue()) {}

    std::atomic_flag busy;
    Format format;
    pipeline::Framing framing;
    std::size_t length;
    PlanQueue work;
    pipeline::Runner runner;
    Scratch totals;
    QueueCloser closer;
};

CrossPlan::CrossPlan(const Device& device, const Pipeline& pipeline, const PipelineOptions& options)
    : state_(std::make_unique<State>(device, pipeline.stages(), options)) {}

CrossPlan::CrossPlan(CrossPlan&& other) noexcept = default;
CrossPlan& CrossPlan::operator=(CrossPlan&& other) noexcept = default;
CrossPlan::~CrossPlan() = default;

std::size_t CrossPlan::length() const {
    return alive(state_).length;
}

void CrossPlan::run(const Region& first, const Region& second, ElementKind kind,
                    const Region& mean) {
    const Exclusive state{state_};
    kind.check(state->format, "cross plan");
    if (first.shape != second.shape) {
        throw ArgumentError(concat("the two inputs must have one shape, not ",
                                   to_string(first.shape), " and ", to_string(second.shape)));
    }
    const auto [rows, samples] = state->work.rows_of(first, state->format);
    static_cast<void>(state->work.rows_of(second, state->format));
    const std::uint64_t frames = state->framing.frames_in(samples);
    if (frames == 0 || rows > PipelineOptions::max_frames / 2 / frames) {
        throw ArgumentError(concat("each input must hold from 1 to ",
                                   PipelineOptions::max_frames / 2, " frames, not ", frames,
                                   " in each of ", rows, " row(s)"));
    }
    const std::size_t numbers = 2 * state->length;
    const PlanQueue::Output output{mean, checked_product(rows, state->length), Format::cf32};
    const std::byte* const other = state->work.begin_call(second, output).input;
    const PlanQueue::Ends ends = state->work.begin_call(first, output);
    if (rows == 0) {
        return;
    }
    state->totals.reserve(rows * numbers * sizeof(stages::Total));
    auto* const totals = reinterpret_cast<stages::Total*>(state->totals.use());
    state->work.queue().fill(totals, 0, rows * numbers * sizeof(stages::Total));

    auto& source = state->runner.get<stages::PairedSamples>();
    source.piece = {ends.input, 0, static_cast<std::int64_t>(samples), samples};
    source.second = other;
    state->runner.get<stages::CrossSum>().totals = totals;
    state->runner.run({0, 2 * frames}, rows);
    state->runner.flush();
    pipeline::finish_totals({state->work.backend(), state->work.queue()},
                            {stages::Reduction::sum,
                             1 / static_cast<double>(frames),
                             totals,
                             numbers,
                             rows,
                             1,
                             numbers,
                             reinterpret_cast<float*>(ends.output),
                             numbers,
                             {numbers}});
}

}  // namespace twiddle
