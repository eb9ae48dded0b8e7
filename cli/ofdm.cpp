#include "ofdm/jobs.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {

void add_ofdm(Command& program) {
    const std::string tx =
        "twiddle ofdm tx report.pdf --packets -o signal.sigmf-meta --modulation 64qam";
    const std::string rx = "twiddle ofdm rx signal.sigmf-meta -o copy.pdf -o constellation.png";
    const std::string ber = "twiddle ofdm ber --modulation qpsk,16qam --ebn0 0:2:12 -o ber.png";
    Command ofdm = program.subcommand(
        "ofdm", "Send and receive files over OFDM, and simulate error rates", {tx, rx, ber});
    attach_tx(ofdm.subcommand(
        "tx", "Modulate a file into a recording",
        {tx, "twiddle ofdm tx data.bin -o nr.sigmf-meta --layout nr:30:51 --pilots -306:12:305"}));
    attach_rx(
        ofdm.subcommand("rx", "Recover the file from a recording or a capture",
                        {rx, "twiddle ofdm rx capture.ci16 --packets --layout wifi -o copy.pdf"}));
    attach_loopback(ofdm.subcommand(
        "loopback", "Modulate and demodulate random bits, and count the errors",
        {"twiddle ofdm loopback", "twiddle ofdm loopback --channels 128 --fft 128 --2d"}));
    attach_ber(ofdm.subcommand(
        "ber", "Simulate the bit error rate, and compare it with theory",
        {ber, "twiddle ofdm ber --layout wifi --channel taps:1,0,0.5-0.2j --ebn0 0:5:30 --json"}));
}

}  // namespace twiddle::cli
