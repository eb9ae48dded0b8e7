#include "compose/segment.hpp"

#include <algorithm>
#include <complex>

#include "compose/expression.hpp"
#include "twiddle/error.hpp"

namespace twiddle::compose {
namespace {

namespace stages = detail::stages;
using detail::PipelineStages;
using pipeline::List;
using Kind = Stage::Kind;
using Sink = Segment::Sink;

/// A signal has no frames, so its maps take it in pieces of this size.
constexpr std::size_t signal_piece = 1024;

bool is_map(const Stage& stage) {
    return stage.kind == Kind::power || stage.kind == Kind::map;
}

void set_sink(Segment& segment, const Stage& stage, std::size_t longest, bool is_stream) {
    // One thread or team takes a whole short group. A stream would have to hold back its frames,
    // and a new table would then reach them.
    constexpr std::size_t most_frames = 64;
    constexpr std::size_t most_values = std::size_t{1} << 21;
    segment.number = stage.number;
    segment.is_mean = stage.is_mean;
    if (stage.kind == Kind::reduce) {
        const bool is_short =
            !is_stream && stage.number <= most_frames && stage.number * longest <= most_values;
        segment.sink = stage.number == 0 ? Sink::all_frames
                       : is_short        ? Sink::short_groups
                                         : Sink::long_groups;
    } else {
        segment.sink = stage.kind == Kind::peak   ? Sink::peaks
                       : stage.kind == Kind::join ? Sink::join
                                                  : Sink::overlap_add;
    }
}

/// Adds the steps of a segment to its list.
class Steps {
public:
    Steps(List& list, const Segment& segment) : list_(list), segment_(segment) {}

    void add_all(std::span<const Stage* const> steps) {
        for (std::size_t index = 0; index < steps.size(); ++index) {
            add(*steps[index], index + 1 < steps.size() ? steps[index + 1] : nullptr);
        }
    }

private:
    void add(const Stage& stage, const Stage* next) {
        const auto length = static_cast<int>(list_.length());
        const auto size = static_cast<int>(stage.layout.length);
        switch (stage.kind) {
            case Kind::multiply:
            case Kind::bands: add_table(stage, next); break;
            case Kind::mix:
                list_.then(stages::Mix{segment_.framing.hop, pipeline::phase_of(stage.frequency)});
                break;
            case Kind::detrend: list_.then(stages::Detrend{}); break;
            case Kind::pad: list_.then(stages::Pad{length, size}); break;
            case Kind::crop: list_.then(stages::Crop{static_cast<int>(stage.number), size}); break;
            case Kind::fold: list_.fold(stage.layout.length); break;
            case Kind::power: list_.then(stages::Power{}); break;
            case Kind::map:
                list_.map(Code{*stage.function, list_.content().is_real}.formula());
                break;
            case Kind::functor: list_.then(pipeline::DeviceStep{stage.functor}); break;
            case Kind::fft: list_.then(stages::Fft{}); break;
            case Kind::rfft: list_.then(stages::Rfft{}); break;
            case Kind::ifft:
            case Kind::irfft: add_inverse(stage, next); break;
            default: break;
        }
    }

    static bool is_inverse(const Stage* stage) {
        return stage != nullptr && (stage->kind == Kind::ifft || stage->kind == Kind::irfft);
    }

    /// An inverse transform's division goes into the table before it or after it, if there is one.
    void add_inverse(const Stage& stage, const Stage* next) {
        const std::size_t size = stage.layout.length;
        stage.kind == Kind::ifft ? list_.then(stages::Ifft{}) : list_.inverse_real_fft(size);
        if (std::exchange(has_divided_, false)) {
            return;
        }
        if (next != nullptr && next->table) {
            owed_ = 1 / static_cast<double>(size);
        } else {
            list_.multiply(std::vector(size, 1 / static_cast<double>(size)));
        }
    }

    void add_table(const Stage& stage, const Stage* next) {
        has_divided_ = is_inverse(next);
        const double scale =
            std::exchange(owed_, 1) / static_cast<double>(has_divided_ ? next->layout.length : 1);
        const auto add_as = [&](const auto& convert) {
            const auto values = stage.table->values();
            std::vector<decltype(convert(values[0]))> table(values.size());
            std::ranges::transform(values, table.begin(), convert);
            if (stage.kind == Kind::bands) {
                list_.bands(table);
            } else {
                list_.multiply(table, table.size() / list_.length(),
                               segment_.rows_after / stage.layout.table_rows());
            }
        };
        stage.table->is_real()
            ? add_as([=](std::complex<double> value) { return value.real() * scale; })
            : add_as([=](std::complex<double> value) { return value * scale; });
    }

    List& list_;
    const Segment& segment_;
    bool has_divided_ = false;  // for the transform that comes next
    double owed_ = 1;           // to the transform that came last
};

/// `first` is the first value of a frame that is kept.
template <class T>
void add_sink(List& list, const Segment& segment, stages::Reduction reduction, int first) {
    const auto count = static_cast<int>(segment.length);
    switch (segment.sink) {
        case Sink::peaks: list.into(stages::Peak{}); break;
        case Sink::short_groups:
            list.set_granule(segment.number).into(stages::Accumulate<T>{reduction, true});
            break;
        case Sink::long_groups:
        case Sink::all_frames: list.into(stages::Accumulate<T>{reduction}); break;
        case Sink::overlap_add:
            list.into(stages::OverlapAdd<T>{segment.number, first, count});
            break;
        default: list.into(stages::Store<T>{segment.length, first, count});
    }
}

}  // namespace

std::uint64_t Segment::values_from(std::uint64_t samples, bool has_ended) const {
    const std::uint64_t frames = framing.frames_in(samples);
    switch (sink) {
        case Sink::short_groups:
        case Sink::long_groups: return frames / number * length;
        case Sink::all_frames:
            if (has_ended && frames == 0) {
                throw ArgumentError("a reduce over all frames has had none; give it more samples");
            }
            return has_ended ? length : 0;
        case Sink::overlap_add: {
            const std::uint64_t reach = pipeline::Framing{length, number}.span_of(frames);
            return has_ended ? reach : std::min(reach, frames * number);
        }
        case Sink::signal: return samples;
        default: return frames * length;
    }
}

std::vector<Segment> split(const PipelineStages& stages, const pipeline::SampleStream& input,
                           bool is_stream) {
    const bool from_complex = input.format.is_complex;
    if (from_complex && !stages.complex_problem.empty()) {
        throw ArgumentError(stages.complex_problem);
    }
    std::vector<Segment> segments;
    for (Segment next{0, 0, stages.framing, input}; segments.empty() || !segments.back().is_last;) {
        Segment& segment = segments.emplace_back(next);
        std::size_t longest = segment.framing.size;
        while (segment.last < stages.list.size()) {
            const Stage& stage = stages.list[segment.last];
            // A map gives the same before a join as after it.
            const bool fits = segment.sink == Sink::rows || segment.sink == Sink::signal ||
                              (segment.sink == Sink::join && is_map(stage));
            if (!fits) {
                break;
            }
            longest = std::max(longest, stage.layout.length);
            if (stage.kind >= Kind::peak) {
                set_sink(segment, stage, longest, is_stream);
            }
            ++segment.last;
        }
        const Layout& layout = stages.layout_before(segment.last);
        segment.rows_after = layout.table_rows();
        segment.length = segment.sink == Sink::signal ? signal_piece : layout.length;
        segment.is_real = layout.is_real(from_complex);
        segment.is_last = segment.last == stages.list.size();

        const bool is_signal = layout.form == Layout::Form::signal;
        const std::size_t size = is_signal ? signal_piece : layout.length;
        next = {.first = segment.last,
                .last = segment.last,
                .framing = {size, size},
                .input = {segment.is_real ? Format::rf32 : Format::cf32, {}, 1, is_signal},
                .sink = is_signal ? Sink::signal : Sink::rows,
                .rows_before = segment.rows_after};
    }
    return segments;
}

List make_list(const PipelineStages& stages, const Segment& segment) {
    List list{segment.framing, segment.input};
    if (segment.sink != Sink::signal) {
        list.use_tracks(segment.rows_after / segment.rows_before);
    }
    stages::Reduction reduction{};
    std::vector<const Stage*> steps;
    for (std::size_t index = segment.first; index < segment.last; ++index) {
        const Stage& stage = stages.list[index];
        stage.kind < Kind::peak ? steps.push_back(&stage) : void(reduction = stage.reduction);
    }
    // A sink that writes frames out crops them at no cost.
    int first = 0;
    if (!steps.empty() && steps.back()->kind == Kind::crop &&
        (segment.sink == Sink::rows || segment.sink >= Sink::overlap_add)) {
        first = static_cast<int>(steps.back()->number);
        steps.pop_back();
    }
    Steps{list, segment}.add_all(steps);
    (segment.is_real ? add_sink<float> : add_sink<stages::Value>)(list, segment, reduction, first);
    return list;
}

List make_cross_list(const PipelineStages& stages, const pipeline::SampleStream& input) {
    const Segment segment = split(stages, input).front();
    if (segment.sink != Sink::rows || segment.rows_after != 1 || segment.is_real ||
        std::ranges::any_of(stages.list, [](const Stage& stage) {
            return stage.kind == Kind::mix || stage.kind == Kind::functor;
        })) {
        throw ArgumentError(
            "a pipeline for two inputs must give one complex frame for each that it takes, and "
            "cannot have a mix or a device functor");
    }
    List list{segment.framing, input};
    list.use_tracks(1).use_two_inputs();
    std::vector<const Stage*> steps;
    for (const Stage& stage : stages.list) {
        steps.push_back(&stage);
    }
    Steps{list, segment}.add_all(steps);
    list.into(stages::CrossSum{{.how = stages::Reduction::sum,
                                .every = stages::Divisor{stages::Divisor::largest},
                                .pitches = {segment.length}}});
    return list;
}

}  // namespace twiddle::compose
