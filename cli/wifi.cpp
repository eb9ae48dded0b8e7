#include "subcommands.hpp"
#include "wifi/jobs.hpp"

namespace twiddle::cli {

void add_wifi(Command& program) {
    Command wifi = program.subcommand("wifi", "Receive and send 802.11a/g/n frames",
                                      {"twiddle wifi rx capture.ci16 -o frames.pcap",
                                       "twiddle wifi tx frame.bin --mbps 54 -o frame.sigmf-meta"});
    add_wifi_rx(wifi);
    add_wifi_tx(wifi);
}

}  // namespace twiddle::cli
