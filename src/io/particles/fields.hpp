// Which of a file's fields give the particles their values and velocities, whatever the format.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "twiddle/snapshot.hpp"

namespace twiddle::io {

/// The index of a field among some, spelt as it is or else more loosely.
std::optional<std::size_t> find_field(std::span<const std::string> fields,
                                      const std::string& field);

/// What a field is, as far as its name tells.
enum class FieldKind : std::uint8_t {
    unknown,
    length,
    mass,
    density,
    energy,
    temperature,
    velocity,
    line_of_sight_velocity,  ///< no field, but all three components of the velocity
    derived_temperature,     ///< the field is the internal energy
};

/// Each gives the share's part of a field.
struct FieldReader {
    std::function<std::vector<double>(const std::string&)> scalars;
    std::function<std::vector<Vector3>(const std::string&)> vectors{};
};

struct FieldChoice {
    FieldChoice() = default;
    /// From the names of the fields that have one number, and three, for each particle.
    FieldChoice(std::span<const std::string> scalars, std::span<const std::string> vectors,
                const SnapshotOptions& options);

    [[nodiscard]] bool has_weight() const {
        return !name.empty() || kind == FieldKind::line_of_sight_velocity;
    }
    /// All the fields that `read` will ask for.
    [[nodiscard]] std::vector<std::string> names() const;
    /// Sets the values and the velocities. Internal energies are multiplied by the molecular
    /// weight, if that comes from `electrons`.
    void read(const FieldReader& reader, Particles& particles) const;

    bool operator==(const FieldChoice&) const = default;

    FieldKind kind = FieldKind::unknown;
    std::string name;                      ///< of the field that gives the values, or empty
    std::optional<std::size_t> component;  ///< if that field is a vector
    std::string electrons;                 ///< free electrons for each hydrogen atom, or empty
    std::vector<std::string> velocities;   ///< one vector or three scalars, if they are wanted
};

}  // namespace twiddle::io
