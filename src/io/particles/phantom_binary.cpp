// Phantom's native dumps, full and small, which are Fortran records.
//
// Numbers come in eight kinds. The header has a count, names and values for each kind. Then each
// MPI rank has its blocks: first the length of each and its number of arrays of each kind, and then
// every array after its name. A rank's second block holds the sinks, and the others its particles.
#include <array>
#include <map>
#include <utility>

#include "io/particles/binary.hpp"
#include "io/particles/phantom.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::size_t kinds = 8;
constexpr std::size_t tag_bytes = 16;

/// The sizes of Fortran's default integer and real, and the order of their bytes.
struct Dialect {
    std::size_t integer;
    std::size_t real;
    bool big_endian;
};

/// The first record is an integer, a real, the same as an integer, and two more integers.
std::optional<Dialect> find_dialect(Source& file) {
    constexpr std::size_t longest = 48;
    for (const bool big_endian : {false, true}) {
        const BinaryFile binary{file, big_endian};
        for (const auto& [integer, real] :
             {std::pair<std::size_t, std::size_t>{4, 8}, {4, 4}, {8, 8}, {8, 4}}) {
            if (file.size() < longest || binary.get<std::uint32_t>(0) != 4 * integer + real) {
                continue;
            }
            const auto number = [&](char kind, std::size_t bytes, std::size_t offset) {
                return binary.numbers(4 + offset, 1, kind, bytes, bytes)[0];
            };
            const double first = number('i', integer, 0);
            if ((first == 60769 || first == 690706) &&
                number('f', real, integer) == number('i', integer, integer + real)) {
                return Dialect{integer, real, big_endian};
            }
        }
    }
    return std::nullopt;
}

class BinaryDump final : public PhantomDump {
public:
    BinaryDump(Source& file, const Dialect& dialect)
        : file_{file, dialect.big_endian},
          types_{{{'i', dialect.integer},
                  {'i', 1},
                  {'i', 2},
                  {'i', 4},
                  {'i', 8},
                  {'f', dialect.real},
                  {'f', 4},
                  {'f', 8}}} {
        next("the first record");
        identifier_ = text(next("the identifier"));
        if (identifier_.find("Phantom") == std::string::npos) {
            throw FileError(file.name() + " is a dump of sphNG, which Twiddle does not read");
        }
        if (identifier_[1] != 'T') {
            throw FileError(file.name() +
                            " is a Phantom dump whose arrays have no names; write it again with a "
                            "later Phantom");
        }
        read_header();
        const std::size_t blocks = next_count("the number of blocks");
        const std::size_t ranks = std::max<std::size_t>(to_count(entry(header("nblocks"))), 1);
        require(blocks != 0 && blocks % ranks == 0, "the number of blocks");
        for (std::size_t rank = 0; rank < ranks; ++rank) {
            read_blocks(blocks / ranks, rank == 0);
        }
    }

    [[nodiscard]] std::vector<double> header(const std::string& name) const override {
        const auto found = header_.find(name);
        return found != header_.end() ? found->second : std::vector<double>{};
    }
    [[nodiscard]] std::string identifier() const override { return identifier_; }
    [[nodiscard]] std::size_t count() const override { return count_; }

    [[nodiscard]] std::vector<std::string> fields() const override {
        std::vector<std::string> names;
        for (const auto& [name, columns] : particles_) {
            if (columns.size() == 1) {
                names.push_back(name);
            }
        }
        return names;
    }

    [[nodiscard]] std::vector<double> field(const std::string& name,
                                            const Share& share) const override {
        return read(find(particles_, name).front(), count_, share);
    }

    [[nodiscard]] std::vector<Vector3> positions(const Share& share) const override {
        check_count(file_.source.name(), static_cast<double>(share.of(count_).count));
        return triples(particles_, "", count_, share);
    }

    [[nodiscard]] std::vector<double> dust_fraction(std::size_t columns,
                                                    const Share& share) const override {
        const std::span all{find(particles_, "dustfrac")};
        std::vector<double> sums(share.of(count_).count);
        for (const Column& column : all.first(std::min(columns, all.size()))) {
            std::ranges::transform(sums, read(column, count_, share), sums.begin(), std::plus{});
        }
        return sums;
    }

    [[nodiscard]] Particles sinks() const override {
        if (sink_count_ == 0) {
            return {};
        }
        return {
            triples(sinks_, "", sink_count_, {}),
            read(find(sinks_, "m").front(), sink_count_, {}),
            read(find(sinks_, "h").front(), sink_count_, {}),
            {},
            sinks_.contains("vx") ? triples(sinks_, "v", sink_count_, {}) : std::vector<Vector3>{}};
    }

private:
    /// One rank's part of an array.
    struct Run {
        std::uint64_t offset;
        std::size_t count;
        NpyType type;
    };
    using Column = std::vector<Run>;
    /// An array of several columns repeats its name.
    using Arrays = std::map<std::string, std::vector<Column>>;

    Extent next(const std::string& what) {
        const Extent record = file_.record(offset_, what);
        offset_ = record.offset + record.bytes + BinaryFile::marker_bytes;
        return record;
    }

    void require(bool holds, const std::string& what) const {
        if (!holds) {
            throw FileError(concat(file_.source.name(), " is a damaged Phantom dump: ", what,
                                   " has the wrong size"));
        }
    }

    std::size_t next_count(const std::string& what) {
        const Extent record = next(what);
        require(record.bytes == types_[0].bytes, what);
        return to_count(file_.numbers(record.offset, 1, 'i', record.bytes, record.bytes)[0]);
    }

    [[nodiscard]] std::string text(const Extent& record) const {
        constexpr std::uint64_t longest = 256;
        std::string letters =
            file_.source.read_text(record.offset, std::min(record.bytes, longest));
        return letters.erase(letters.find_last_not_of(' ') + 1);
    }

    void read_header() {
        for (const NpyType& type : types_) {
            const std::size_t count = next_count("the header");
            if (count == 0) {
                continue;
            }
            const Extent names = next("the header");
            const Extent values = next("the header");
            require(names.bytes / tag_bytes == count && values.bytes == count * type.bytes,
                    "the header");
            std::map<std::string, std::vector<double>> entries;
            std::uint64_t offset = names.offset;
            for (const double value :
                 file_.numbers(values.offset, count, type.kind, type.bytes, type.bytes)) {
                entries[text({std::exchange(offset, offset + tag_bytes), tag_bytes})].push_back(
                    value);
            }
            header_.merge(entries);
        }
    }

    /// Every rank repeats the sinks.
    void read_blocks(std::size_t blocks, bool is_first_rank) {
        constexpr std::size_t sink_block = 1;
        const std::size_t integer = types_[0].bytes;
        std::vector<std::pair<std::size_t, std::vector<double>>> shapes;
        while (shapes.size() < blocks) {
            const Extent record = next("a block's header");
            require(record.bytes == 8 + kinds * integer, "a block's header");
            shapes.emplace_back(file_.get<std::uint64_t>(record.offset),
                                file_.numbers(record.offset + 8, kinds, 'i', integer, integer));
        }
        std::map<std::string, std::size_t> repeats;
        for (std::size_t block = 0; block < blocks; ++block) {
            const auto& [length, arrays] = shapes[block];
            for (std::size_t kind = 0; kind < kinds; ++kind) {
                for (std::size_t index = 0; index < to_count(arrays[kind]); ++index) {
                    const std::string name = text(next("the name of an array"));
                    const std::string what = "the array " + detail::quote(name);
                    const Extent record = next(what);
                    require(record.bytes / types_[kind].bytes == length, what);
                    const Run run{record.offset, length, types_[kind]};
                    if (block != sink_block) {
                        std::vector<Column>& columns = particles_[name];
                        columns.resize(std::max(columns.size(), repeats[name] + 1));
                        columns[repeats[name]++].push_back(run);
                    } else if (is_first_rank) {
                        sinks_[name].push_back({run});
                        sink_count_ = length;
                    }
                }
            }
        }
        require(shapes.front().first < file_.source.size(), "the block of particles");
        count_ += shapes.front().first;
    }

    [[nodiscard]] const std::vector<Column>& find(const Arrays& arrays,
                                                  const std::string& name) const {
        const auto found = arrays.find(name);
        if (found == arrays.end()) {
            throw FileError(concat(file_.source.name(), " has no array ", detail::quote(name),
                                   &arrays == &sinks_ ? " for its sinks" : ""));
        }
        return found->second;
    }

    [[nodiscard]] std::vector<double> read(const Column& column, std::size_t count,
                                           const Share& share) const {
        const Range own = share.of(count);
        std::vector<double> numbers;
        std::size_t start = 0;
        for (const auto& [offset, length, type] : column) {
            const std::size_t first = std::clamp<std::size_t>(own.first, start, start + length);
            const std::size_t end = std::clamp<std::size_t>(own.end(), first, start + length);
            const auto part = file_.numbers(offset + (first - start) * type.bytes, end - first,
                                            type.kind, type.bytes, type.bytes);
            numbers.insert(numbers.end(), part.begin(), part.end());
            start += length;
        }
        require(start == count, "an array");
        return numbers;
    }

    /// From the arrays whose names are this stem and x, y and z.
    [[nodiscard]] std::vector<Vector3> triples(const Arrays& arrays, const std::string& stem,
                                               std::size_t count, const Share& share) const {
        std::vector<Vector3> result;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const auto parts = read(find(arrays, stem + "xyz"[axis]).front(), count, share);
            result.resize(parts.size());
            for (std::size_t index = 0; index < parts.size(); ++index) {
                result[index][axis] = parts[index];
            }
        }
        return result;
    }

    BinaryFile file_;
    std::array<NpyType, kinds> types_;
    std::uint64_t offset_ = 0;
    std::string identifier_;
    std::map<std::string, std::vector<double>> header_;
    Arrays particles_;
    Arrays sinks_;
    std::size_t count_ = 0;
    std::size_t sink_count_ = 0;
};

}  // namespace

bool is_phantom_binary(Source& file) {
    return find_dialect(file).has_value();
}

Part read_phantom_binary(Source& file, const SnapshotOptions& options) {
    return read_phantom(BinaryDump{file, find_dialect(file).value()}, "Phantom binary", file.name(),
                        options);
}

}  // namespace twiddle::io
