#include "io/particles/fields.hpp"

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "io/text/cells.hpp"

namespace twiddle::io {
namespace {

FieldKind kind_by_name(const std::string& name) {
    using Kind = FieldKind;
    static const std::map<Kind, std::vector<std::string>> spellings{
        {Kind::length,
         {"x", "y", "z", "h", "hsml", "smoothinglength", "smoothinglengths", "coordinates", "pos",
          "xyz"}},
        {Kind::mass, {"mass", "masses"}},
        {Kind::density, {"density", "densities", "rho"}},
        {Kind::energy, {"internalenergy", "internalenergies", "u"}},
        {Kind::temperature, {"temperature", "temperatures"}},
        {Kind::velocity, {"velocities", "velocity", "vel", "vxyz", "v"}}};
    const std::string plain = plain_name(name);
    for (const auto& [kind, names] : spellings) {
        if (std::ranges::count(names, plain) != 0) {
            return kind;
        }
    }
    return Kind::unknown;
}

std::string first_of_kind(std::span<const std::string> fields, FieldKind kind) {
    const auto found = std::ranges::find(fields, kind, kind_by_name);
    return found != fields.end() ? *found : "";
}

/// A name such as "vx", "Velocities.z" or "MagneticField[1]", as a vector's name and an axis.
std::optional<std::pair<std::string, std::size_t>> split_component(std::string name) {
    std::erase_if(name, [](char mark) { return mark == '[' || mark == ']'; });
    name = plain_name(name);
    const std::size_t mark =
        name.size() < 2 ? std::string::npos : std::string_view{"xyz012"}.find(name.back());
    if (mark == std::string::npos) {
        return std::nullopt;
    }
    name.pop_back();
    return {{name, mark % 3}};
}

std::vector<std::string> find_velocities(std::span<const std::string> scalars,
                                         std::span<const std::string> vectors) {
    if (const std::string whole = first_of_kind(vectors, FieldKind::velocity); !whole.empty()) {
        return {whole};
    }
    for (const std::string stem : {"v", "vel", "velocity", "velocities", "vxyz"}) {
        std::vector<std::string> parts;
        for (const char axis : {'x', 'y', 'z'}) {
            if (const auto found = find_field(scalars, stem + axis)) {
                parts.push_back(scalars[*found]);
            }
        }
        if (parts.size() == 3) {
            return parts;
        }
    }
    return {};
}

}  // namespace

std::optional<std::size_t> find_field(std::span<const std::string> fields,
                                      const std::string& field) {
    auto found = std::ranges::find(fields, field);
    found =
        found != fields.end() ? found : std::ranges::find(fields, plain_name(field), plain_name);
    if (field.empty() || found == fields.end()) {
        return std::nullopt;
    }
    return found - fields.begin();
}

FieldChoice::FieldChoice(std::span<const std::string> scalars, std::span<const std::string> vectors,
                         const SnapshotOptions& options) {
    const std::vector<std::string> stored = find_velocities(scalars, vectors);
    const FieldKind asked = kind_by_name(options.weight);
    const auto part = split_component(options.weight);
    if (const auto found = find_field(scalars, options.weight)) {
        name = scalars[*found];
        kind = std::ranges::count(stored, name) != 0 ? FieldKind::velocity
               : asked == FieldKind::velocity        ? FieldKind::unknown
                                                     : asked;
    } else if (plain_name(options.weight) == "vlos") {
        kind = stored.empty() ? kind : FieldKind::line_of_sight_velocity;
    } else if (part && kind_by_name(part->first) == FieldKind::velocity && !stored.empty()) {
        kind = FieldKind::velocity;
        name = stored[stored.size() == 1 ? 0 : part->second];
        component = stored.size() == 1 ? std::optional{part->second} : std::nullopt;
    } else if (const auto vector = part ? find_field(vectors, part->first) : std::nullopt) {
        name = vectors[*vector];
        kind = kind_by_name(name);
        component = part->second;
    } else if (const auto column =
                   part ? find_field(scalars, part->first + "xyz"[part->second]) : std::nullopt) {
        name = scalars[*column];
    } else if (asked == FieldKind::density || asked == FieldKind::energy ||
               asked == FieldKind::temperature) {
        kind = asked;
        name = first_of_kind(scalars, asked);
    }
    if (name.empty() && asked == FieldKind::temperature) {
        kind = FieldKind::derived_temperature;
        name = first_of_kind(scalars, FieldKind::energy);
        for (const char* const spelling : {"ElectronAbundance", "NE"}) {
            const auto found = find_field(scalars, spelling);
            electrons =
                found && !options.molecular_weight && !name.empty() ? scalars[*found] : electrons;
        }
    }
    if (options.velocities || kind == FieldKind::line_of_sight_velocity) {
        velocities = stored;
    }
}

std::vector<std::string> FieldChoice::names() const {
    std::vector<std::string> all = velocities;
    all.insert(all.end(), {name, electrons});
    std::erase(all, "");
    return all;
}

void FieldChoice::read(const FieldReader& reader, Particles& particles) const {
    if (component) {
        std::ranges::transform(reader.vectors(name), std::back_inserter(particles.values),
                               [&](const Vector3& vector) { return vector[*component]; });
    } else if (!name.empty()) {
        particles.values = reader.scalars(name);
    }
    if (!electrons.empty()) {
        constexpr double hydrogen = 0.76;  // by mass, with the rest helium
        std::ranges::transform(particles.values, reader.scalars(electrons),
                               particles.values.begin(), [](double energy, double free) {
                                   return energy * 4 / (1 + 3 * hydrogen + 4 * hydrogen * free);
                               });
    }
    if (velocities.size() == 1) {
        particles.velocities = reader.vectors(velocities.front());
    }
    for (std::size_t axis = 0; velocities.size() == 3 && axis < 3; ++axis) {
        const std::vector<double> parts = reader.scalars(velocities[axis]);
        particles.velocities.resize(parts.size());
        for (std::size_t index = 0; index < parts.size(); ++index) {
            particles.velocities[index][axis] = parts[index];
        }
    }
}

}  // namespace twiddle::io
