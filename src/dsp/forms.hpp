// How the executors run the stages of this folder's products.
#pragma once

#include <cstddef>
#include <memory>

#include "dsp/stages.hpp"
#include "pipeline/cpu/forms.hpp"
#include "pipeline/form_names.hpp"

namespace twiddle::detail::stages {

/// A runner keeps the form that suits the `cell_shift` of the sink when the runner is made.
inline pipeline::Forms forms_of(const Cells& sink) {
    return sink.cell_shift == Cells::one_cell ? pipeline::names_of<OneCell>()
                                              : pipeline::names_of<Cells>();
}

std::unique_ptr<pipeline::Writer> make_writer(const Cells& sink, std::size_t length);
std::unique_ptr<pipeline::Writer> make_writer(const PickChannels& sink, std::size_t length);

}  // namespace twiddle::detail::stages
