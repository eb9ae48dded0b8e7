// A matter power spectrum, and the forms that it is written in.
#pragma once

#include <string>

#include "twiddle/power_spectrum.hpp"
#include "twiddle/snapshot.hpp"

namespace twiddle::cli {

struct PowerReport {
    std::string name;
    Snapshot snapshot;
    PowerOptions options;
    DisplayUnits units;
    DeviceInfo device;
    PowerSpectrum spectrum;  ///< in `units`
    double seconds = 0;
};

std::string summary(const PowerReport& report);
std::string to_json(const PowerReport& report);
std::string to_csv(const PowerReport& report);
std::string to_picture(const PowerReport& report, const std::string& kind);

}  // namespace twiddle::cli
