#include "io/encoding.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace twiddle::io {
namespace {

void append_utf8(std::string& text, unsigned code) {
    const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr std::array<unsigned, 4> leads{0, 0xC0, 0xE0, 0xF0};
    text += static_cast<char>(leads.at(static_cast<std::size_t>(more)) | code >> (6 * more));
    for (int shift = 6 * (more - 1); shift >= 0; shift -= 6) {
        text += static_cast<char>(0x80 | (code >> shift & 0x3F));
    }
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t index) {
        const unsigned first = static_cast<unsigned char>(bytes[index]);
        const unsigned second = static_cast<unsigned char>(bytes[index + 1]);
        return big_endian ? first << 8 | second : second << 8 | first;
    };
    constexpr unsigned byte_order_mark = 0xFEFF;
    constexpr unsigned replacement = 0xFFFD;
    std::string text;
    for (std::size_t index = 0; index + 1 < bytes.size(); index += 2) {
        unsigned code = unit(index);
        if (code >> 10 == 0x36 && index + 3 < bytes.size() && unit(index + 2) >> 10 == 0x37) {
            index += 2;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unit(index) & 0x3FF));
        }
        if (code != byte_order_mark) {
            append_utf8(text, code >> 11 == 0x1B ? replacement : code);
        }
    }
    return text;
}

/// The length of the valid UTF-8 character that starts the text, or zero.
std::size_t character_length(std::string_view text) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 0) {
        return 1;
    }
    if (length == 1 || length > 4 || text.size() < length) {
        return 0;
    }
    unsigned code = lead & (0x7FU >> length);
    for (const char next : text.substr(1, length - 1)) {
        code = code << 6 | (static_cast<unsigned char>(next) & 0x3FU);
    }
    std::string shortest;
    append_utf8(shortest, code);
    return shortest == text.substr(0, length) && code <= 0x10FFFF && code >> 11 != 0x1B ? length
                                                                                        : 0;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
    // Without a mark, UTF-16 shows by the zero half of its first letter.
    if (bytes.starts_with("\xFF\xFE") || (bytes.size() > 1 && bytes[0] != 0 && bytes[1] == 0)) {
        return from_utf16(bytes, false);
    }
    if (bytes.starts_with("\xFE\xFF") || (bytes.size() > 1 && bytes[0] == 0 && bytes[1] != 0)) {
        return from_utf16(bytes, true);
    }
    bytes.remove_prefix(bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    std::string text;
    while (!bytes.empty()) {
        const std::size_t length = character_length(bytes);
        if (length == 0) {
            append_utf8(text, static_cast<unsigned char>(bytes.front()));
        }
        text += bytes.substr(0, length);
        bytes.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return text;
}

}  // namespace twiddle::io
