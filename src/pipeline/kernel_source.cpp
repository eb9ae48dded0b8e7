#include "pipeline/kernel_source.hpp"

#include <algorithm>

#include "core/text.hpp"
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
        if (size != 0 && !has_small_factors(size)) {
            return concat("the transform of ", samples, " points has a prime factor over 7");
        }
        if (size > largest_block_fft) {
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

}  // namespace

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

    const std::string source = list.source().forms().front();
    std::string arguments =
        concat("<", list.size(), ", ", plan->threads, ", ",
               list.has_tracks() ? "twiddle::detail::stages::Tracked<" + source + ">" : source);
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
