// What Phantom's two kinds of file have in common.
#pragma once

#include "io/particles/part.hpp"

namespace twiddle::io {

/// The arrays of a dump, by the names that Phantom gives them. Failures throw a FileError.
class PhantomDump {
public:
    virtual ~PhantomDump() = default;

    /// Empty if the header has no such entry.
    [[nodiscard]] virtual std::vector<double> header(const std::string& name) const = 0;
    /// The text that names the version and the physics, such as "(hydro+1dust)".
    [[nodiscard]] virtual std::string identifier() const = 0;

    /// Of the particles, with those that have been accreted.
    [[nodiscard]] virtual std::size_t count() const = 0;
    /// The arrays that have one number for each particle.
    [[nodiscard]] virtual std::vector<std::string> fields() const = 0;
    [[nodiscard]] virtual std::vector<double> field(const std::string& name,
                                                    const Share& share) const = 0;
    /// The arrays that have three numbers for each particle. A binary dump has none.
    [[nodiscard]] virtual std::vector<std::string> vector_fields() const { return {}; }
    [[nodiscard]] virtual std::vector<Vector3> vectors(const std::string& /*name*/,
                                                       const Share& /*share*/) const {
        return {};
    }
    [[nodiscard]] virtual std::vector<Vector3> positions(const Share& share) const = 0;
    /// For each particle, the sum of up to so many columns of dustfrac.
    [[nodiscard]] virtual std::vector<double> dust_fraction(std::size_t columns,
                                                            const Share& share) const = 0;

    /// All of them, with their accretion radii, and with velocities if the dump has them.
    [[nodiscard]] virtual Particles sinks() const = 0;
};

Part read_phantom(const PhantomDump& dump, const std::string& format, const std::string& name,
                  const SnapshotOptions& options);

}  // namespace twiddle::io
