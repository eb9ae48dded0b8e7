// Each gives the bytes of a "png" or an "svg".
#pragma once

#include <span>
#include <string>
#include <vector>

#include "twiddle/link.hpp"
#include "twiddle/modem.hpp"

namespace twiddle::cli {

struct ReceivedPoints {
    const std::string& name;
    const ModemOptions& modem;
    std::span<const Modem::Sample> points;
    double evm;
};

std::string draw_constellation(const ReceivedPoints& received, const std::string& kind);
/// For example "1.25% (-38.1 dB)".
std::string describe_evm(double evm);

struct BerCurve {
    LinkOptions link;
    std::vector<BerPoint> points;
};

std::string draw_ber(const std::vector<BerCurve>& curves, const std::string& kind);
/// Its layout and its channel.
std::string describe(const LinkOptions& link);

}  // namespace twiddle::cli
