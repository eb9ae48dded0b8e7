// The subcommands of `twiddle ofdm`. Each is in the file of its name.
#pragma once

#include "command.hpp"

namespace twiddle::cli {

void attach_tx(Command command);
void attach_rx(Command command);
void attach_loopback(Command command);
void attach_ber(Command command);

}  // namespace twiddle::cli
