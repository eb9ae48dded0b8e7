// Each method checks its stage against the layout before it, and works out the layout after it.
#include "twiddle/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compose/expression.hpp"
#include "compose/stages.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using compose::Layout;
using compose::Stage;
using detail::concat;
using detail::PipelineStages;
using Kind = Stage::Kind;
using Form = Layout::Form;

constexpr std::size_t max_step = std::size_t{1} << 30;

void check_range(std::string_view what, std::size_t value, std::size_t most) {
    if (value < 1 || value > most) {
        throw ArgumentError(concat(what, " must be from 1 to ", most, ", not ", value));
    }
}

std::string describe_shape(const Layout& layout) {
    std::string text = layout.form == Form::frames ? "[..., frames" : "[...";
    for (const std::size_t rows : layout.table_axes) {
        text += concat(", ", rows);
    }
    if (!layout.has_peaks) {
        text += layout.form == Form::signal ? ", samples" : concat(", ", layout.length);
    }
    return text + "]";
}

/// A copy of some stages, with one more whose layout starts as the one before it.
class StageAppender {
public:
    StageAppender(PipelineStages before, Kind kind, std::string call)
        : stages_(std::move(before)),
          giver_(stages_.list.empty() ? "the framing" : stages_.list.back().call),
          input(stages_.layout()),
          stage(stages_.list.emplace_back(Stage{kind, std::move(call), input})),
          output(stage.layout) {
        if (stages_.list.size() > Pipeline::max_stages) {
            throw ArgumentError(concat("a pipeline has at most ", Pipeline::max_stages,
                                       " stages; run a second pipeline on the first's result"));
        }
        require(!input.has_peaks, "cannot come after the peaks, which end a pipeline");
        require(input.form != Form::signal || kind == Kind::power || kind == Kind::map,
                "takes frames");
        require(input.form == Form::frames || kind < Kind::reduce, "needs an axis of frames");
    }

    template <class... Parts>
    void require(bool holds, const Parts&... need) const {
        if (!holds) {
            throw ArgumentError(concat(stage.call, " ", need..., ", but ", giver_, " gives ",
                                       describe_shape(input)));
        }
    }

    /// Refuses the stage if no samples give it real values, and else notes which must.
    void require_real(const char* remedy) {
        const std::string problem =
            concat(stage.call, " takes real values, but ", giver_, " gives complex ones");
        if (!input.is_real_from_real) {
            throw ArgumentError(concat(problem, "; ", remedy));
        }
        if (!input.is_real_from_complex) {
            refuse_complex(concat(problem, " from complex samples; ", remedy));
        }
    }

    void refuse_complex(std::string problem) {
        if (stages_.complex_problem.empty()) {
            stages_.complex_problem = std::move(problem);
        }
    }

    StageAppender& gives(bool is_real) {
        output.is_real_from_real = output.is_real_from_complex = is_real;
        return *this;
    }

    StageAppender& resizes(std::size_t length) {
        check_range(concat("the frames after ", stage.call), length, Pipeline::max_size);
        output.length = length;
        return *this;
    }

    StageAppender& takes(const Table& table) {
        const std::size_t columns = table.shape().extents().back();
        require(columns == input.length, "has rows of ", columns, " entries");
        stage.table = table;
        return table.is_real() ? *this : gives(false);
    }

    PipelineStages done() { return std::move(stages_); }

private:
    PipelineStages stages_;
    std::string giver_;

public:
    const Layout input;
    Stage& stage;
    Layout& output;
};

PipelineStages first_stages(std::size_t size, std::size_t hop) {
    check_range("the size of a frame", size, Pipeline::max_size);
    check_range("the hop", hop, max_step);
    return {{size, hop}, {.length = size}};
}

}  // namespace

Shape Table::checked(const Shape& shape, std::size_t values) {
    if (shape.rank() < 1 || shape.rank() > 2 || shape.size() != values) {
        throw ArgumentError(concat("a table of ", values, " values cannot have the shape ",
                                   to_string(shape), "; it has one or two axes"));
    }
    check_range("the entries of a table", values, max_entries);
    return shape;
}

Pipeline::Pipeline(std::size_t size, std::optional<std::size_t> hop)
    : Pipeline(first_stages(size, hop.value_or(size))) {}

Pipeline::Pipeline(PipelineStages stages)
    : stages_(std::make_shared<const PipelineStages>(std::move(stages))) {}

Pipeline Pipeline::multiply(const Table& table) const {
    StageAppender next{*stages_, Kind::multiply,
                       concat("multiply(", to_string(table.shape()), ")")};
    next.takes(table);
    if (table.shape().rank() == 2) {
        next.require(next.input.table_axes.size() < max_table_axes, "would make more than ",
                     max_table_axes, " axes of tables");
        next.output.table_axes.push_back(table.shape()[0]);
        check_range("the product of the tables' rows", next.output.table_rows(), max_step);
    }
    return Pipeline{next.done()};
}

Pipeline Pipeline::mix(double frequency) const {
    if (!std::isfinite(frequency)) {
        throw ArgumentError(concat("the frequency of mix must be finite, not ", frequency));
    }
    StageAppender next{*stages_, Kind::mix, concat("mix(", frequency, ")")};
    next.require(std::ranges::count(stages_->list, Kind::reduce, &Stage::kind) == 0,
                 "takes frames that no reduce has joined");
    next.stage.frequency = frequency;
    return Pipeline{next.gives(false).done()};
}

Pipeline Pipeline::detrend() const {
    return Pipeline{StageAppender{*stages_, Kind::detrend, "detrend()"}.done()};
}

Pipeline Pipeline::pad(std::size_t size) const {
    StageAppender next{*stages_, Kind::pad, concat("pad(", size, ")")};
    next.require(size >= next.input.length, "takes frames of at most ", size, " values");
    return Pipeline{next.resizes(size).done()};
}

Pipeline Pipeline::crop(std::size_t start, std::size_t stop) const {
    StageAppender next{*stages_, Kind::crop, concat("crop(", start, ", ", stop, ")")};
    next.require(start < stop && stop <= next.input.length,
                 "must keep at least one value, all within a frame");
    next.stage.number = start;
    return Pipeline{next.resizes(stop - start).done()};
}

Pipeline Pipeline::fold(std::size_t size) const {
    StageAppender next{*stages_, Kind::fold, concat("fold(", size, ")")};
    next.require(size != 0 && next.input.length % size == 0, "takes whole blocks of ", size,
                 " values");
    return Pipeline{next.resizes(size).done()};
}

Pipeline Pipeline::power() const {
    return Pipeline{StageAppender{*stages_, Kind::power, "power()"}.gives(true).done()};
}

Pipeline Pipeline::map(const Expression& function) const {
    StageAppender next{*stages_, Kind::map, "map(...)"};
    next.stage.function = function;
    next.gives(compose::Code{function, next.input.is_real_from_real}.has_real_output());
    try {
        next.output.is_real_from_complex =
            compose::Code{function, next.input.is_real_from_complex}.has_real_output();
    } catch (const ArgumentError& error) {
        next.refuse_complex(error.what());
    }
    return Pipeline{next.done()};
}

Pipeline Pipeline::map(const detail::DeviceMap& functor) const {
    StageAppender next{*stages_, Kind::functor, "map(a device functor)"};
    if (functor.takes_real) {
        next.require_real("let it take a float2");
    }
    for (const detail::Region& table : functor.tables) {
        next.require(table.shape == Shape{next.input.length}, "has a table of shape ",
                     to_string(table.shape));
    }
    next.stage.functor = std::make_shared<const detail::DeviceMap>(functor);
    return Pipeline{next.gives(functor.has_real_output).done()};
}

Pipeline Pipeline::fft() const {
    return Pipeline{StageAppender{*stages_, Kind::fft, "fft()"}.gives(false).done()};
}

Pipeline Pipeline::ifft() const {
    return Pipeline{StageAppender{*stages_, Kind::ifft, "ifft()"}.gives(false).done()};
}

Pipeline Pipeline::rfft() const {
    StageAppender next{*stages_, Kind::rfft, "rfft()"};
    next.require_real("use fft()");
    return Pipeline{next.gives(false).resizes(next.input.length / 2 + 1).done()};
}

Pipeline Pipeline::irfft(std::optional<std::size_t> size) const {
    StageAppender next{*stages_, Kind::irfft, size ? concat("irfft(", *size, ")") : "irfft()"};
    if (size) {
        next.require(*size / 2 + 1 == next.input.length, "takes ", *size / 2 + 1, " bins");
    } else {
        next.require(next.input.length > 1, "takes at least 2 bins");
    }
    return Pipeline{next.gives(true).resizes(size.value_or(2 * next.input.length - 2)).done()};
}

Pipeline Pipeline::bands(const Table& matrix) const {
    StageAppender next{*stages_, Kind::bands, concat("bands(", to_string(matrix.shape()), ")")};
    next.require(matrix.shape().rank() == 2,
                 "takes a matrix with a row for each band and a column for each value");
    return Pipeline{next.takes(matrix).resizes(matrix.shape()[0]).done()};
}

Pipeline Pipeline::peak() const {
    StageAppender next{*stages_, Kind::peak, "peak()"};
    next.require_real("put power() before it");
    next.output.has_peaks = true;
    return Pipeline{next.resizes(1).done()};
}

Pipeline Pipeline::reduce(std::string_view how, std::optional<std::size_t> every) const {
    using detail::stages::Reduction;
    if (how != "max" && how != "mean" && how != "min" && how != "sum") {
        throw ArgumentError(
            concat("reduce takes \"max\", \"mean\", \"min\" or \"sum\", not ", detail::quote(how)));
    }
    StageAppender next{
        *stages_, Kind::reduce,
        concat("reduce(\"", how, "\"", every ? concat(", every=", *every) : "", ")")};
    next.stage.reduction = how == "max"   ? Reduction::max
                           : how == "min" ? Reduction::min
                                          : Reduction::sum;
    next.stage.is_mean = how == "mean";
    if (next.stage.reduction != Reduction::sum) {
        next.require_real("put power() before it");
    }
    if (every) {
        check_range("reduce's every", *every, max_step);
        next.stage.number = *every;
    } else {
        next.output.form = Form::reduced;
    }
    return Pipeline{next.done()};
}

Pipeline Pipeline::overlap_add(std::size_t hop) const {
    StageAppender next{*stages_, Kind::overlap_add, concat("overlap_add(", hop, ")")};
    check_range("overlap_add's hop", hop, max_step);
    next.stage.number = hop;
    next.output.form = Form::signal;
    return Pipeline{next.done()};
}

Pipeline Pipeline::join() const {
    StageAppender next{*stages_, Kind::join, "join()"};
    next.output.form = Form::signal;
    return Pipeline{next.done()};
}

Pipeline Pipeline::with_table(std::size_t index, const Table& table) const {
    PipelineStages stages = *stages_;
    std::size_t tables = 0;
    for (Stage& stage : stages.list) {
        if (!stage.table || tables++ != index) {
            continue;
        }
        const auto describe = [](const Table& one) {
            return concat(one.is_real() ? "real, of shape " : "complex, of shape ",
                          to_string(one.shape()));
        };
        if (table.shape() != stage.table->shape() || table.is_real() != stage.table->is_real()) {
            throw ArgumentError(concat("table ", index, " is ", describe(*stage.table),
                                       ", but the new one is ", describe(table)));
        }
        stage.table = table;
        return Pipeline{std::move(stages)};
    }
    throw ArgumentError(concat("there is no table ", index, ": the pipeline has ", tables,
                               ", and they are counted from 0"));
}

bool Pipeline::takes_complex() const {
    return stages_->complex_problem.empty();
}

std::string Pipeline::explain() const {
    std::string text;
    for (const std::string& line :
         stages_->describe(takes_complex() ? std::nullopt : std::optional{false})) {
        text += (text.empty() ? "" : "\n") + line;
    }
    return text;
}

std::vector<std::string> PipelineStages::describe(std::optional<bool> from_complex) const {
    std::vector<std::string> lines{concat("Pipeline(", framing.size, ", hop=", framing.hop, ")")};
    for (const Stage& stage : list) {
        lines.push_back("." + stage.call);
    }
    const std::size_t width = std::ranges::max(lines, {}, &std::string::size).size() + 2;
    for (std::size_t index = 0; index < lines.size(); ++index) {
        const Layout& layout = layout_before(index);
        const bool may_be_real = layout.is_real(from_complex.value_or(false));
        const bool must_be_real = layout.is_real(from_complex.value_or(true));
        lines[index].resize(width, ' ');
        lines[index] += concat(describe_shape(layout), " ",
                               must_be_real  ? "float32"
                               : may_be_real ? "float32 or complex64"
                                             : "complex64",
                               layout.has_peaks ? ", and int64 indices" : "");
    }
    return lines;
}

}  // namespace twiddle
