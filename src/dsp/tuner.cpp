#include "twiddle/tuner.hpp"

#include <algorithm>
#include <deque>

#include "core/exclusive.hpp"
#include "core/plan_queue.hpp"
#include "core/scratch.hpp"
#include "core/sizes.hpp"
#include "dsp/tuner_plan.hpp"

namespace twiddle {

using namespace detail;

struct Tuner::State {
    static constexpr const char* name = "Tuner";

    struct Link {
        RateStream stream;
        Ratio ratio;     ///< of a decimator
        Scratch output;  ///< for the next link
    };

    State(const Device& device, const TunerOptions& options, const TunerPlan& plan)
        : format(options.format),
          output_format(options.has_real_output() ? Format::rf32 : Format::cf32),
          output_rate(plan.output_rate),
          ratio(plan.whole),
          warmup_samples(options.warmup_samples),
          work(device, options.stream, "the tuner"),
          closer(work.queue()) {
        const pipeline::Target target{work.backend(), work.queue()};
        const auto add = [&](std::unique_ptr<RateStep> step, const Ratio& own) {
            links.push_back({{std::move(step), target}, own, {target.backend, target.queue}});
        };
        for (const OverlapSave& filter : plan.decimators) {
            add(links.empty() ? filter.make_step(target, format, options.corrections)
                              : filter.make_step(target, output_format),
                {1, filter.decimation, plan.run_ins[links.size()]});
        }
        if (const auto& fraction = plan.fraction) {
            add(std::make_unique<Resampler>(target, output_format, fraction->ratio, fraction->taps,
                                            fraction->phases),
                fraction->ratio);
        }
    }

    /// What a push of so many bytes and then a flush write.
    [[nodiscard]] std::size_t outputs_left(std::size_t bytes) const {
        return ratio.outputs_before(std::max(links.front().stream.samples(bytes), warmup_samples) -
                                    warmup_samples) -
               links.back().stream.written();
    }

    /// Takes bytes into a link, and on through the rest. It returns how many outputs it writes.
    std::size_t push(std::size_t first_link, const std::byte* data, std::size_t bytes,
                     std::byte* output) {
        for (std::size_t index = first_link; index + 1 < links.size(); ++index) {
            Link& link = links[index];
            link.output.reserve(link.stream.outputs_from(bytes) * output_format.sample_bytes());
            bytes = link.stream.push(data, bytes, link.output.use()) * output_format.sample_bytes();
            data = link.output.use();
        }
        return links.back().stream.push(data, bytes, output);
    }

    void reset() {
        for (Link& link : links) {
            link.stream.reset();
        }
    }

    std::atomic_flag busy;
    Format format;
    Format output_format;
    double output_rate;
    Ratio ratio;
    std::size_t warmup_samples;
    PlanQueue work;
    std::deque<Link> links;
    QueueCloser closer;
};

Tuner::Tuner(const Device& device, const TunerOptions& options)
    : state_(std::make_unique<State>(device, options, TunerPlan{options})) {}

Tuner::Tuner(Tuner&& other) noexcept = default;
Tuner& Tuner::operator=(Tuner&& other) noexcept = default;
Tuner::~Tuner() = default;

bool Tuner::is_real() const {
    return !alive(state_).output_format.is_complex;
}

double Tuner::output_rate() const {
    return alive(state_).output_rate;
}

std::size_t Tuner::max_outputs(std::size_t samples) const {
    const Exclusive state{state_};
    return state->outputs_left(checked_product(samples, state->format.sample_bytes()));
}

std::size_t Tuner::push(const Region& samples, ElementKind kind, const Region& output) {
    const Exclusive state{state_};
    kind.check(state->format, "tuner");
    const std::size_t bytes = samples.bytes();
    const PlanQueue::Ends ends =
        state->work.begin_push(samples, {output, state->outputs_left(bytes), state->output_format});
    // The first step's outputs then take bounded memory.
    const std::size_t between = state->work.backend().is_gpu() ? 1 << 24 : 1 << 20;
    const std::size_t most =
        between * state->links.front().ratio.down * state->format.sample_bytes();
    std::size_t count = 0;
    for (std::size_t first = 0; first < bytes; first += most) {
        count += state->push(0, ends.input + first, std::min(most, bytes - first),
                             ends.output + count * state->output_format.sample_bytes());
    }
    return count;
}

std::size_t Tuner::flush(const Region& output) {
    const Exclusive state{state_};
    const std::size_t value_bytes = state->output_format.sample_bytes();
    const std::size_t left = state->outputs_left(0);
    std::byte* const start =
        state->work.begin_push({}, {output, left, state->output_format}).output;
    RateStream& last = state->links.back().stream;
    const std::uint64_t total = last.written() + left;
    std::size_t count = 0;
    for (std::size_t index = 0; index + 1 < state->links.size(); ++index) {
        auto& [stream, ratio, between] = state->links[index];
        const std::uint64_t all = ratio.outputs_before(stream.samples());
        between.reserve((all - stream.written()) * value_bytes);
        const std::size_t bytes = stream.flush(all, between.use()) * value_bytes;
        count += state->push(index + 1, between.use(), bytes, start + count * value_bytes);
    }
    last.flush(total, start + count * value_bytes);
    state->reset();
    return left;
}

void Tuner::reset() {
    const Exclusive state{state_};
    state->reset();
}

}  // namespace twiddle
