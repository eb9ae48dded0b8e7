// Lengths, masses and velocities as people write them, and the constants behind their units.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "twiddle/units.hpp"

namespace twiddle::detail {

// In cgs units, as the IAU and CODATA give them.
inline constexpr double kilometre = 1e5;
inline constexpr double astronomical_unit = 1.495978707e13;
inline constexpr double parsec = 3.0856775814913673e18;
inline constexpr double solar_mass = 1.98840987e33;
inline constexpr double julian_year = 3.15576e7;
inline constexpr double proton_mass = 1.67262192e-24;
inline constexpr double boltzmann = 1.380649e-16;

inline constexpr Dimensions of_length{.length = 1};
inline constexpr Dimensions of_mass{.mass = 1};
inline constexpr Dimensions of_velocity{.length = 1, .time = -1};
inline constexpr Dimensions of_density{.length = -3, .mass = 1};
inline constexpr Dimensions of_specific_energy{.length = 2, .time = -2};
inline constexpr Dimensions of_temperature{.temperature = 1};

struct Quantity {
    enum class Frame : std::uint8_t { unmarked, comoving, proper };

    /// Reads an optional number, a unit of these dimensions, and an optional "/h". Throws
    /// ArgumentError.
    Quantity(std::string_view text, const Dimensions& dimensions);

    [[nodiscard]] double cgs() const { return count * unit; }

    double count = 1;
    double unit = 1;   ///< in cgs units
    std::string name;  ///< of the unit as it is properly spelt, with any prefix and "/h"
    Frame frame = Frame::unmarked;
    bool is_per_h = false;
};

/// A unit that must be known. Otherwise it throws an ArgumentError that names the option to give.
double known_unit(const Units& units, const Dimensions& dimensions);

}  // namespace twiddle::detail
