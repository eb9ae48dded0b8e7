// Tipsy: a header, and then a record of numbers for each gas, dark and star particle.
#include <array>
#include <functional>

#include "io/particles/binary.hpp"
#include "io/particles/part.hpp"

namespace twiddle::io {

namespace {

constexpr std::size_t unpadded_header = 28;

BinaryFile open_tipsy(Source& file) {
    return {file, file.read_text(12, 1)[0] == 0};
}

/// After the time come the total, the dimensions, and the count of each type.
std::uint64_t header_word(const BinaryFile& file, std::size_t index) {
    return file.get<std::uint32_t>(8 + 4 * index);
}

/// How many of a record's numbers after its mass are doubles. ChaNGa can widen the positions, and
/// with them the velocities. Only the size of the file tells.
std::size_t count_doubles(const Source& file, std::uint64_t floats, std::uint64_t particles) {
    const std::uint64_t size = file.size().value_or(0);
    for (const std::size_t doubles : {0U, 3U, 6U}) {
        const std::uint64_t unpadded =
            unpadded_header + sizeof(float) * (floats + doubles * particles);
        if (size == unpadded || size == unpadded + 4) {
            return doubles;
        }
    }
    const std::uint64_t usual = unpadded_header + 4 + sizeof(float) * floats;
    throw FileError(detail::concat(
        file.name(), size < usual ? " is truncated" : " is truncated or damaged",
        ": its Tipsy header calls for ", usual, " bytes in single precision, and it has ", size));
}

}  // namespace

bool is_tipsy(Source& file) {
    if (file.size().value_or(0) < unpadded_header) {
        return false;
    }
    const auto word = std::bind_front(header_word, open_tipsy(file));
    return word(1) >= 1 && word(1) <= 3 && word(0) == word(2) + word(3) + word(4);
}

Part read_tipsy(Source& file, const SnapshotOptions& options) {
    const BinaryFile binary = open_tipsy(file);
    const auto word = std::bind_front(header_word, binary);
    if (word(1) != 3) {
        refuse_dimensions(file.name(), static_cast<double>(word(1)));
    }
    // Tipsy's length field holds the gravitational softening, not a smoothing length.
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
    // The time of a cosmological run is its scale factor, but the file does not say which it is.
    part.units = {.velocity = {.a_power = 1}, .time = binary.get<double>(0)};
    std::uint64_t floats = 0;
    for (Species& species : part.species) {
        species.fields.insert(species.fields.begin(), {"mass", "x", "y", "z", "vx", "vy", "vz"});
        floats += species.count * species.fields.size();
    }
    const std::size_t doubles = count_doubles(file, floats, word(0));
    check_count(file.name(), static_cast<double>(options.share.of(word(0)).count));
    const auto place = [&](std::size_t index) {
        return sizeof(float) * (index + std::min(doubles, index - std::min<std::size_t>(index, 1)));
    };
    std::uint64_t offset = file.size().value_or(0) - sizeof(float) * (floats + doubles * word(0));
    for (Species& species : part.species) {
        const std::size_t stride = place(species.fields.size());
        const Range own = options.share.of(species.count);
        const std::uint64_t start = offset + own.first * stride;
        const auto column = [&](std::size_t index) {
            return binary.numbers(start + place(index), own.count, 'f',
                                  place(index + 1) - place(index), stride);
        };
        if (species.is_wanted(options)) {
            species.particles.masses = column(0);
            species.particles.positions =
                binary.vectors(start + place(1), own.count, place(2) - place(1), stride);
            species.choice = {species.fields, {}, options};
            species.choice.read({[&](const std::string& name) {
                                    return column(find_field(species.fields, name).value());
                                }},
                                species.particles);
        }
        offset += species.count * stride;
    }
    return part;
}

}  // namespace twiddle::io
