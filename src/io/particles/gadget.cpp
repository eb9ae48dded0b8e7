// GADGET's binary formats: blocks between two copies of their length. Format 2 has a short block
// with a name before each, and format 1 has them in a fixed order.
#include <array>
#include <numeric>
#include <utility>

#include "io/particles/binary.hpp"
#include "io/particles/part.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::size_t most_types = 16;
constexpr std::uint32_t classic_header_bytes = 256;
constexpr std::uint32_t name_bytes = 8;
constexpr std::size_t marker_bytes = BinaryFile::marker_bytes;

/// GADGET-4's own header takes 24 bytes for each type, and 48 more.
std::size_t types_in_header(std::uint64_t bytes) {
    if (bytes == classic_header_bytes) {
        return 6;
    }
    return bytes > 48 && bytes % 24 == 0 && bytes / 24 - 2 <= most_types ? bytes / 24 - 2 : 0;
}

struct Block {
    std::string name;
    std::uint64_t offset;
    std::uint64_t bytes;
};

/// How many particles of each type a block holds.
using Counts = std::array<std::size_t, most_types>;

std::size_t sum_before(const Counts& counts, std::size_t type) {
    return std::accumulate(counts.begin(), counts.begin() + type, std::size_t{0});
}

std::vector<Block> find_blocks(const BinaryFile& file, bool has_names) {
    constexpr std::size_t most_blocks = 4096;
    const std::uint64_t size = file.source.size().value_or(0);
    std::vector<Block> blocks;
    std::string name;
    for (std::uint64_t offset = 0; offset < size && blocks.size() < most_blocks;) {
        const Extent record =
            file.record(offset, name.empty() ? concat("the block at byte ", offset)
                                             : "block " + detail::quote(name));
        if (has_names && name.empty()) {
            name = file.source.read_text(record.offset, 4);
            name.erase(name.find_last_not_of(std::string{" \0", 2}) + 1);
        } else {
            blocks.push_back({std::exchange(name, {}), record.offset, record.bytes});
        }
        offset = record.offset + record.bytes + marker_bytes;
    }
    if (blocks.empty() || types_in_header(blocks.front().bytes) == 0) {
        throw FileError(file.source.name() + " is damaged: it has no GADGET header");
    }
    return blocks;
}

struct Header {
    Header(const BinaryFile& file, const Block& block) {
        const std::size_t types = types_in_header(block.bytes);
        const bool is_classic = block.bytes == classic_header_bytes;
        const auto word = [&](std::size_t offset) {
            return file.get<std::uint32_t>(block.offset + offset);
        };
        const auto wide = [&](std::size_t offset) {
            return file.get<std::uint64_t>(block.offset + offset);
        };
        const auto real = [&](std::size_t offset) {
            return file.get<double>(block.offset + offset);
        };
        // Under GADGET2_HEADER, GADGET-4 repeats the totals in 64 bits at byte 208.
        is_gadget4 = true;
        for (std::size_t type = 0; type < types; ++type) {
            counts[type] =
                is_classic ? word(4 * type) : std::min(wide(8 * type), std::uint64_t{1} << 40);
            totals[type] = is_classic ? word(96 + 4 * type) : wide(8 * (types + type));
            masses[type] = real(8 * type + (is_classic ? 24 : 16 * types));
            is_gadget4 &= !is_classic ||
                          (wide(208 + 8 * type) == totals[type] && totals[type] >= counts[type]);
        }
        time = real(is_classic ? 72 : 24 * types);
        units = gadget_units(time, real(is_classic ? 80 : 24 * types + 8),
                             is_classic ? real(152) : 0, is_classic ? real(136) : 0);
        units.energy_is_entropy = is_classic && word(192) == 1;
        box = real(is_classic ? 128 : 24 * types + 16);
        files = word(is_classic ? 124 : 24 * types + 24);
        has_cooling = is_classic && word(120) != 0;
        has_gear_flag = is_classic && word(196) == 1;
    }

    Counts counts{};
    Counts totals{};
    std::array<double, most_types> masses{};
    double time;
    StatedUnits units;
    double box;
    std::size_t files;
    bool is_gadget4;
    bool has_cooling;
    bool has_gear_flag;  ///< other codes use its place for other things
};

class GadgetFile {
public:
    GadgetFile(const BinaryFile& file, bool has_names)
        : file_(file),
          blocks_(find_blocks(file, has_names)),
          header_(file, blocks_.front()),
          all_(header_.counts) {
        for (std::size_t type = 0; type < most_types; ++type) {
            with_mass_[type] = header_.masses[type] == 0 ? all_[type] : 0;
        }
        // GEAR has a second header, about chemistry. No block of positions has that size.
        is_gear_ = !has_names && header_.has_gear_flag && blocks_.size() > 1 &&
                   blocks_[1].bytes == classic_header_bytes;
        if (is_gear_) {
            blocks_.erase(blocks_.begin() + 1);
        }
        if (!has_names) {
            name_blocks();
        }
    }

    [[nodiscard]] const Header& header() const { return header_; }

    [[nodiscard]] Species read(std::size_t type, const SnapshotOptions& options) const {
        const auto number = static_cast<int>(type);
        Species species{gadget_type(number), number, all_[type]};
        if (is_gear_ && number != 0) {
            species.type = number == 1 ? "stars" : number == 2 ? "dark" : std::to_string(number);
        }
        if (!species.is_wanted(options)) {
            return species;
        }
        Particles& particles = species.particles;
        const Range own = options.share.of(species.count);
        const auto vectors = [&](const std::string& name) {
            const Block& found = block(name);
            const std::size_t bytes = float_bytes(found, 3 * sum_before(all_, most_types));
            check_count(file_.source.name(), static_cast<double>(own.count));
            return file_.vectors(found.offset + 3 * bytes * (sum_before(all_, type) + own.first),
                                 own.count, bytes, 3 * bytes);
        };
        particles.positions = vectors("POS");
        particles.masses = with_mass_[type] != 0
                               ? scalars(block("MASS"), with_mass_, type, options.share)
                               : std::vector(own.count, header_.masses[type]);
        std::vector<std::string> vector_names;
        for (const Block& each : blocks_) {
            if (holders(each)[type] != 0) {
                species.fields.push_back(each.name);
            } else if (each.name == "POS" || each.name == "VEL" || each.name == "ACCE") {
                vector_names.push_back(each.name);
            }
        }
        const auto field = [&](const std::string& name) {
            return scalars(block(name), holders(block(name)), type, options.share);
        };
        species.choice = {species.fields, vector_names, options};
        species.choice.read({field, vectors}, particles);
        if (type == 0 && std::ranges::count(blocks_, "HSML", &Block::name) != 0) {
            species.length_name = "HSML";
            particles.radii = scalars(
                block("HSML"),
                find_field(species.fields, "HSML") ? holders(block("HSML")) : Counts{all_[0]}, 0,
                options.share);
        }
        return species;
    }

private:
    void name_blocks() {
        // Some builds put accelerations before the IDs, which have at most 8 bytes each.
        constexpr std::size_t ids = 3;
        while (blocks_.size() > ids && blocks_[ids].bytes > 8 * sum_before(all_, most_types)) {
            blocks_.erase(blocks_.begin() + ids);
        }
        std::vector<std::string> names{"HEAD", "POS", "VEL", "ID"};
        if (sum_before(with_mass_, most_types) != 0) {
            names.emplace_back("MASS");
        }
        if (all_[0] != 0) {
            names.insert(names.end(), {"U", "RHO"});
            if (header_.has_cooling && !header_.is_gadget4 && !is_gear_ &&
                blocks_.size() >= names.size() + 3) {
                names.insert(names.end(), {"NE", "NH"});
            }
            names.emplace_back("HSML");
        }
        blocks_.resize(std::min(blocks_.size(), names.size()));
        for (std::size_t index = 0; index < blocks_.size(); ++index) {
            blocks_[index].name = names[index];
        }
    }

    [[nodiscard]] const Block& block(const std::string& name) const {
        const auto found = std::ranges::find(blocks_, name, &Block::name);
        if (found == blocks_.end()) {
            throw FileError(concat(file_.source.name(), " has no ", name, " block"));
        }
        return *found;
    }

    [[nodiscard]] std::size_t float_bytes(const Block& block, std::size_t numbers) const {
        if (block.bytes != 4 * numbers && block.bytes != 8 * numbers) {
            throw FileError(concat(file_.source.name(), " is damaged: its ", block.name,
                                   " block has ", block.bytes, " bytes, and its header calls for ",
                                   numbers, " numbers"));
        }
        return block.bytes / numbers;
    }

    /// Whom a block of scalars is for, which only its size can tell.
    [[nodiscard]] Counts holders(const Block& block) const {
        if (block.name == "HEAD" || block.name == "ID" || block.name == "POS" ||
            block.name == "VEL") {
            return {};
        }
        if (block.name == "MASS") {
            return with_mass_;
        }
        const std::size_t usual = this->block("POS").bytes / (3 * sum_before(all_, most_types));
        for (const std::size_t bytes : {usual, std::size_t{4}, std::size_t{8}}) {
            for (const Counts& counts : {Counts{all_[0]}, all_, Counts{all_[0], 0, 0, 0, all_[4]},
                                         Counts{0, 0, 0, 0, all_[4]}}) {
                if (block.bytes == bytes * sum_before(counts, most_types)) {
                    return counts;
                }
            }
        }
        return {};
    }

    [[nodiscard]] std::vector<double> scalars(const Block& block, const Counts& counts,
                                              std::size_t type, const Share& share) const {
        const Range own = share.of(counts[type]);
        const std::size_t bytes = float_bytes(block, sum_before(counts, most_types));
        return file_.numbers(block.offset + bytes * (sum_before(counts, type) + own.first),
                             own.count, 'f', bytes, bytes);
    }

    BinaryFile file_;
    std::vector<Block> blocks_;
    Header header_;
    Counts all_;
    Counts with_mass_{};
    bool is_gear_ = false;
};

bool has_names(Source& file) {
    return file.read_text(marker_bytes, 4) == "HEAD";
}

std::optional<BinaryFile> open_gadget(Source& file) {
    for (const bool big_endian : {false, true}) {
        const BinaryFile binary{file, big_endian};
        const std::uint32_t first =
            file.size() >= 2 * marker_bytes ? binary.get<std::uint32_t>(0) : 0;
        if (has_names(file) ? first == name_bytes : types_in_header(first) != 0) {
            return binary;
        }
    }
    return std::nullopt;
}

}  // namespace

bool is_gadget_binary(Source& file) {
    return open_gadget(file).has_value();
}

Part read_gadget_binary(Source& file, const SnapshotOptions& options) {
    const GadgetFile gadget{open_gadget(file).value(), has_names(file)};
    const Header& header = gadget.header();
    Part part{.format = has_names(file) ? "GADGET binary 2" : "GADGET binary 1",
              .parts = header.files,
              .time = header.time,
              .units = header.units};
    if (header.box > 0) {
        part.box = {header.box, header.box, header.box};
    }
    for (std::size_t type = 0; type < most_types; ++type) {
        part.species.push_back(gadget.read(type, options));
        part.totals.push_back(static_cast<std::uint32_t>(header.totals[type]));
    }
    return part;
}

}  // namespace twiddle::io
