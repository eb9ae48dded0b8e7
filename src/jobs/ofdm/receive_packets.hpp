#pragma once

#include "twiddle/ofdm_file.hpp"

namespace twiddle::jobs {

/// `receive_ofdm` for packets. `stated` is what the metadata says of them, if it is to be used.
OfdmReception receive_packets(const Device& device, Recording& recording,
                              const OfdmReceiveOptions& options,
                              const std::optional<OfdmTransmission>& stated);

}  // namespace twiddle::jobs
