// Columns of numbers in text, as spreadsheets, scripts and people write them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.hpp"

namespace twiddle::io {

/// Cells are parted by commas, semicolons, tabs, bars or spaces. Titles above the header, a row of
/// units under it, comments and empty rows are passed over. The text is held in memory.
class TextTable {
public:
    /// The header is the first line, comment or not, whose names `is_header` accepts.
    TextTable(Source& source, const std::function<bool(std::span<const std::string>)>& is_header,
              std::size_t least_width = 2);

    /// Empty if the table has no header. One that was not accepted is still given.
    [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
    /// The row under the header, if it has no numbers.
    [[nodiscard]] const std::vector<std::string>& units() const { return units_; }
    [[nodiscard]] std::size_t width() const { return width_; }
    /// Those that have a number in any of the first rows.
    [[nodiscard]] std::vector<std::size_t> numeric_columns() const;

    /// Some of its columns. Throws a FileError that names the line of any fault.
    std::vector<std::vector<double>> read(std::span<const std::size_t> columns);

private:
    struct Cursor {
        std::size_t offset = 0;
        std::size_t line = 0;
    };

    [[nodiscard]] bool has_row_under(Cursor cursor, std::size_t width) const;
    void start_under(std::string_view header, Cursor cursor);
    void take_names(std::span<const std::string_view> above, std::string_view first_row);
    std::optional<std::string_view> next_line(Cursor& cursor) const;
    double number(std::string_view cell, std::size_t column, std::size_t line);
    [[noreturn]] void refuse(std::size_t line, const std::string& fault) const;

    std::string name_;
    std::string text_;
    std::vector<std::string> names_;
    std::vector<std::string> units_;
    std::size_t width_ = 0;
    char separator_ = ',';
    Cursor start_;

    // The first line with each.
    std::size_t decimal_point_ = 0;
    std::size_t decimal_comma_ = 0;
    std::size_t doubtful_comma_ = 0;  // as in 1,234
};

/// A name in lower case, with letters and digits alone, and without a unit in brackets.
std::string plain_name(std::string_view name);

}  // namespace twiddle::io
