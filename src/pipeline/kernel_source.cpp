#include "pipeline/kernel_source.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "fft/pass_plan.hpp"
#include "pipeline/team_plan.hpp"

namespace twiddle::pipeline {
namespace {

using detail::concat;

/// The length of the complex transform that a step takes, or zero.
int transform_size(const Step& step) {
    return std::visit(
        [&]<class Stage>(const Stage& /*stage*/) {
            if constexpr (requires { Stage::complex_size(step.input); }) {
                return Stage::complex_size(step.input);
            }
            return 0;
        },
        step.stage);
}

std::string find_problem(const List& list) {
    if (list.height() != 1) {
        return "its frames have two axes";
    }
    for (const Step& step : list.steps()) {
        const int size = transform_size(step);
        const int samples = std::max(step.input.length, step.output.length);
        if (std::holds_alternative<DeviceStep>(step.stage)) {
            return "a device functor is compiled by nvcc, apart from the other stages";
        }
        if (size != 0 && !detail::has_small_factors(size)) {
            return concat("the transform of ", samples, " points has a prime factor over 7");
        }
        if (size > detail::largest_block_fft) {
            return concat("the transform of ", samples, " points is too long for one block");
        }
    }
    return {};
}

std::string step_name(const Step& step, int threads, std::span<const std::vector<int>>& radices) {
    std::string name = std::visit(
        [&]<class Stage>(const Stage& stage) {
            if constexpr (requires { stage.spans; }) {
                return sized_name(typeid(Stage), stage.size, threads);
            } else {
                return forms_of(stage).front();
            }
        },
        step.stage);
    if (transform_size(step) != 0) {
        if (!radices.front().empty()) {
            name = "twiddle::detail::stages::WithRadices<" + name;
            for (const int radix : radices.front()) {
                name += concat(", ", radix);
            }
            name += '>';
        }
        radices = radices.subspan(1);
    }
    return name;
}

std::string source_name(const List& list) {
    const std::string source = list.source().forms().front();
    return list.has_tracks() ? "twiddle::detail::stages::Tracked<" + source + ">" : source;
}

template <class... Stages>
bool is_one_of(const Step& step) {
    return (std::holds_alternative<Stages>(step.stage) || ...);
}

/// The registers that a long kernel's sinks keep for each bin, or nothing if one cannot be there.
std::optional<int> count_accumulators(const List& list) {
    using namespace stages;
    int count = 0;
    for (const End<Writer>& sink : list.sinks()) {
        const auto is = [&]<class... Sinks>() { return ((sink.type == typeid(Sinks)) || ...); };
        if (sink.type == typeid(Reduce)) {
            count += std::array{1, 3, 5}.at(static_cast<std::size_t>(list.get<Reduce>().keep));
        } else if (is.operator()<Accumulate<float>, Accumulate<Value>>()) {
            count += list.content().is_real ? 1 : 2;
        } else if (!is.operator()<Store<float>, Store<Value>, OverlapAdd<float>, OverlapAdd<Value>,
                                  Histogram>()) {
            return std::nullopt;
        }
    }
    return count;
}

}  // namespace

std::optional<LongSource> LongSource::of(const List& list) {
    using namespace stages;
    const std::vector<Step>& steps = list.steps();
    const auto transform = std::ranges::find_if(steps, is_one_of<Fft, Ifft, Rfft>);
    const std::optional<int> accumulators = count_accumulators(list);
    if (transform == steps.end() || !accumulators || list.source().type != typeid(Samples)) {
        return std::nullopt;
    }
    // A block gives a frame and its totals about this many registers before it spills too many.
    constexpr int most_registers = 75000;
    const bool is_real = is_one_of<Rfft>(*transform);
    const int points = transform_size(*transform);
    const bool spills = !is_real && points * (2 + *accumulators) > most_registers;
    if ((points <= detail::largest_block_fft && !spills) ||
        !detail::has_small_factors(transform->input.length)) {
        return std::nullopt;
    }
    const auto split = detail::plan_split(transform->input.length, is_real, *accumulators);
    std::string arguments =
        concat(", ", list.size(), ", ",
               list.forms().at(1 + static_cast<std::size_t>(transform - steps.begin())).front(),
               ", ", source_name(list));
    const auto add = [&](int phase, const std::string& name) {
        arguments += concat(", twiddle::detail::stages::InPhase<", phase, ", ", name, ">");
    };
    for (auto step = steps.begin(); step != steps.end(); ++step) {
        if (step == steps.begin() && is_one_of<Detrend>(*step)) {
            add(1, name_of(typeid(DetrendBySums)));
            continue;
        }
        const bool fits =
            step == transform ||
            is_one_of<Multiply<float>, Multiply<Value>, Mix, Power, Formula>(*step) ||
            (step < transform ? is_one_of<Pad>(*step) : is_one_of<SkipNonFinite, HalveEnds>(*step));
        if (!fits || !split) {
            return std::nullopt;
        }
        add(step == transform  ? 0
            : step < transform ? 1
                               : 2,
            std::visit([](const auto& stage) { return forms_of(stage).front(); }, step->stage));
    }
    for (const End<Writer>& sink : list.sinks()) {
        add(2, sink.forms().front());
    }
    return LongSource{*split, static_cast<std::size_t>(transform - steps.begin()), arguments};
}

KernelSource::KernelSource(const List& list, const char* header) : problem(find_problem(list)) {
    if (!problem.empty()) {
        return;
    }
    std::vector<Content> contents{list.steps().empty() ? list.content() : list.steps()[0].input};
    std::vector<int> sizes;
    for (const Step& step : list.steps()) {
        contents.push_back(step.output);
        if (const int size = transform_size(step); size != 0) {
            sizes.push_back(size);
        }
    }
    const std::optional<TeamPlan> plan = plan_team(contents, sizes);
    if (!plan) {
        problem =
            concat("a frame of ", list.longest(), " values does not fit one block's registers");
        return;
    }

    std::string arguments = concat("<", list.size(), ", ", plan->threads, ", ", source_name(list));
    std::span<const std::vector<int>> radices = plan->radices;
    for (const Step& step : list.steps()) {
        arguments += ", " + step_name(step, plan->threads, radices);
    }
    for (const End<Writer>& sink : list.sinks()) {
        arguments += ", " + sink.forms().front();
    }
    arguments += '>';

    kernel = "twiddle::detail::stages::list_kernel" + arguments;
    text = concat("#include \"twiddle/detail/stages/all.cuh\"\n",
                  header != nullptr ? concat("#include \"", header, "\"\n") : "",
                  "extern \"C\" { __device__ twiddle::detail::stages::KernelTraits ",
                  traits_variable, " = twiddle::detail::stages::traits_of", arguments, "(); }\n");
}

}  // namespace twiddle::pipeline
