#include "io/text/number_list.hpp"

#include <algorithm>
#include <sstream>

#include "io/encoding.hpp"
#include "io/source.hpp"
#include "io/text/cells.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {

std::vector<std::complex<double>> read_number_list(const std::filesystem::path& path) {
    constexpr std::uint64_t most_bytes = std::uint64_t{64} << 20;
    const std::unique_ptr<Source> file = open_file(path);
    const std::uint64_t size = file->size().value_or(UINT64_MAX);
    if (size > most_bytes) {
        return {};
    }
    std::string text = file->read_text(0, size);
    try {
        text = to_utf8(text, file->name());
    } catch (const FileError&) {
        return {};
    }
    std::ranges::replace(text, '\r', '\n');
    std::string joined;
    std::size_t open_lines = 0;  // that hold several words, and do not end in a comma
    std::istringstream stream{text};
    for (std::string line; std::getline(stream, line);) {
        const std::string_view row = trimmed(line);
        if (row.starts_with("taps,")) {
            joined = row.substr(row.find(','));
            open_lines = 0;
            break;
        }
        if (!row.empty() && row[0] != '#' && row[0] != '%') {
            joined.append(row).push_back(' ');
            open_lines +=
                row.find_first_of(" \t,;") != std::string_view::npos && !row.ends_with(',') ? 1 : 0;
        }
    }
    const bool is_tuple = joined.starts_with('(') && joined.find(')') + 2 == joined.size();
    const std::string_view list = trimmed(joined, is_tuple ? " ()," : " []{};,");
    if (open_lines > 1 && !joined.starts_with('[') && !joined.starts_with('{')) {
        return {};
    }
    const char separator = list.find(';') != std::string_view::npos    ? ';'
                           : list.find('\t') != std::string_view::npos ? '\t'
                           : list.find(',') != std::string_view::npos  ? ','
                                                                       : ' ';
    Cells cells;
    split(list, separator, cells);
    std::vector<std::complex<double>> numbers;
    for (const std::string_view word : cells) {
        const Cell cell{trimmed(word)};
        if (cell.kind != Cell::Kind::number && cell.kind != Cell::Kind::complex) {
            return {};
        }
        numbers.emplace_back(cell.value, cell.imaginary);
    }
    return numbers;
}

}  // namespace twiddle::io
