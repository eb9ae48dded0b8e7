#include "pipeline/list.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/cpu_backend.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::pipeline {
namespace {

using detail::concat;

const char* describe(Content content) {
    return content.is_real ? "real values" : "complex values";
}

}  // namespace

stages::Samples make_samples(std::size_t hop, const SampleStream& stream) {
    const Format& format = stream.format;
    const Corrections& corrections = stream.corrections;
    corrections.validate(format);
    const auto [full_scale, zero] = detail::usual_levels(format);
    return {.format = format,
            .swap_iq = corrections.swap_iq,
            .is_padded = stream.is_padded,
            .sample_bytes = static_cast<unsigned>(format.sample_bytes()),
            .stride = static_cast<unsigned>(format.sample_bytes() * stream.channels),
            .hop = hop,
            .offset = zero - corrections.zero.value_or(zero),
            .scale = 1 / corrections.full_scale.value_or(full_scale)};
}

stages::Phase phase_of(long double turns) {
    // It is rounded to an even number of units, so that half a turn fits a signed integer.
    return 2 * static_cast<stages::Phase>(std::llround((turns - std::round(turns)) * 0x1p63L));
}

std::complex<double> phasor_of(stages::Phase phase) {
    const auto units = static_cast<double>(static_cast<std::int64_t>(phase));
    return std::polar(1.0, units * 0x1p-63 * std::numbers::pi);
}

List::List(Framing framing, const SampleStream& stream)
    : List(make_samples(framing.hop, stream), framing.size) {
    content_.is_real = !stream.format.is_complex;
}

List& List::multiply(std::span<const double> table, std::size_t rows, std::size_t repeats) {
    return multiply_by<float>(table, rows, repeats);
}

List& List::multiply(std::span<const std::complex<double>> table, std::size_t rows,
                     std::size_t repeats) {
    return multiply_by<Value>(table, rows, repeats);
}

List& List::bands(std::span<const double> matrix) {
    return bands_of<float>(matrix);
}

List& List::bands(std::span<const std::complex<double>> matrix) {
    return bands_of<Value>(matrix);
}

template <class Entry, class Exact>
const Entry* List::keep_table(std::span<const Exact> table, double scale) {
    auto* const entries = detail::as<Entry>(
        tables_.emplace_back(detail::allocate_host(table.size() * sizeof(Entry))));
    std::ranges::transform(table, entries, [scale](Exact entry) -> Entry {
        if constexpr (std::is_same_v<Entry, float>) {
            return static_cast<float>(entry * scale);
        } else {
            return {static_cast<float>(entry.real() * scale),
                    static_cast<float>(entry.imag() * scale)};
        }
    });
    return entries;
}

template const Value* List::keep_table(std::span<const std::complex<double>>, double);

template <class Entry, class Exact>
List& List::multiply_by(std::span<const Exact> table, std::size_t rows, std::size_t repeats) {
    if (table.size() != rows * length()) {
        throw ArgumentError(concat("a table of ", table.size() / rows,
                                   " entries cannot multiply frames of ", length()));
    }
    return then(stages::Multiply<Entry>{keep_table<Entry>(table, take_scale()), content_.length,
                                        stages::Divisor{rows}, stages::Divisor{repeats}});
}

template <class Entry, class Exact>
List& List::bands_of(std::span<const Exact> matrix) {
    return then(stages::Bands<Entry>{.size = static_cast<int>(matrix.size() / length()),
                                     .weights = keep_table<Entry>(matrix, take_scale())});
}

List& List::fold(std::size_t size) {
    const stages::Fold fold{static_cast<int>(length() / size), static_cast<int>(size)};
    const auto* const table =
        steps_.size() == 1 ? std::get_if<stages::Multiply<float>>(&steps_[0].stage) : nullptr;
    if (source_.type != typeid(stages::Samples) || table == nullptr || table->rows.value() != 1 ||
        fold.blocks > stages::Fold::float_sum_blocks) {
        return then(fold);
    }
    source_ =
        erase_source(stages::Polyphase{*samples_, table->table, fold.blocks, fold.size}, size);
    steps_.clear();
    size_ = size;
    content_.length = fold.size;
    return *this;
}

List& List::map(stages::Formula formula) {
    const std::span code{formula.code, static_cast<std::size_t>(formula.count)};
    auto* const copy = detail::as<stages::Instruction>(
        tables_.emplace_back(detail::allocate_host(code.size_bytes())));
    std::ranges::uninitialized_copy(code, std::span{copy, code.size()});
    formula.code = copy;
    return then(formula);
}

List& List::use_tracks(std::size_t per_row) {
    get<stages::Samples>().tracks_per_row = stages::Divisor{per_row};
    has_tracks_ = true;
    return *this;
}

List& List::use_two_inputs() {
    source_ = erase_source(stages::PairedSamples{get<stages::Samples>()}, size_);
    return set_granule(2);
}

List& List::set_granule(std::size_t frames) {
    granule_ = frames;
    return *this;
}

std::size_t List::longest() const {
    std::size_t most = size_;
    for (const Step& step : steps_) {
        most = std::max(most, static_cast<std::size_t>(step.output.length));
    }
    return most;
}

double List::take_scale() {
    // Within this the table's entries and the unscaled samples keep well inside a float's range.
    constexpr double most_octaves = 40;
    const bool is_linear = std::ranges::none_of(steps_, [](const Step& step) {
        return std::holds_alternative<stages::Power>(step.stage) ||
               std::holds_alternative<stages::Formula>(step.stage) ||
               std::holds_alternative<DeviceStep>(step.stage);
    });
    if (source_.type != typeid(stages::Samples) || !is_linear) {
        return 1;
    }
    double& scale = get<stages::Samples>().scale;
    return std::abs(std::log2(scale)) <= most_octaves ? std::exchange(scale, 1) : 1;
}

List& List::then(decltype(Step::stage) stage) {
    const Content input = content_;
    content_ = std::visit(
        [&]<class Stage>(const Stage& step) {
            const bool is_complex_transform = detail::OneOf<Stage, stages::Fft, stages::Ifft>;
            const bool needs_real = detail::OneOf<Stage, stages::Rfft, stages::HalveEnds>;
            if ((needs_real && !input.is_real) || !sinks_.empty() ||
                (height_ != 1 && !is_complex_transform)) {
                throw ArgumentError(concat(name_of(typeid(Stage)), " cannot follow ",
                                           sinks_.empty() ? describe(input) : "a sink",
                                           height_ != 1 ? " of a 2-D frame" : ""));
            }
            return stages::content_after(step, input);
        },
        stage);
    steps_.push_back({std::move(stage), input, content_});
    return *this;
}

void List::check_sink(bool takes_real_values) const {
    if (takes_real_values != content_.is_real) {
        throw ArgumentError(concat("a sink of ", takes_real_values ? "real" : "complex",
                                   " values cannot follow ", describe(content_)));
    }
}

void* List::find(std::type_index type) const {
    if (source_.type == type) {
        return source_.stage.get();
    }
    const auto sink = std::ranges::find(sinks_, type, &End<Writer>::type);
    if (sink == sinks_.end()) {
        throw ArgumentError("the list has no " + name_of(type));
    }
    return sink->stage.get();
}

std::vector<Forms> List::forms() const {
    std::vector<Forms> all{source_.forms()};
    for (const Step& step : steps_) {
        all.push_back(std::visit([](const auto& stage) { return forms_of(stage); }, step.stage));
    }
    for (const End<Writer>& sink : sinks_) {
        all.push_back(sink.forms());
    }
    return all;
}

}  // namespace twiddle::pipeline
