// Samples in text, with a column for each channel. No row or column is left out without a warning,
// unless it is an axis whose meaning is known, and a column of times is never a signal.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/text.hpp"
#include "io/arrays.hpp"
#include "io/text/stated_rate.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::string_view thousands_advice =
    "; write them as plain numbers, with no thousands marks";

/// One column's cells. Its numbers run from its first row that has one to its last.
struct Column {
    struct Fault {
        std::size_t line;
        std::string text;
    };

    void add(std::string_view text, const Cell& cell, std::size_t row, std::size_t line) {
        if (!cell.has_value()) {
            has_text |= cell.kind == Cell::Kind::text;
            grouped += cell.kind == Cell::Kind::text && has_thousands_marks(text) ? 1 : 0;
            if (!gap && (cell.kind == Cell::Kind::text || count != 0)) {
                gap = {line, std::string{text}};
            }
            return;
        }
        if (!not_finite && !std::isfinite(cell.value)) {
            not_finite = {line, std::string{text}};
        }
        first_row = count == 0 ? row : first_row;
        falls += count != 0 && cell.value < numbers.back() ? 1 : 0;
        rises += count != 0 && cell.value > numbers.back() ? 1 : 0;
        if (falls == 0) {
            cell.refine(precision, text);
        }
        ++count;
        has_seconds |= cell.kind == Cell::Kind::seconds;
        numbers.resize(row - first_row, NAN);
        numbers.push_back(cell.value);
        if (cell.kind == Cell::Kind::complex) {
            imaginary.resize(numbers.size());
            imaginary.back() = cell.imaginary;
        }
    }

    [[nodiscard]] std::size_t end_row() const { return first_row + numbers.size(); }
    /// Cells may be missing at its ends, but nowhere else.
    [[nodiscard]] bool is_broken() const { return has_text || count != numbers.size(); }
    [[nodiscard]] std::span<const double> rows(std::size_t first, std::size_t end) const {
        first = std::clamp(first, first_row, end_row());
        return std::span{numbers}.subspan(first - first_row,
                                          std::clamp(end, first, end_row()) - first);
    }

    std::size_t index = 0;
    std::string name;
    std::string unit;
    std::size_t first_row = 0;
    std::vector<double> numbers;
    std::vector<double> imaginary;  ///< it stops after the last complex cell
    std::size_t count = 0;          ///< of cells with a number
    std::size_t grouped = 0;        ///< cells with a number that has thousands marks
    std::size_t rises = 0;
    std::size_t falls = 0;
    Precision precision;  ///< for as long as it has not fallen
    bool has_seconds = false;
    bool has_text = false;
    std::optional<Fault> gap;         ///< the first cell that is text, or missing after a number
    std::optional<Fault> not_finite;  ///< the first cell that is a NaN or an infinity
};

/// The seconds in its unit, if it is a column of times.
std::optional<double> time_unit(const Column& column) {
    const TimeLabel name{column.name};
    const TimeLabel unit{column.unit};
    const bool is_steady = 16 * std::min(column.rises, column.falls) < column.count &&
                           column.rises + column.falls != 0;
    if (column.has_seconds) {
        return 1;
    }
    const bool is_signal = !is_steady && column.index != 0;
    if ((name.is_certain && !is_signal) || ((name.is_possible || unit.is_possible) && is_steady)) {
        return name.unit.value_or(unit.unit.value_or(1));
    }
    return std::nullopt;
}

bool is_header(std::span<const std::string> names) {
    const auto is_time = [](const std::string& name) {
        const TimeLabel label{name};
        const std::string word = plain_name(name.substr(0, name.find_first_of(" _/")));
        return word == "t" || word == "xaxis" ||
               (label.is_certain && (label.unit || word == plain_name(name)));
    };
    const auto is_setting = [](const std::string& name) {
        return name.find(':') != std::string::npos || Cell{name}.has_value();
    };
    return (std::ranges::any_of(names, is_i) && std::ranges::any_of(names, is_q)) ||
           (names.size() > 1 && std::ranges::any_of(names, is_time) &&
            std::ranges::none_of(names, is_setting));
}

class TextReader {
public:
    explicit TextReader(Layout& layout)
        : layout_(layout), name_(layout.samples->name()), table_(*layout.samples, is_header, 1) {}

    void read() {
        read_columns();
        find_axes();
        choose_signals();
        trim_rows();
        take_rate();
        store_samples();
    }

private:
    template <class... Parts>
    void warn(const Parts&... parts) {
        layout_.warnings.push_back(concat(parts...));
    }

    /// Whether one of the first rows has at least so many cells, all with thousands marks.
    [[nodiscard]] bool has_grouped_row(char separator, std::size_t least) const {
        Cells cells;
        return std::ranges::any_of(table_.first_lines(), [&](std::string_view line) {
            split(line, separator, cells);
            return cells.size() >= least && std::ranges::all_of(cells, [](std::string_view text) {
                       return !Cell{text}.has_value() && has_thousands_marks(text);
                   });
        });
    }

    void read_columns() {
        // A row such as "1.500,0;2.000,5" has numbers only if it is wrongly split at its commas.
        if (table_.width() == 0 ? has_grouped_row(table_.separator(), 1)
                                : table_.separator() == ',' &&
                                      (has_grouped_row(';', 2) || has_grouped_row('\t', 2))) {
            throw FileError(concat(name_, " has no rows of numbers", thousands_advice));
        }
        if (table_.width() == 0) {
            throw FileError(name_ + " has no rows of numbers");
        }
        // Each channel may have its own times, and its settings beside them.
        if (table_.width() > 8 * RecordingOptions::max_channels) {
            refuse_columns(name_, table_.width());
        }
        columns_.resize(table_.width());
        for (std::size_t index = 0; index < columns_.size(); ++index) {
            columns_[index].index = index;
            columns_[index].name = index < table_.names().size() ? table_.names()[index] : "";
            columns_[index].unit = index < table_.units().size() ? table_.units()[index] : "";
        }
        table_.for_each_row([&](const Cells& cells, std::size_t line) {
            for (Column& column : columns_) {
                const std::string_view text = cells[column.index];
                const Cell cell{text};
                column.add(text, cell, rows_, line);
                if (cell.has_value() && !column.is_broken() && !column.has_seconds) {
                    table_.note_decimal_mark(text, cell.value, line);
                }
            }
            ++rows_;
        });
        std::ranges::copy(table_.warnings(), std::back_inserter(layout_.warnings));
    }

    /// An axis has the label of a time, or rises all the way. It is the first full column to do so
    /// or, as when each channel has its own, it rises in even steps.
    void find_axes() {
        constexpr std::size_t least_rises = 7;
        const auto is_full = [&](const Column& column) { return 2 * column.count >= rows_; };
        const auto full = std::ranges::count_if(columns_, is_full);
        bool is_first = true;
        for (Column& column : columns_) {
            const bool rises = is_full(column) && column.falls == 0 &&
                               column.rises >= least_rises && column.imaginary.empty() &&
                               !is_i(column.name) && !is_q(column.name);
            const bool has_others = std::ranges::any_of(columns_, [&](const Column& other) {
                return &other != &column && other.count != 0 && (full > 1 || !other.has_text);
            });
            if ((is_full(column) && time_unit(column)) ||
                (rises && has_others &&
                 (is_first || fit_even_steps(column.numbers, 1, column.precision)))) {
                axes_.push_back(&column);
            } else {
                signals_.push_back(&column);
            }
            is_first &= !is_full(column);
        }
    }

    void choose_signals() {
        std::size_t most = 0;
        for (const Column* const column : signals_) {
            most = std::max(most, column->count + column->grouped);
        }
        if (most == 0) {
            throw FileError(name_ + " has times, but no numbers beside them");
        }
        const auto i = std::ranges::find_if(signals_, is_i, &Column::name);
        const auto q = std::ranges::find_if(signals_, is_q, &Column::name);
        is_iq_ = i != signals_.end() && q != signals_.end();
        if (is_iq_ && ((*i)->count == 0 || (*q)->count == 0)) {
            throw FileError(concat(name_, " has columns for I and Q, but no numbers in one of them",
                                   (*i)->grouped + (*q)->grouped != 0 ? thousands_advice : ""));
        }
        std::vector<Column*> chosen = is_iq_ ? std::vector{*i, *q} : signals_;
        std::erase_if(chosen, [&](const Column* column) {
            return !is_iq_ && 2 * (column->count + column->grouped) < most;
        });
        std::string others;
        for (const Column* const column : signals_) {
            const bool is_there = column->count != 0 || column->has_text ||
                                  (!column->name.empty() && !Cell{column->unit}.has_value());
            if (is_there && std::ranges::count(chosen, column) == 0) {
                others += (others.empty() ? "" : ", ") + table_.describe(column->index);
            }
        }
        if (!others.empty()) {
            warn("column(s) ", others, " of ", name_, " are left out, as they ",
                 is_iq_ ? "are neither I nor Q" : "hold text or few numbers");
        }
        signals_ = std::move(chosen);
    }

    /// Keeps the rows in which every signal has a number.
    void trim_rows() {
        end_ = rows_;
        for (const Column* const column : signals_) {
            refuse_if_broken(*column);
            first_ = std::max(first_, column->first_row);
            end_ = std::min(end_, column->end_row());
        }
        if (first_ >= end_) {
            throw FileError(name_ + " has no row with a number in each of its columns");
        }
        if (first_ != 0 || end_ != rows_) {
            warn(first_, " row(s) at the start of ", name_, " and ", rows_ - end_,
                 " at its end lack a value and are left out");
        }
    }

    void refuse_if_broken(const Column& column) const {
        if (column.is_broken()) {
            table_.refuse_cell(column.gap->text, column.index, column.gap->line);
        }
    }

    /// The times come before the settings, which may be from before the samples were thinned out.
    void take_rate() {
        for (const Column* const axis : axes_) {
            if (const std::optional<double> unit = time_unit(*axis)) {
                take_times(*axis, *unit);
            }
        }
        if (layout_.sample_rate.origin > Origin::header) {
            layout_.sample_rate.offer(stated_rate(table_, name_, layout_.warnings), Origin::header);
        }
        for (const Column* const axis : axes_) {
            if (!time_unit(*axis)) {
                explain_ramp(*axis);
            }
        }
    }

    void take_times(const Column& times, double unit) {
        if (layout_.sample_rate.origin == Origin::option) {
            return;
        }
        refuse_if_broken(times);
        const auto steps = fit_even_steps(times.rows(first_, end_), unit, times.precision);
        const std::optional<double> earlier =
            layout_.sample_rate.origin == Origin::header ? layout_.sample_rate.value : std::nullopt;
        if (!steps && (earlier || times.has_seconds)) {
            warn("the times in column ", table_.describe(times.index), " of ", name_,
                 " do not rise in even steps, and are left out");
        } else if (!steps && times.not_finite) {
            table_.refuse_cell(times.not_finite->text, times.index, times.not_finite->line);
        } else if (!steps) {
            throw FileError(concat(
                "the times in ", name_,
                " do not rise in even steps; resample it, or give `sample_rate` to ignore them"));
        } else if (earlier && std::abs(steps->rate / *earlier - 1) > 0.01) {
            throw FileError(concat("the columns of times in ", name_, " have different rates, ",
                                   *earlier, " and ", steps->rate,
                                   " Hz; save each channel on its own, or give `sample_rate`"));
        } else if (!earlier) {
            layout_.sample_rate.offer(steps->rate, Origin::header);
            if (steps->is_rough) {
                warn("the times in ", name_, " are too coarse to show a missing row; a rate of ",
                     steps->rate, " Hz fits them");
            }
        }
    }

    /// Warns of an axis with no label, unless it counts the rows or has the known rate.
    void explain_ramp(const Column& ramp) {
        const auto steps = fit_even_steps(ramp.rows(first_, end_), 1, ramp.precision);
        const std::optional<double> rate = layout_.sample_rate.value;
        const std::string column = concat("column ", table_.describe(ramp.index), " of ", name_);
        if (!steps) {
            warn(column, " rises in uneven steps, and is left out; if it is the time, resample it");
        } else if (!rate) {
            warn(column, " rises by ", 1 / steps->rate,
                 " in each row, and is left out; if it is in seconds, give `sample_rate=",
                 steps->rate, "`");
        } else if (steps->rate != 1 && std::abs(steps->rate / *rate - 1) > 0.01) {
            warn(column, " rises by ", 1 / steps->rate, " in each row, and is left out");
        }
    }

    void store_samples() {
        const bool is_complex = std::ranges::any_of(
            signals_, [](const Column* column) { return !column->imaginary.empty(); });
        if (is_iq_ && !is_complex) {
            layout_.iq.offer(true, Origin::header);
        }
        set_channels(signals_.size(),
                     !is_complex && signals_.front()->name.empty() && axes_.size() < 2, layout_);
        const Format format = is_complex ? Format::cf64 : Format::rf64;
        layout_.format.offer(format, Origin::header);
        std::vector<std::byte> bytes((end_ - first_) * signals_.size() * format.sample_bytes());
        std::byte* next = bytes.data();
        for (std::size_t row = first_; row < end_; ++row) {
            for (const Column* const column : signals_) {
                const std::size_t index = row - column->first_row;
                const double parts[]{column->numbers[index], index < column->imaginary.size()
                                                                 ? column->imaginary[index]
                                                                 : 0};
                std::memcpy(next, parts, format.sample_bytes());
                next += format.sample_bytes();
            }
        }
        layout_.samples = in_memory(name_, std::move(bytes));
    }

    Layout& layout_;
    std::string name_;
    TextTable table_;
    std::vector<Column> columns_;
    std::vector<Column*> axes_;
    std::vector<Column*> signals_;
    bool is_iq_ = false;
    std::size_t rows_ = 0;
    std::size_t first_ = 0;  // of the rows that are kept
    std::size_t end_ = 0;
};

}  // namespace

void read_text_samples(Layout& layout) {
    TextReader{layout}.read();
}

}  // namespace twiddle::io
