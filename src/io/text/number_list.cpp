#include "io/text/number_list.hpp"

#include <algorithm>
#include <sstream>

#include "io/encoding.hpp"
#include "io/source.hpp"
#include "io/text/cells.hpp"

namespace twiddle::io {

std::vector<std::complex<double>> read_number_list(const std::filesystem::path& path) {
    constexpr std::uint64_t most_bytes = std::uint64_t{64} << 20;
    const std::unique_ptr<Source> file = open_file(path);
    const std::uint64_t size = file->size().value_or(UINT64_MAX);
    if (size > most_bytes) {
        return {};
    }
    std::string text = to_utf8(file->read_text(0, size), file->name());
    std::ranges::replace(text, '\r', '\n');
    std::string joined;
    std::size_t lines = 0;
    std::istringstream stream{text};
    for (std::string line; std::getline(stream, line);) {
        if (const std::string_view row = trimmed(line);
            !row.empty() && row[0] != '#' && row[0] != '%') {
            joined.append(row).push_back(' ');
            ++lines;
        }
    }
    const std::string_view list = trimmed(joined, " []{};");
    if (lines != 1 && !joined.starts_with('[') && !joined.starts_with('{')) {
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
