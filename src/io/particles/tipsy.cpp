// Tipsy: a header, and then a record of floats for each gas, dark and star particle.
#include <array>

#include "io/particles/binary.hpp"
#include "io/particles/table.hpp"

namespace twiddle::io {

std::optional<Part> read_tipsy(Source& file, const SnapshotOptions& options) {
    constexpr std::size_t unpadded_header = 28;
    const std::uint64_t size = file.size().value_or(0);
    if (size < unpadded_header) {
        return std::nullopt;
    }
    const BinaryFile binary{file, file.read_text(12, 1)[0] == 0};
    const auto word = [&](std::size_t index) -> std::uint64_t {
        return binary.get<std::uint32_t>(8 + 4 * index);
    };
    if (word(1) < 1 || word(1) > 3 || word(0) != word(2) + word(3) + word(4)) {
        return std::nullopt;
    }
    if (word(1) != 3) {
        refuse_dimensions(file.name(), static_cast<double>(word(1)));
    }
    // The slot for a length holds the gravitational softening, so it is no radius.
    Part part{
        "Tipsy",
        {{.type = "gas",
          .number = 0,
          .count = word(2),
          .fields = {"density", "temperature", "softening", "metals", "potential"}},
         {.type = "dark", .number = 1, .count = word(3), .fields = {"softening", "potential"}},
         {.type = "stars",
          .number = 4,
          .count = word(4),
          .fields = {"metals", "formation-time", "softening", "potential"}}}};
    std::uint64_t bytes = 0;
    for (Species& species : part.species) {
        species.fields.insert(species.fields.begin(), {"mass", "x", "y", "z", "vx", "vy", "vz"});
        bytes += species.count * species.fields.size() * sizeof(float);
    }
    if (size != bytes + unpadded_header && size != bytes + unpadded_header + 4) {
        throw FileError(detail::concat(file.name(),
                                       size < bytes + unpadded_header
                                           ? " is truncated"
                                           : " is damaged, or in double precision",
                                       ": its Tipsy header calls for ", bytes + unpadded_header + 4,
                                       " bytes, and it has ", size));
    }
    check_count(file.name(), static_cast<double>(options.share.of(word(0)).count));
    std::uint64_t offset = size - bytes;
    for (Species& species : part.species) {
        const std::size_t stride = species.fields.size() * sizeof(float);
        const Range own = options.share.of(species.count);
        const std::uint64_t start = offset + own.first * stride;
        const auto column = [&](std::size_t index) {
            return binary.floats(start + index * sizeof(float), own.count, sizeof(float), stride);
        };
        if (species.is_wanted(options)) {
            species.particles.masses = column(0);
            species.particles.positions =
                binary.vectors(start + sizeof(float), own.count, sizeof(float), stride);
            if (const auto field = find_field(species.fields, options.weight)) {
                species.particles.values = column(*field);
                species.has_values = true;
            }
        }
        offset += species.count * stride;
    }
    return part;
}

}  // namespace twiddle::io
