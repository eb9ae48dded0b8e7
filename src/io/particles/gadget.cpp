// GADGET's binary formats: blocks between two copies of their length. Format 2 has a short block
// with a name before each, and format 1 has them in a fixed order.
#include <array>
#include <numeric>
#include <utility>

#include "io/particles/binary.hpp"
#include "io/particles/table.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::size_t types = 6;
constexpr std::uint32_t header_bytes = 256;
constexpr std::uint32_t name_bytes = 8;
constexpr std::size_t length_bytes = 4;

// Offsets in the header.
constexpr std::size_t masses_at = 24;
constexpr std::size_t time_at = 72;
constexpr std::size_t totals_at = 96;
constexpr std::size_t cooling_at = 120;
constexpr std::size_t files_at = 124;
constexpr std::size_t box_at = 128;

struct Block {
    std::string name;
    std::uint64_t offset;
    std::uint64_t bytes;
};

/// How many particles of each type a block holds.
using Counts = std::array<std::size_t, types>;

std::size_t sum_before(const Counts& counts, std::size_t type) {
    return std::accumulate(counts.begin(), counts.begin() + type, std::size_t{0});
}

std::vector<Block> find_blocks(const BinaryFile& file, bool has_names) {
    constexpr std::size_t most_blocks = 4096;
    const std::uint64_t size = file.source.size().value_or(0);
    std::vector<Block> blocks;
    std::string name;
    for (std::uint64_t offset = 0; offset < size && blocks.size() < most_blocks;) {
        const std::uint64_t bytes =
            size - offset < length_bytes ? size : file.get<std::uint32_t>(offset);
        const std::string which =
            name.empty() ? concat("the block at byte ", offset) : "block " + detail::quote(name);
        if (bytes + 2 * length_bytes > size - offset) {
            throw FileError(concat(file.source.name(), " is truncated in ", which));
        }
        if (file.get<std::uint32_t>(offset + length_bytes + bytes) != bytes) {
            throw FileError(
                concat(file.source.name(), " is damaged: the two lengths of ", which, " differ"));
        }
        if (has_names && name.empty()) {
            name = file.source.read_text(offset + length_bytes, 4);
            name.erase(name.find_last_not_of(std::string{" \0", 2}) + 1);
        } else {
            blocks.push_back({std::exchange(name, {}), offset + length_bytes, bytes});
        }
        offset += bytes + 2 * length_bytes;
    }
    if (blocks.empty() || blocks.front().bytes != header_bytes) {
        throw FileError(file.source.name() + " is damaged: it has no GADGET header");
    }
    return blocks;
}

class GadgetFile {
public:
    GadgetFile(const BinaryFile& file, bool has_names)
        : file_(file), blocks_(find_blocks(file, has_names)) {
        for (std::size_t type = 0; type < types; ++type) {
            all_[type] = header<std::uint32_t>(4 * type);
            with_mass_[type] = header<double>(masses_at + 8 * type) == 0 ? all_[type] : 0;
        }
        if (!has_names) {
            name_blocks();
        }
    }

    template <class T>
    [[nodiscard]] T header(std::size_t offset) const {
        return file_.get<T>(blocks_.front().offset + offset);
    }

    [[nodiscard]] Species read(std::size_t type, const SnapshotOptions& options) const {
        const auto number = static_cast<int>(type);
        Species species{gadget_type(number), number, all_[type]};
        if (!species.is_wanted(options)) {
            return species;
        }
        Particles& particles = species.particles;
        const Block& positions = block("POS");
        const std::size_t bytes = float_bytes(positions, 3 * sum_before(all_, types));
        const Range own = options.share.of(species.count);
        check_count(file_.source.name(), static_cast<double>(own.count));
        particles.positions =
            file_.vectors(positions.offset + 3 * bytes * (sum_before(all_, type) + own.first),
                          own.count, bytes, 3 * bytes);
        particles.masses = with_mass_[type] != 0
                               ? scalars(block("MASS"), with_mass_, type, options.share)
                               : std::vector(own.count, header<double>(masses_at + 8 * type));
        for (const Block& each : blocks_) {
            if (holders(each)[type] != 0) {
                species.fields.push_back(each.name);
            }
        }
        if (const auto field = find_field(species.fields, options.weight)) {
            const Block& found = block(species.fields[*field]);
            particles.values = scalars(found, holders(found), type, options.share);
            species.has_values = true;
        }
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
        std::vector<std::string> names{"HEAD", "POS", "VEL", "ID"};
        if (sum_before(with_mass_, types) != 0) {
            names.emplace_back("MASS");
        }
        if (all_[0] != 0) {
            names.insert(names.end(), {"U", "RHO"});
            if (header<std::uint32_t>(cooling_at) != 0 && blocks_.size() >= names.size() + 3) {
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
        const std::size_t usual = this->block("POS").bytes / (3 * sum_before(all_, types));
        for (const std::size_t bytes : {usual, std::size_t{4}, std::size_t{8}}) {
            for (const Counts& counts : {Counts{all_[0]}, all_, Counts{all_[0], 0, 0, 0, all_[4]},
                                         Counts{0, 0, 0, 0, all_[4]}}) {
                if (block.bytes == bytes * sum_before(counts, types)) {
                    return counts;
                }
            }
        }
        return {};
    }

    [[nodiscard]] std::vector<double> scalars(const Block& block, const Counts& counts,
                                              std::size_t type, const Share& share) const {
        const Range own = share.of(counts[type]);
        const std::size_t bytes = float_bytes(block, sum_before(counts, types));
        return file_.floats(block.offset + bytes * (sum_before(counts, type) + own.first),
                            own.count, bytes, bytes);
    }

    BinaryFile file_;
    std::vector<Block> blocks_;
    Counts all_{};
    Counts with_mass_{};
};

}  // namespace

std::optional<Part> read_gadget(Source& file, const SnapshotOptions& options) {
    if (file.size().value_or(0) < 2 * length_bytes) {
        return std::nullopt;
    }
    for (const bool big_endian : {false, true}) {
        const BinaryFile binary{file, big_endian};
        const auto first = binary.get<std::uint32_t>(0);
        const bool has_names = first == name_bytes && file.read_text(length_bytes, 4) == "HEAD";
        if (!has_names && first != header_bytes) {
            continue;
        }
        const GadgetFile gadget{binary, has_names};
        Part part{.format = has_names ? "GADGET binary 2" : "GADGET binary 1",
                  .parts = gadget.header<std::uint32_t>(files_at),
                  .time = gadget.header<double>(time_at)};
        if (const auto side = gadget.header<double>(box_at); side > 0) {
            part.box = {side, side, side};
        }
        for (std::size_t type = 0; type < types; ++type) {
            part.species.push_back(gadget.read(type, options));
            part.totals.push_back(gadget.header<std::uint32_t>(totals_at + 4 * type));
        }
        return part;
    }
    return std::nullopt;
}

}  // namespace twiddle::io
