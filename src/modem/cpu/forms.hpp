// The forms of the modem's sources and sinks on the CPU.
#pragma once

#include <memory>

#include "modem/stages.hpp"
#include "pipeline/cpu/forms.hpp"

namespace twiddle::modem {

std::unique_ptr<pipeline::Reader> make_reader(const MapCarriers& stage, std::size_t length);
std::unique_ptr<pipeline::Reader> make_reader(const DropPrefix& stage, std::size_t length);
std::unique_ptr<pipeline::Writer> make_writer(const AddPrefix& stage, std::size_t length);
template <bool Equalize>
std::unique_ptr<pipeline::Writer> make_writer(const Demap<Equalize>& stage, std::size_t length);
std::unique_ptr<pipeline::Writer> make_writer(const DemapValues& stage, std::size_t length);

}  // namespace twiddle::modem
