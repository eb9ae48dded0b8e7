// The C++ names of the types that may stand for each stage in a fused kernel.
#pragma once

#include <string>
#include <typeindex>
#include <vector>

#include "twiddle/detail/stages/accumulate.hpp"
#include "twiddle/detail/stages/cross.hpp"
#include "twiddle/detail/stages/histogram.hpp"
#include "twiddle/detail/stages/maps.hpp"
#include "twiddle/detail/stages/polyphase.hpp"
#include "twiddle/detail/stages/reduce.hpp"
#include "twiddle/detail/stages/reshapes.hpp"
#include "twiddle/detail/stages/samples.hpp"
#include "twiddle/detail/stages/transforms.hpp"

namespace twiddle::pipeline {

namespace stages = detail::stages;

/// The fastest comes first. Each is the stage's own struct, or derives from it and adds no member.
using Forms = std::vector<std::string>;

std::string name_of(std::type_index type);

template <class... Types>
Forms names_of() {
    return {name_of(typeid(Types))...};
}

template <class Stage>
Forms forms_of(const Stage& /*stage*/) {
    return names_of<Stage>();
}
Forms forms_of(const stages::Samples& samples);
Forms forms_of(const stages::Polyphase& source);
Forms forms_of(const stages::PairedSamples& source);
Forms forms_of(const stages::Rfft& transform);
Forms forms_of(const stages::Formula& formula);
Forms forms_of(const stages::Pad& pad);
Forms forms_of(const stages::Crop& crop);
Forms forms_of(const stages::Fold& fold);
Forms forms_of(const stages::Reduce& reduce);
Forms forms_of(const stages::Histogram& histogram);

template <class T>
Forms forms_of(const stages::Multiply<T>& multiply) {
    return multiply.rows.value() == 1 ? names_of<stages::Multiply<T>>()
                                      : names_of<stages::MultiplyByRow<T>>();
}

/// It is no lambda, since nvcc 12.0 garbles the name of a lambda's template parameter here.
template <class T>
struct AccumulateForms {
    template <stages::Reduction How>
    Forms operator()() const {
        return gathers_whole ? names_of<stages::AccumulateBy<T, How, true>>()
                             : names_of<stages::AccumulateBy<T, How, false>>();
    }

    bool gathers_whole;
};

template <class T>
Forms forms_of(const stages::Accumulate<T>& sink) {
    return stages::visit_reduction(sink.how, AccumulateForms<T>{sink.gathers_whole});
}

/// That of `stages::Sized`.
std::string sized_name(std::type_index stage, int first, int second);

}  // namespace twiddle::pipeline
