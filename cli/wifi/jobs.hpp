// Each adds one subcommand of `twiddle wifi`, and has a file of that name.
#pragma once

#include "command.hpp"

namespace twiddle::cli {

void add_wifi_rx(Command& wifi);
void add_wifi_tx(Command& wifi);

}  // namespace twiddle::cli
