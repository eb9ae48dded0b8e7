#include "pipeline/form_names.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "core/text.hpp"

namespace twiddle::pipeline {

using detail::concat;

std::string name_of(std::type_index type) {
    const std::unique_ptr<char, void (*)(void*)> name{
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free};
    return name.get();
}

std::string sized_name(std::type_index stage, int first, int second) {
    return concat("twiddle::detail::stages::Sized<", name_of(stage), ", ", first, ", ", second,
                  ">");
}

namespace {

std::string typed_samples(const Format& format) {
    return concat(
        "twiddle::detail::stages::TypedSamples<",
        detail::visit_component(format.component, [](auto zero) { return name_of(typeid(zero)); }),
        ", ", std::boolalpha, format.is_complex, ", ", format.big_endian, ">");
}

}  // namespace

Forms forms_of(const stages::Samples& samples) {
    Forms forms;
    if (samples.stride == samples.sample_bytes && !samples.is_padded) {
        stages::visit_common_format(samples.format, [&]<class Plain>(const Plain& /*plain*/) {
            using Reordered = stages::Reordered<Plain>;
            forms = samples.is_rescaled() ? names_of<stages::Corrected<Plain>>()
                    : samples.swap_iq || samples.format.big_endian ? names_of<Reordered>()
                                                                   : names_of<Plain, Reordered>();
        });
    }
    if (!samples.is_padded) {
        forms.push_back(typed_samples(samples.format));
    }
    if (!samples.format.is_complex) {
        forms.push_back(name_of(typeid(stages::RealSamples)));
    }
    forms.push_back(name_of(typeid(stages::Samples)));
    return forms;
}

Forms forms_of(const stages::Polyphase& source) {
    std::string samples = typed_samples(source.format);
    if (source.is_packed() && !source.is_corrected()) {
        stages::visit_common_format(source.format,
                                    [&](const auto& plain) { samples = name_of(typeid(plain)); });
    }
    const auto size = static_cast<std::size_t>(source.size);
    return {concat("twiddle::detail::stages::PolyphaseOf<", samples, ", ", source.taps, ", ",
                   size % source.hop == 0 ? size / source.hop : 0, ">")};
}

Forms forms_of(const stages::PairedSamples& source) {
    return {concat("twiddle::detail::stages::PairedSamplesOf<",
                   forms_of(static_cast<const stages::Samples&>(source)).front(), ">")};
}

/// Real values have imaginary parts of zero, and a later stage uses only the bins that it has.
Forms forms_of(const stages::Rfft& /*transform*/) {
    return names_of<stages::Rfft, stages::Fft>();
}

Forms forms_of(const stages::Formula& formula) {
    std::string name = concat("twiddle::detail::stages::CompiledFormula<", formula.real_part, ", ",
                              formula.imaginary_part);
    for (int place = 0; place < formula.count; ++place) {
        const stages::Instruction& step = formula.code[place];
        name += concat(", twiddle::detail::stages::Coded<", place, ", ", static_cast<int>(step.op),
                       ", ", int{step.a}, ", ", int{step.b}, ", ", int{step.c}, ">");
    }
    return {name + ">"};
}

Forms forms_of(const stages::Pad& pad) {
    return {sized_name(typeid(pad), pad.from, pad.size)};
}

Forms forms_of(const stages::Crop& crop) {
    return {sized_name(typeid(crop), crop.start, crop.size)};
}

Forms forms_of(const stages::Fold& fold) {
    return {sized_name(typeid(fold), fold.blocks, fold.size)};
}

Forms forms_of(const stages::Reduce& reduce) {
    using stages::Keep;
    using stages::ReduceInRuns;
    using stages::ReduceTo;
    switch (reduce.keep) {
        case Keep::max:
            return reduce.has_tracks ? names_of<ReduceInRuns<Keep::max>>()
                                     : names_of<ReduceTo<Keep::max>, ReduceTo<Keep::traces>>();
        case Keep::traces:
            return reduce.has_tracks ? names_of<ReduceInRuns<Keep::traces>>()
                                     : names_of<ReduceTo<Keep::traces>>();
        case Keep::times: break;
    }
    return names_of<ReduceInRuns<Keep::times>>();
}

Forms forms_of(const stages::Histogram& histogram) {
    return histogram.has_tracks ? names_of<stages::DirectHistogram>()
                                : names_of<stages::Histogram>();
}

}  // namespace twiddle::pipeline
