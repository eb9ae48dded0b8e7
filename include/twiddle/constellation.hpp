#pragma once

/// @file
/// Gray-coded PSK and QAM constellations with a mean energy of 1.

#include <complex>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace twiddle {

/// The modulation of a carrier, which holds 1, 2, 4, 6 or 8 bits respectively.
enum class Modulation : std::uint8_t { bpsk, qpsk, qam16, qam64, qam256 };

/// The mapping of bits to constellation points. A point's label is its bits as a number, with the
/// first bit lowest.
enum class Labels : std::uint8_t {
    /// As in 802.11: the first half of the bits sets I, and all zeros is the most negative level.
    wifi,
    nr,  ///< As in 5G NR: the even bits set I, and a first bit of zero is positive.
};

/// Parses "bpsk", "qpsk", "16qam", "64qam" or "256qam", and spellings such as "16-QAM" or "qam16".
/// Throws `ArgumentError` for an unknown name.
Modulation parse_modulation(std::string_view name);
/// Returns the name of a modulation, such as "16qam".
std::string_view to_string(Modulation modulation);
/// Parses "wifi" or "nr". Throws `ArgumentError` for any other name.
Labels parse_labels(std::string_view name);
/// Returns "wifi" or "nr".
std::string_view to_string(Labels labels);

/// A modulation, with its mapping of bits to points.
struct Constellation {
    Modulation modulation = Modulation::qpsk;
    Labels labels = Labels::wifi;

    /// Returns the number of bits that one point carries.
    [[nodiscard]] unsigned bits() const;
    /// Returns the points, indexed by label.
    [[nodiscard]] std::vector<std::complex<double>> points() const;
    /// Returns the RMS distance from each received point to the nearest ideal point. Points that
    /// are not finite are left out, and with no finite points the result is zero.
    [[nodiscard]] double error_vector_magnitude(
        std::span<const std::complex<float>> received) const;

    bool operator==(const Constellation&) const = default;
};

}  // namespace twiddle
