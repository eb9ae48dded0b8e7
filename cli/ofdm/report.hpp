// What `ofdm rx` says of a reception.
#pragma once

#include <string>

#include "console.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle::cli {

Json to_json(const Device& device, const OfdmReception& got);
/// Without a sample rate, the carrier offset is in cycles per sample.
std::string summary(const Device& device, const OfdmReception& got, bool has_rate);
/// Why a payload of packets is not whole.
std::string describe_loss(const OfdmReception& got);

}  // namespace twiddle::cli
