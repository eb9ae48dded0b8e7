#include "io/npy_array.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/sizes.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own reader stops at this size too.
constexpr std::size_t longest_header = 10000;

/// The text of one value of the header's dictionary: a quoted string, a tuple or a word.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.find(key));
    const std::size_t start = header.find_first_not_of(": \t", colon);
    if (start == std::string_view::npos) {
        return {};
    }
    const char opener = header[start];
    const bool is_enclosed = opener == '(' || opener == '\'' || opener == '"';
    const std::size_t first = start + (is_enclosed ? 1 : 0);
    const std::size_t end = is_enclosed ? header.find(opener == '(' ? ')' : opener, first)
                                        : header.find_first_of(", }", first);
    return header.substr(first, end - first);
}

NpyType parse_type(std::string_view text, const std::string& name) {
    constexpr auto known = std::to_array<std::string_view>(
        {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"});
    const bool has_order =
        !text.empty() && std::string_view{"<>|="}.find(text[0]) != std::string::npos;
    const std::string_view code = text.substr(has_order ? 1 : 0);
    if (std::ranges::find(known, code) == known.end()) {
        throw FileError(concat(name, " holds elements of type ", detail::quote(text),
                               "; save an array of integers, or of floats of at most 64 bits"));
    }
    return {code[0], detail::to_number<std::size_t>(code.substr(1)).value_or(0), text[0] == '>'};
}

/// From a list such as [('x', '<f8'), ('name', '<U4')]. Text and padding are passed over.
NpyType parse_fields(std::string_view list, const std::string& name,
                     std::vector<io::NpyField>& fields) {
    const auto next_text = [&] {
        list.remove_prefix(std::min(list.find('\''), list.size() - 1) + 1);
        const std::string_view text = list.substr(0, list.find('\''));
        list.remove_prefix(std::min(text.size() + 1, list.size()));
        if (list.empty()) {
            throw FileError("the header of " + name + " is broken or cut short");
        }
        return text;
    };
    NpyType record{'V', 0};
    while (list.find('(') < list.find(']')) {
        const std::string field{next_text()};
        const std::string_view code = next_text();
        if (!list.starts_with(')') || code.size() < 3 || code[1] == 'c') {
            throw FileError(concat("the field ", detail::quote(field), " of ", name,
                                   " is not one real number; give each number a field of its own"));
        }
        if (std::string_view{"SUV"}.find(code[1]) != std::string_view::npos) {
            record.bytes += detail::to_number<std::uint32_t>(code.substr(2)).value_or(0) *
                            std::size_t{code[1] == 'U' ? 4U : 1U};
        } else {
            fields.push_back({field, parse_type(code, name), record.bytes});
            record.bytes += fields.back().type.bytes;
        }
    }
    return record;
}

Shape parse_shape(std::string_view text, const std::string& name) {
    std::vector<std::size_t> extents;
    constexpr std::string_view separators = ", L";  // Python 2 ends its long integers with an L
    for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(separators, start);
        const auto extent = detail::to_number<std::size_t>(text.substr(start, end - start));
        if (!extent) {
            throw FileError(concat(name, " has the impossible shape ", detail::quote(text)));
        }
        extents.push_back(*extent);
        start = text.find_first_not_of(separators, end);
    }
    return Shape{extents};
}

std::unique_ptr<io::Source> to_row_major(io::Source& source, const Shape& shape,
                                         std::size_t element) {
    if (shape.size() * element > NpyFile::max_fortran_bytes) {
        throw FileError(concat(source.name(), " is in Fortran order and larger than ",
                               detail::describe_bytes(NpyFile::max_fortran_bytes),
                               "; save numpy.ascontiguousarray of it"));
    }
    std::vector<std::size_t> strides(shape.rank(), element);
    for (std::size_t axis = shape.rank() - 1; axis > 0; --axis) {
        strides[axis - 1] = strides[axis] * shape[axis];
    }
    std::vector<std::byte> ordered(shape.size() * element);
    std::vector<std::byte> piece;
    std::vector<std::size_t> index(shape.rank());
    std::size_t target = 0;
    for (std::size_t offset = 0; offset < ordered.size(); offset += piece.size()) {
        piece.resize(std::min(detail::mebibyte, ordered.size() - offset));
        source.read_exactly(offset, piece);
        for (std::size_t start = 0; start < piece.size(); start += element) {
            std::memcpy(&ordered[target], &piece[start], element);
            for (std::size_t axis = 0; axis < index.size(); ++axis) {
                target += strides[axis];
                if (++index[axis] < shape.extents()[axis]) {
                    break;
                }
                target -= std::exchange(index[axis], 0) * strides[axis];
            }
        }
    }
    return io::in_memory(source.name(), std::move(ordered));
}

}  // namespace

io::NpyArray::NpyArray(std::unique_ptr<Source> file, Records records) {
    const std::string name = file->name();
    if (!file->is_seekable()) {
        throw FileError(name + " is a pipe; a .npy array must be in a file");
    }
    const std::string start = file->read_text(0, magic.size() + 6);
    const int version = start.size() == magic.size() + 6 ? start[magic.size()] : 0;
    if (!start.starts_with(magic) || version < 1 || version > 3) {
        throw FileError(name + " is not a .npy file of version 1, 2 or 3");
    }
    const std::size_t length_bytes = version == 1 ? 2 : 4;
    const std::size_t header_start = magic.size() + 2 + length_bytes;
    std::uint32_t length = 0;
    std::memcpy(&length, &start[magic.size() + 2], length_bytes);
    const std::string header =
        file->read_text(header_start, std::min<std::size_t>(length, longest_header));
    const std::string_view order = value_of(header, "fortran_order");
    if (header.size() != length || (order != "True" && order != "False") ||
        header.find("shape") == std::string::npos) {
        throw FileError("the header of " + name + " is broken or cut short");
    }
    const std::string_view description = value_of(header, "descr");
    type = records == Records::allowed && description.starts_with('[')
               ? parse_fields(std::string_view{header}.substr(header.find('[')), name, fields)
               : parse_type(description, name);
    std::size_t bytes = 0;
    try {
        shape = parse_shape(value_of(header, "shape"), name);
        bytes = detail::checked_product(shape.size(), type.bytes);
    } catch (const ArgumentError& error) {
        throw FileError(concat("cannot read ", name, ": ", error.what()));
    }
    const std::uint64_t present = file->size().value_or(0) - header_start - length;
    if (present < bytes) {
        throw FileError(concat(name, " is truncated: its shape ", to_string(shape), " needs ",
                               bytes, " bytes of data, and it has ", present));
    }
    elements = join_extents(std::move(file), {{header_start + length, bytes}});
    if (order == "True" && shape.rank() > 1) {
        elements = to_row_major(*elements, shape, type.bytes);
    }
}

std::string npy_header(const NpyType& type, const Shape& shape) {
    // Room for the largest shape, and a multiple of 64 as the format asks.
    constexpr std::size_t total = 256;
    constexpr std::size_t length = total - magic.size() - 4;
    std::string header = concat(magic, '\x01', '\0', static_cast<char>(length), '\0', "{'descr': '",
                                type.big_endian ? '>' : '<', type.kind, type.bytes,
                                "', 'fortran_order': False, 'shape': (");
    for (const std::size_t extent : shape.extents()) {
        header += concat(extent, ',');
    }
    header += "), }";
    header.resize(total - 1, ' ');
    return header + '\n';
}

}  // namespace twiddle
