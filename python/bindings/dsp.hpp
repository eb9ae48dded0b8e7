// What the bindings of the tuner and the correlator share with those of their jobs.
#pragma once

#include <utility>

#include "arrays.hpp"

namespace twiddle::python {

inline std::optional<Band> band_of(const std::optional<std::pair<double, double>>& band) {
    return band ? std::optional{Band{band->first, band->second}} : std::nullopt;
}

/// From a NumPy array of complex doubles, which may be empty.
inline std::vector<std::complex<double>> taps_of(const InArray& array) {
    const std::span taps = span_of<const std::complex<double>>(array);
    return {taps.begin(), taps.end()};
}

/// The matches as tuples, with samples and times as this recording's; the map or None; the samples
/// in one of its columns; and the warnings.
nb::tuple to_python(Correlation result, const RecordingInfo& info);

}  // namespace twiddle::python
