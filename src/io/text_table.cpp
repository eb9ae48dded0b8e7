#include "io/text_table.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>
#include <utility>

#include "core/sizes.hpp"
#include "io/encoding.hpp"

namespace twiddle::io {
namespace {

using detail::concat;
using Cells = std::vector<std::string_view>;

constexpr std::string_view separators = "\t;,| ";
constexpr std::string_view comment_marks = "#%!/";
constexpr auto none = std::string_view::npos;

std::string_view trimmed(std::string_view text, std::string_view marks = " \t") {
    constexpr std::string_view hard_space = "\xC2\xA0";
    text.remove_prefix(std::min(text.find_first_not_of(marks), text.size()));
    text.remove_suffix(text.size() - (text.find_last_not_of(marks) + 1));
    text.remove_prefix(text.starts_with(hard_space) ? hard_space.size() : 0);
    text.remove_suffix(text.ends_with(hard_space) ? hard_space.size() : 0);
    return text;
}

bool is_blank(std::string_view line) {
    // The last two are the bytes of a hard space.
    return line.find_first_not_of("\t;,| \"\x1A\xC2\xA0") == none;
}

bool is_comment(std::string_view line) {
    const std::string_view text = trimmed(line);
    if (text.empty() || comment_marks.find(text.front()) == none) {
        return false;
    }
    // A spreadsheet's errors stand where numbers should.
    constexpr auto errors = std::to_array<std::string_view>(
        {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});
    return std::ranges::none_of(errors, [&](auto error) { return text.starts_with(error); });
}

/// A space stands for any run of spaces and tabs. Empty cells at the end are dropped.
void split(std::string_view line, char separator, Cells& cells) {
    cells.clear();
    bool quoted = false;
    std::size_t start = 0;
    for (std::size_t end = 0; end <= line.size(); ++end) {
        const char mark = end < line.size() ? line[end] : separator;
        quoted = mark == '"' ? !quoted : quoted && end < line.size();
        if (!quoted && (mark == separator || (separator == ' ' && mark == '\t'))) {
            if (separator != ' ' || end > start) {
                cells.push_back(trimmed(line.substr(start, end - start), " \t\"'"));
            }
            start = end + 1;
        }
    }
    while (!cells.empty() && cells.back().empty()) {
        cells.pop_back();
    }
}

/// It takes a plus, a typeset minus, a decimal comma and Fortran's 1.5D+03.
std::optional<double> parse(std::string_view cell) {
    if (const auto plain = detail::to_number<double>(cell)) {
        return plain;
    }
    constexpr std::size_t longest = 1000;
    if (cell.size() > longest) {
        return std::nullopt;
    }
    std::string text{cell.substr(cell.starts_with('+') ? 1 : 0)};
    constexpr std::string_view minus = "\xE2\x88\x92";
    for (std::size_t at = text.find(minus); at != none; at = text.find(minus)) {
        text.replace(at, minus.size(), "-");
    }
    std::ranges::replace(text, ',', '.');
    std::ranges::replace_if(text, [](char mark) { return mark == 'D' || mark == 'd'; }, 'e');
    return detail::to_number<double>(text);
}

bool is_number(std::string_view cell) {
    return parse(cell).has_value();
}

/// The separator under which a line is numbers alone, if there is one.
std::optional<char> separator_of_numbers(std::string_view line, Cells& cells) {
    std::optional<char> best;
    std::size_t most = 0;
    for (const char separator : separators) {
        split(line, separator, cells);
        if (cells.size() > most && std::ranges::all_of(cells, is_number)) {
            best = separator;
            most = cells.size();
        }
    }
    split(line, best.value_or(' '), cells);
    return best;
}

std::vector<std::string> names_in(std::string_view line, char separator) {
    Cells cells;
    split(trimmed(line, "#%!/ "), separator, cells);
    if (separator == ' ') {
        std::erase_if(cells,
                      [](auto cell) { return cell.starts_with('(') || cell.starts_with('['); });
    }
    return {cells.begin(), cells.end()};
}

std::string read_all(Source& source) {
    constexpr std::size_t most_bytes = std::size_t{8} << 30;
    std::string bytes;
    bytes.reserve(std::min(source.size().value_or(0), most_bytes));
    while (std::max(source.size().value_or(0), bytes.size()) <= most_bytes) {
        const std::string piece = source.read_text(bytes.size(), detail::mebibyte);
        if (piece.empty()) {
            return to_utf8(bytes);
        }
        bytes += piece;
    }
    throw FileError(source.name() + " is over 8 GiB, which is the most for text; save it as .npy");
}

}  // namespace

std::string plain_name(std::string_view name) {
    std::string plain = detail::lower_case(name.substr(0, name.find_first_of("([", 1)));
    std::erase_if(plain, [](unsigned char mark) { return mark < 0x80 && std::isalnum(mark) == 0; });
    return plain;
}

TextTable::TextTable(Source& source,
                     const std::function<bool(std::span<const std::string>)>& is_header,
                     std::size_t least_width)
    : name_(source.name()), text_(read_all(source)) {
    constexpr std::size_t most_lines = 1000;
    std::vector<std::string_view> above;
    Cursor cursor;
    Cells cells;
    for (auto line = next_line(cursor); line && cursor.line < most_lines;
         line = next_line(cursor)) {
        for (const char separator : separators) {
            names_ = names_in(*line, separator);
            // A sentence has its words parted by spaces too, but no such row under it.
            if (is_header(names_) && (separator != ' ' || has_row_under(cursor, names_.size()))) {
                separator_ = separator;
                start_under(*line, cursor);
                return;
            }
        }
        const std::optional<char> separator = separator_of_numbers(*line, cells);
        if (separator && cells.size() >= least_width) {
            separator_ = *separator;
            width_ = cells.size();
            take_names(above, *line);
            return;
        }
        above.push_back(*line);
        start_ = cursor;
    }
    names_.clear();
}

bool TextTable::has_row_under(Cursor cursor, std::size_t width) const {
    Cells cells;
    for (int row = 0; row < 2;) {
        const auto line = next_line(cursor);
        if (!line) {
            return true;
        }
        if (!is_comment(*line)) {
            split(*line, separator_of_numbers(*line, cells).value_or(' '), cells);
            if (cells.size() == width && std::ranges::any_of(cells, is_number)) {
                return true;
            }
            ++row;
        }
    }
    return false;
}

void TextTable::start_under(std::string_view header, Cursor cursor) {
    width_ = names_.size();
    start_ = cursor;
    std::optional<std::string_view> line = next_line(cursor);
    while (line && is_comment(*line)) {
        line = next_line(cursor);
    }
    Cells cells;
    // A comment's separators need not be those of the numbers.
    if (const auto own = separator_of_numbers(line.value_or(""), cells);
        own && is_comment(header) && cells.size() == width_) {
        separator_ = *own;
    }
    split(line.value_or(""), separator_, cells);
    if (std::ranges::none_of(cells, is_number)) {
        units_.assign(cells.begin(), cells.end());
    }
}

void TextTable::take_names(std::span<const std::string_view> above, std::string_view first_row) {
    names_.clear();
    // Under one name, 1,5 is one number.
    if (separator_ == ',' && !above.empty() && is_number(trimmed(first_row)) &&
        above.back().find(',') == none && names_in(above.back(), ' ').size() == 1) {
        separator_ = ';';
        width_ = 1;
    }
    for (std::size_t count = 1; count <= std::min<std::size_t>(above.size(), 2); ++count) {
        const std::string_view line = above[above.size() - count];
        std::vector<std::string> names = names_in(line, separator_);
        const bool is_broken = count == 1 && !is_comment(line) && names.size() == width_ &&
                               std::ranges::any_of(names, is_number);
        if (is_broken && (above.size() == 1 || !std::ranges::all_of(names, [](const auto& name) {
                              return name.size() == 1 || !is_number(name);
                          }))) {
            refuse(start_.line, "it is neither names nor numbers");
        }
        const bool may_be_wider = !is_comment(line) && separator_ != ' ';
        if (names.size() < width_ || (names.size() > width_ && !may_be_wider)) {
            return;
        }
        width_ = names.size();
        units_ = std::exchange(names_, std::move(names));
    }
}

std::vector<std::size_t> TextTable::numeric_columns() const {
    constexpr int rows = 8;
    std::set<std::size_t> columns;
    Cursor cursor = start_;
    Cells cells;
    for (int row = 0; row < rows;) {
        const auto line = next_line(cursor);
        row += line && is_comment(*line) ? 0 : 1;
        split(line && !is_comment(*line) ? *line : "", separator_, cells);
        for (std::size_t column = 0; column < std::min(cells.size(), width_); ++column) {
            if (is_number(cells[column])) {
                columns.insert(column);
            }
        }
    }
    return {columns.begin(), columns.end()};
}

std::optional<std::string_view> TextTable::next_line(Cursor& cursor) const {
    while (cursor.offset < text_.size()) {
        const std::string_view rest = std::string_view{text_}.substr(cursor.offset);
        bool quoted = false;
        const auto is_break = [](char mark) { return mark == '\n' || mark == '\r'; };
        const auto* end = std::ranges::find_if(rest, [&](char mark) {
            quoted = quoted != (mark == '"');
            return is_break(mark);
        });
        // A cell in quotes may hold line breaks.
        if (quoted && !is_comment({rest.begin(), end})) {
            end = std::find_if(end, rest.end(), [&](char mark) {
                quoted = quoted != (mark == '"');
                return is_break(mark) && !quoted;
            });
        }
        const std::string_view line{rest.begin(), end};
        cursor.offset += line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1);
        ++cursor.line;
        if (!is_blank(line)) {
            return line;
        }
    }
    return std::nullopt;
}

void TextTable::refuse(std::size_t line, const std::string& fault) const {
    throw FileError(concat("line ", line, " of ", name_, " cannot be read: ", fault));
}

double TextTable::number(std::string_view cell, std::size_t column, std::size_t line) {
    const std::optional<double> value = parse(cell);
    if (!value) {
        refuse(
            line,
            concat("column ", names_.empty() ? concat(column + 1) : detail::quote(names_[column]),
                   cell.empty() ? " is empty"
                                : concat(" has ", detail::quote(cell), ", which is not a number")));
    }
    const auto note = [&](std::size_t& first) { first = first == 0 ? line : first; };
    if (const std::size_t comma = cell.find(','); comma != none) {
        const bool may_be_thousands =
            comma + 4 == cell.size() && std::abs(*value) >= 1 && std::abs(*value) < 1000;
        note(may_be_thousands && separator_ != ';' ? doubtful_comma_ : decimal_comma_);
    } else if (cell.find('.') != none) {
        note(decimal_point_);
    }
    return *value;
}

std::vector<std::vector<double>> TextTable::read(std::span<const std::size_t> columns) {
    std::vector<std::vector<double>> numbers(columns.size());
    Cursor cursor = start_;
    Cells cells;
    while (const auto line = next_line(cursor)) {
        if (is_comment(*line)) {
            continue;
        }
        split(*line, separator_, cells);
        const bool may_be_units = numbers.front().empty() && std::ranges::none_of(cells, is_number);
        if (may_be_units || std::ranges::equal(cells, names_)) {
            continue;
        }
        if (cells.size() > width_ || (separator_ == ' ' && cells.size() < width_)) {
            refuse(cursor.line, concat("it has ", cells.size(), " cells, and the table has ",
                                       width_, " columns"));
        }
        cells.resize(width_);
        for (std::size_t index = 0; index < columns.size(); ++index) {
            numbers[index].push_back(number(cells[columns[index]], columns[index], cursor.line));
        }
    }
    if (decimal_comma_ != 0 ? decimal_point_ != 0 : doubtful_comma_ != 0) {
        refuse(decimal_comma_ != 0 ? decimal_comma_ : doubtful_comma_,
               "a comma in a number may mark decimals or thousands; save the file with decimal "
               "points and no thousands marks");
    }
    return numbers;
}

}  // namespace twiddle::io
