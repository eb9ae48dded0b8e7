#include "io/text/table.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "core/sizes.hpp"
#include "io/encoding.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::string_view separators = "\t;,| ";
constexpr std::string_view line_breaks = "\r\n";

bool is_blank(std::string_view line) {
    // The last two are the bytes of a hard space.
    return line.find_first_not_of("\t;,| \"\x1A\xC2\xA0") == std::string_view::npos;
}

bool is_comment(std::string_view line) {
    line = trimmed(line, " \t\"");
    // A spreadsheet's errors, such as #N/A, stand where numbers should.
    return line.find_first_of("#%!/") == 0 &&
           Cell{line.substr(0, line.find_first_of(separators))}.kind != Cell::Kind::missing;
}

bool has_value(std::string_view text) {
    return Cell{text}.has_value();
}

bool is_plain_number(std::string_view text) {
    const Cell cell{text};
    return cell.kind == Cell::Kind::number && cell.unit == 1;
}

/// The one that gives the most numbers and the least else.
char choose_separator(std::span<const std::string_view> sample) {
    Cells cells;
    return std::ranges::max(separators, {}, [&](char separator) {
        std::ptrdiff_t score = 0;
        for (const std::string_view line : sample) {
            split(line, separator, cells);
            for (const std::string_view text : cells) {
                const Cell cell{text};
                // A lone "2i" is more likely the end of "1 + 2i".
                const bool is_whole = cell.kind != Cell::Kind::complex || cell.value != 0;
                if (cell.kind == Cell::Kind::text) {
                    score += has_thousands_marks(text) ? 2 : -1;
                } else if (cell.has_value() && is_whole) {
                    score += 2;
                }
            }
        }
        const auto has_any = [&](std::string_view line) {
            split(line, separator, cells);
            return std::ranges::any_of(cells, has_value);
        };
        return std::pair{std::ranges::any_of(sample, has_any), score};
    });
}

std::vector<std::string> names_in(std::string_view line, char separator) {
    Cells cells;
    // A lone # heads the numbers of the rows.
    const bool has_mark = is_comment(line) && (separator == ' ' || line.find(separator) != 1);
    split(has_mark ? trimmed(line, "#%!/ ") : line, separator, cells);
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
            return to_utf8(bytes, source.name());
        }
        bytes += piece;
    }
    throw FileError(source.name() + " is over 8 GiB, which is the most for text; save it as .npy");
}

}  // namespace

TextTable::TextTable(Source& source, const IsHeader& is_header, std::size_t least_width)
    : name_(source.name()), text_(read_all(source)), least_width_(least_width) {
    // The second half is the least likely to be header.
    std::vector<std::string_view> sample;
    for (const std::size_t from : {text_.size() / 2, std::size_t{0}}) {
        if (width_ == 0) {
            sample = sample_lines(from);
            separator_ = choose_separator(sample);
            find_columns(sample);
        }
    }
    std::vector<Line> above = find_first_row();
    // Under one name, or among whole numbers, 1,5 is one number.
    const auto has_comma = [](std::string_view line) {
        return line.find(',') != std::string_view::npos;
    };
    if (separator_ == ',' && least_width == 1 && width_ == 2 &&
        std::ranges::all_of(sample, [](auto line) { return has_value(trimmed(line, " \"")); }) &&
        (!std::ranges::all_of(sample, has_comma) ||
         (!above.empty() && !has_comma(above.back().text) &&
          (has_value(above.back().text) || names_in(above.back().text, ' ').size() == 1)))) {
        separator_ = ';';
        find_columns(sample);
        above = find_first_row();
    }
    if (width_ != 0 && !take_known_header(above, is_header)) {
        take_nearest_lines(above, is_header);
    }
    warn_of_numbers(above);
}

std::vector<std::string_view> TextTable::sample_lines(std::size_t from) const {
    constexpr std::size_t most = 128;
    std::vector<std::string_view> lines;
    Cursor cursor;
    for (std::size_t index = 0; index < most; ++index) {
        const std::size_t place = from + (text_.size() - from) * index / most;
        if (place > cursor.offset) {
            cursor.offset = std::max(cursor.offset, text_.find_last_of(line_breaks, place) + 1);
        }
        const std::optional<std::string_view> line = next_line(cursor);
        if (line && !is_comment(*line)) {
            lines.push_back(*line);
        }
    }
    return lines;
}

void TextTable::find_columns(std::span<const std::string_view> sample) {
    std::vector<std::size_t> numbers;
    std::size_t rows = 0;
    contents_.clear();
    Cells cells;
    for (const std::string_view line : sample) {
        split(line, separator_, cells);
        if (std::cmp_less(std::ranges::count_if(cells, has_value), least_width_)) {
            continue;
        }
        ++rows;
        contents_.resize(std::max(contents_.size(), cells.size()));
        numbers.resize(contents_.size());
        for (std::size_t column = 0; column < cells.size(); ++column) {
            const Cell cell{cells[column]};
            numbers[column] += cell.has_value() ? 1 : 0;
            contents_[column] = cell.kind == Cell::Kind::text ? Content::text : contents_[column];
        }
    }
    for (std::size_t column = 0; column < contents_.size(); ++column) {
        contents_[column] = 2 * numbers[column] >= rows ? Content::numbers : contents_[column];
    }
    width_ = contents_.size();
}

TextTable::Fit TextTable::fit_of(const Cells& cells) const {
    bool is_whole = cells.size() <= contents_.size();
    std::size_t numbers = 0;
    for (std::size_t column = 0; column < contents_.size(); ++column) {
        const Cell cell{column < cells.size() ? cells[column] : ""};
        if (contents_[column] != Content::numbers) {
            is_whole &= cell.kind != Cell::Kind::text || contents_[column] == Content::text;
        } else if (cell.kind == Cell::Kind::text) {
            return Fit::none;
        } else {
            is_whole &= cell.has_value();
            numbers += cell.has_value() ? 1 : 0;
        }
    }
    return numbers < least_width_ ? Fit::none : is_whole ? Fit::whole : Fit::partial;
}

std::vector<TextTable::Line> TextTable::find_first_row() {
    constexpr std::size_t most_above = 10000;
    std::vector<Line> above;
    std::optional<Line> first_of_run;
    Cursor cursor;
    Cells cells;
    start_ = {};
    while (width_ != 0 && above.size() < most_above) {
        const std::optional<std::string_view> row = next_row(cursor, cells);
        const Fit fit = row ? fit_of(cells) : Fit::none;
        const bool is_remark = row && is_comment(*row);
        if ((fit == Fit::whole && (!is_remark || contents_[0] == Content::text)) ||
            (!row && first_of_run)) {
            return above;
        }
        if (!row) {
            break;
        }
        if (fit == Fit::partial && !is_remark) {
            first_of_run = first_of_run.value_or(Line{*row, cursor});
        } else if (!first_of_run || !is_remark) {
            if (first_of_run) {
                above.push_back(*std::exchange(first_of_run, std::nullopt));
            }
            above.push_back({*row, cursor});
            start_ = cursor;
        }
    }
    width_ = 0;
    return {};
}

bool TextTable::take_known_header(std::span<const Line> above, const IsHeader& is_header) {
    for (auto line = above.rbegin(); line != above.rend(); ++line) {
        // A comment's separators need not be those of the numbers. A sentence has its words parted
        // by spaces too, but is seldom as wide as the table.
        for (const char separator : separators) {
            std::vector<std::string> names = names_in(line->text, separator);
            const bool may_be_any_width = separator == separator_ && separator != ' ' &&
                                          (!is_comment(line->text) || names.size() >= width_);
            if (!is_header(names) || (!may_be_any_width && names.size() != width_)) {
                continue;
            }
            names_ = std::move(names);
            width_ = names_.size();
            // Under it may come units, one line more, and comments. Anything else is a row.
            start_ = line->after;
            for (int count = 0; line != above.rbegin() && count < 2;) {
                const std::vector<std::string> words = names_in((--line)->text, separator_);
                if (!is_comment(line->text)) {
                    if (std::ranges::any_of(words, has_value)) {
                        break;
                    }
                    units_ = count++ == 0 ? words : units_;
                }
                start_ = line->after;
            }
            return true;
        }
    }
    return false;
}

void TextTable::take_nearest_lines(std::span<const Line> above, const IsHeader& is_header) {
    const std::size_t needed = static_cast<std::size_t>(
        std::ranges::find(contents_ | std::views::reverse, Content::numbers).base() -
        contents_.begin());
    for (std::size_t count = 1; count <= std::min<std::size_t>(above.size(), 2); ++count) {
        const auto& [text, after] = above[above.size() - count];
        std::vector<std::string> names = names_in(text, separator_);
        const bool may_be_wider = !is_comment(text) && separator_ != ' ';
        if (names.size() < needed || (names.size() > width_ && !may_be_wider)) {
            return;
        }
        if (count == 1 && !is_comment(text) && names.size() <= width_ &&
            std::ranges::any_of(names, is_plain_number)) {
            if (has_value(names[0]) || (least_width_ > 1 && names.size() == width_)) {
                refuse(after.line, "it is neither names nor numbers");
            }
            if (!is_header(std::vector<std::string>{names[0], ""})) {
                warnings_.push_back(
                    concat("line ", after.line, " of ", name_,
                           " has both words and numbers, and is taken as a heading"));
            }
        }
        width_ = std::max(width_, names.size());
        units_ = std::exchange(names_, std::move(names));
    }
}

void TextTable::warn_of_numbers(std::span<const Line> above) {
    Cells cells;
    for (const auto& [text, after] : above) {
        split(text, separator_, cells);
        std::erase(cells, "");
        if (after.line <= start_.line && std::ranges::all_of(cells, is_plain_number)) {
            warnings_.push_back(concat(
                "line ", after.line, " of ", name_,
                " has numbers, but is left out, as the table starts under line ", start_.line));
            return;
        }
    }
}

std::vector<std::string_view> TextTable::first_lines() const {
    constexpr std::size_t rows = 32;
    std::vector<std::string_view> lines;
    for (Cursor cursor; cursor.line < start_.line + rows && cursor.offset < text_.size();) {
        lines.push_back(next_line(cursor).value_or(""));
    }
    return lines;
}

std::optional<std::string_view> TextTable::next_line(Cursor& cursor) const {
    while (cursor.offset < text_.size()) {
        const std::string_view rest = std::string_view{text_}.substr(cursor.offset);
        const std::string_view line{rest.begin(), std::ranges::find_if(rest, [](char mark) {
                                        return mark == '\n' || mark == '\r';
                                    })};
        cursor.offset += line.size() + (rest.substr(line.size()).starts_with("\r\n") ? 2 : 1);
        ++cursor.line;
        if (!is_blank(line)) {
            return line;
        }
    }
    return std::nullopt;
}

std::optional<std::string_view> TextTable::next_row(Cursor& cursor, Cells& cells) const {
    std::optional<std::string_view> row = next_line(cursor);
    if (!row) {
        return std::nullopt;
    }
    constexpr int most_broken_cells = 64;
    for (int count = 0;; ++count) {
        const std::optional<std::size_t> opening = split(*row, separator_, cells);
        if (!opening || is_comment(*row) || count == most_broken_cells) {
            return row;
        }
        const auto start = static_cast<std::size_t>(row->data() - text_.data());
        const std::size_t length = closing_quote(std::string_view{text_}.substr(start + *opening));
        if (length == std::string_view::npos) {
            return row;
        }
        // The last line may hold the rest of the row, but then the first is no row without it.
        const std::size_t closing = start + *opening + length;
        const bool is_row_as_it_is = fit_of(cells) != Fit::none;
        Cursor ahead = cursor;
        Cells others;
        while (ahead.offset <= closing) {
            split(next_line(ahead).value_or(""), separator_, others);
            if (fit_of(others) != Fit::none && (is_row_as_it_is || ahead.offset <= closing)) {
                return row;
            }
        }
        const std::size_t end = std::min(text_.find_first_of(line_breaks, closing), text_.size());
        row = std::string_view{text_}.substr(start, end - start);
        // `next_line` passes over a line that is only the closing quote, and then takes one more.
        for (; cursor.offset <= end; ++cursor.line) {
            const std::size_t at =
                std::min(text_.find_first_of(line_breaks, cursor.offset), text_.size());
            cursor.offset = at + (text_.compare(at, 2, "\r\n") == 0 ? 2 : 1);
        }
    }
}

void TextTable::for_each_row(const std::function<void(const Cells&, std::size_t)>& visit) {
    Cursor cursor = start_;
    Cells cells;
    bool has_marked_row = false;
    while (const auto row = next_row(cursor, cells)) {
        if (is_comment(*row)) {
            if (contents_[0] != Content::text || fit_of(cells) != Fit::whole) {
                continue;
            }
            if (!std::exchange(has_marked_row, true)) {
                warnings_.push_back(
                    concat("line ", cursor.line, " of ", name_,
                           " starts like a comment, but is a whole row and is read"));
            }
        }
        if (std::ranges::equal(cells, names_) || std::ranges::equal(cells, units_)) {
            continue;
        }
        if (cells.size() > width_ || (separator_ == ' ' && cells.size() < width_)) {
            refuse(cursor.line, concat("it has ", cells.size(), " cells, and the table has ",
                                       width_, " columns"));
        }
        cells.resize(width_);
        visit(cells, cursor.line);
    }
    if (decimal_comma_ != 0 ? decimal_point_ != 0 : doubtful_comma_ != 0) {
        refuse(decimal_comma_ != 0 ? decimal_comma_ : doubtful_comma_,
               "a comma in a number may mark decimals or thousands; save the file with decimal "
               "points and no thousands marks");
    }
}

std::vector<std::vector<double>> TextTable::read(std::span<const std::size_t> columns) {
    std::vector<std::vector<double>> numbers(columns.size());
    for_each_row([&](const Cells& cells, std::size_t line) {
        for (std::size_t index = 0; index < columns.size(); ++index) {
            const std::string_view text = cells[columns[index]];
            const Cell cell{text};
            if (cell.kind != Cell::Kind::number) {
                refuse_cell(text, columns[index], line);
            }
            note_decimal_mark(text, cell.value, line);
            numbers[index].push_back(cell.value);
        }
    });
    return numbers;
}

void TextTable::note_decimal_mark(std::string_view text, double value, std::size_t line) {
    const auto note = [&](std::size_t& first) { first = first == 0 ? line : first; };
    if (const std::size_t comma = text.find(','); comma != std::string_view::npos) {
        const bool may_be_thousands =
            comma + 4 == text.size() && std::abs(value) >= 1 && std::abs(value) < 1000;
        note(may_be_thousands && separator_ != ';' ? doubtful_comma_ : decimal_comma_);
    } else if (text.find('.') != std::string_view::npos) {
        note(decimal_point_);
    }
}

std::string TextTable::describe(std::size_t column) const {
    return column < names_.size() && !names_[column].empty() ? detail::quote(names_[column])
                                                             : concat(column + 1);
}

void TextTable::refuse_cell(std::string_view text, std::size_t column, std::size_t line) const {
    refuse(line,
           concat("column ", describe(column),
                  text.empty() ? " is empty"
                               : concat(" has ", detail::quote(text), ", which is not a number")));
}

void TextTable::refuse(std::size_t line, const std::string& fault) const {
    throw FileError(concat("line ", line, " of ", name_, " cannot be read: ", fault));
}

}  // namespace twiddle::io
