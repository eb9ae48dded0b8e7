#include <algorithm>
#include <atomic>
#include <deque>
#include <optional>
#include <utility>

#include "compose/segment_runner.hpp"
#include "core/allocation.hpp"
#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "twiddle/pipeline_plan.hpp"

namespace twiddle {

using compose::Layout;
using compose::SegmentRunner;
using detail::concat;
using detail::Exclusive;
using detail::Region;

struct detail::PipelineState {
    static constexpr const char* name = "pipeline plan or stream";

    /// A segment, and the memory for its input where that is not the caller's.
    struct Link {
        SegmentRunner runner;
        Scratch input;
    };

    PipelineState(const Device& device, const Pipeline& stages, const PipelineOptions& options,
                  const std::optional<Shape>& stream_axes)
        : pipeline(stages),
          format(options.format),
          leading(stream_axes.value_or(Shape{})),
          backend(device.backend()),
          queue(backend->make_queue(options.stream)),
          closer(*queue) {
        for (const compose::Segment& segment :
             compose::split(pipeline.stages(), {options.format, options.corrections},
                            stream_axes.has_value())) {
            links.push_back({{pipeline.stages(), segment, {*backend, *queue}}, {*backend, *queue}});
        }
    }

    [[nodiscard]] const compose::Segment& last() const { return links.back().runner.segment(); }

    /// Of what so many more samples in each row would give.
    [[nodiscard]] Shape output_shape(const Shape& rows, std::size_t samples, bool is_last) const {
        for (const Link& link : links) {
            samples = link.runner.values_from(samples, is_last);
        }
        const Layout& layout = pipeline.stages().layout();
        if (layout.form == Layout::Form::reduced && !is_last) {
            return {0};
        }
        std::vector<std::size_t> extents{rows.extents().begin(), rows.extents().end()};
        if (layout.form == Layout::Form::frames) {
            extents.push_back(samples / layout.length);
        }
        extents.insert(extents.end(), layout.table_axes.begin(), layout.table_axes.end());
        if (!layout.has_peaks) {
            extents.push_back(layout.form == Layout::Form::signal ? samples : layout.length);
        }
        return Shape{extents};
    }

    void check_output(const Region& input, const PipelineOutput& output, std::size_t count) const {
        if (output.values.allocation && output.values.element_bytes != last().value_bytes()) {
            throw ArgumentError(concat("the pipeline gives ", last().is_real ? "real" : "complex",
                                       " values, so its output must be a view of ",
                                       last().is_real ? "float" : "std::complex<float>"));
        }
        const bool has_peaks = pipeline.stages().layout().has_peaks;
        if (count != 0 && has_peaks != (output.indices.allocation != nullptr)) {
            throw ArgumentError(has_peaks ? "the pipeline ends in peak(), so its output must be a "
                                            "view of values and a view of indices"
                                          : "the pipeline gives no indices; give it one output");
        }
        for (const Region* const view : {&output.values, has_peaks ? &output.indices : nullptr}) {
            if (view == nullptr || count == 0) {
                continue;
            }
            if (view->shape.size() < count) {
                throw ArgumentError(concat("the pipeline would write ", count,
                                           " values, but its output holds ", view->shape.size()));
            }
            check_device(*view, *backend);
            if (overlap(input, *view) ||
                (view != &output.values && overlap(output.values, *view))) {
                throw ArgumentError(
                    "a pipeline's views must not overlap; give each its own buffer");
            }
        }
    }

    /// Takes so many samples in each of the rows, and returns the shape of what it writes.
    Shape take(const Region& input, const Shape& rows, std::size_t samples, bool is_last,
               const PipelineOutput& output) {
        const Shape shape = output_shape(rows, samples, is_last);
        check_device(input, *backend);
        check_output(input, output, shape.size());
        if (rows.size() == 0) {
            return shape;
        }
        const std::vector<SegmentRunner::Piece> pieces =
            prepare(input, {input.address(), rows.size(), samples, is_last});
        order_after_others(input);
        if (pieces.front().data != input.address()) {
            queue->copy(links.front().input.use(), input.address(), input.bytes());
        }
        for (std::size_t index = 0; index + 1 < links.size(); ++index) {
            links[index].runner.take(pieces[index], {links[index + 1].input.use(), nullptr});
        }
        const auto address = [&](const Region& view) {
            return shape.size() != 0 ? acquire(view, queue, Access::write) : nullptr;
        };
        links.back().runner.take(pieces.back(), {address(output.values), address(output.indices)});
        return shape;
    }

    /// Each segment's piece. All memory is allocated first, so that a failure has taken nothing.
    std::vector<SegmentRunner::Piece> prepare(const Region& input, SegmentRunner::Piece piece) {
        std::vector<SegmentRunner::Piece> pieces;
        for (Link& link : links) {
            const compose::Segment& segment = link.runner.segment();
            const std::size_t sample_bytes = segment.input.format.sample_bytes();
            const bool is_in_place =
                pieces.empty() &&
                reinterpret_cast<std::uintptr_t>(input.address()) % sample_bytes == 0;
            if (!is_in_place) {
                link.input.reserve(
                    checked_product(checked_product(piece.rows, piece.samples), sample_bytes));
                piece.data = link.input.use();
            }
            link.runner.prepare(pieces.emplace_back(piece));
            piece.rows *= segment.rows_after / segment.rows_before;
            piece.samples = link.runner.values_from(piece.samples, piece.is_last);
        }
        return pieces;
    }

    void order_after_others(const Region& input) const {
        acquire(input, queue, Access::read);
        for (const compose::Stage& stage : pipeline.stages().list) {
            for (const Region& table :
                 stage.functor ? stage.functor->tables : std::vector<Region>{}) {
                check_device(table, *backend);
                acquire(table, queue, Access::read);
            }
        }
    }

    std::atomic_flag busy;
    Pipeline pipeline;
    Format format;
    Shape leading;  ///< of a stream
    std::shared_ptr<Backend> backend;
    std::shared_ptr<Queue> queue;
    std::deque<Link> links;
    QueueCloser closer;
};

namespace {

Shape without_last_axis(const Shape& shape) {
    if (shape.rank() == 0) {
        throw ArgumentError("a pipeline's samples need at least one axis");
    }
    return Shape{shape.extents().first(shape.rank() - 1)};
}

/// The shape of a view with whole samples along its last axis. If it has `most_axes`, or fewer,
/// then I and Q have no axis of their own.
Shape in_samples(const Region& view, const Format& format, std::size_t most_axes) {
    const Shape rows = without_last_axis(view.shape);
    const std::size_t row_bytes = view.shape[rows.rank()] * view.element_bytes;
    if (view.shape.rank() > most_axes && format.is_complex &&
        view.element_bytes == format.component_bytes() && row_bytes == format.sample_bytes()) {
        return rows;
    }
    if (row_bytes % format.sample_bytes() != 0) {
        throw ArgumentError(concat("the last axis of ", to_string(view.shape),
                                   " does not hold a whole number of ", to_string(format),
                                   " samples"));
    }
    return view.shape.with(rows.rank(), row_bytes / format.sample_bytes());
}

void check_one_frame(const Pipeline& pipeline, std::size_t samples) {
    const std::size_t size = pipeline.stages().framing.size;
    if (samples < size) {
        throw ArgumentError(concat("the last axis has ", samples,
                                   " samples, which is fewer than the ", size, " of one frame"));
    }
}

}  // namespace

PipelineOnDevice::PipelineOnDevice(std::unique_ptr<detail::PipelineState> state)
    : state_(std::move(state)) {}
PipelineOnDevice::PipelineOnDevice(PipelineOnDevice&& other) noexcept = default;
PipelineOnDevice& PipelineOnDevice::operator=(PipelineOnDevice&& other) noexcept = default;
PipelineOnDevice::~PipelineOnDevice() = default;

bool PipelineOnDevice::is_real() const {
    return alive(state_).last().is_real;
}

bool PipelineOnDevice::has_indices() const {
    return alive(state_).last().sink == compose::Segment::Sink::peaks;
}

std::string PipelineOnDevice::explain() const {
    const Exclusive state{state_};
    std::string text;
    for (const std::string& line : state->pipeline.stages().describe(state->format.is_complex)) {
        text += line + "\n";
    }
    text += concat("It takes ", to_string(state->format), " on ", state->backend->info().id,
                   ", and computes in single precision.");
    for (const detail::PipelineState::Link& link : state->links) {
        const compose::Segment& segment = link.runner.segment();
        text += concat("\n",
                       state->links.size() == 1 ? "It runs"
                       : segment.first + 1 == segment.last
                           ? concat("Stage ", segment.last, " runs")
                           : concat("Stages ", segment.first + 1, " to ", segment.last, " run"),
                       " ", link.runner.runner().explain(), ".");
    }
    return text;
}

void PipelineOnDevice::set_table(std::size_t index, const Table& table) {
    const Exclusive state{state_};
    const Pipeline changed = state->pipeline.with_table(index, table);
    state->queue->wait();
    for (detail::PipelineState::Link& link : state->links) {
        link.runner.rebuild(changed.stages());
    }
    state->pipeline = changed;
}

PipelinePlan::PipelinePlan(const Device& device, const Pipeline& pipeline,
                           const PipelineOptions& options)
    : PipelineOnDevice(
          std::make_unique<detail::PipelineState>(device, pipeline, options, std::nullopt)) {}

Shape PipelinePlan::output_shape(const Shape& samples) const {
    const Exclusive plan{state()};
    const Shape rows = without_last_axis(samples);
    check_one_frame(plan->pipeline, samples[rows.rank()]);
    return plan->output_shape(rows, samples[rows.rank()], true);
}

Shape PipelinePlan::run(const Region& samples, detail::ElementKind kind,
                        const PipelineOutput& output) {
    const Exclusive plan{state()};
    kind.check(plan->format, "pipeline");
    const Shape shape = in_samples(samples, plan->format, 1);
    const Shape rows = without_last_axis(shape);
    check_one_frame(plan->pipeline, shape[rows.rank()]);
    return plan->take(samples, rows, shape[rows.rank()], true, output);
}

PipelineStream::PipelineStream(const Device& device, const Pipeline& pipeline,
                               const PipelineOptions& options, const Shape& leading)
    : PipelineOnDevice(
          std::make_unique<detail::PipelineState>(device, pipeline, options, leading)) {}

Shape PipelineStream::push_shape(std::size_t samples) const {
    const Exclusive stream{state()};
    return stream->output_shape(stream->leading, samples, false);
}

Shape PipelineStream::push(const Region& samples, detail::ElementKind kind,
                           const PipelineOutput& output) {
    const Exclusive stream{state()};
    detail::refuse_capture(*stream->queue, "a pipeline's stream");
    kind.check(stream->format, "pipeline");
    const Shape shape = in_samples(samples, stream->format, stream->leading.rank() + 1);
    const Shape rows = without_last_axis(shape);
    if (rows != stream->leading) {
        throw ArgumentError(concat("the piece's leading axes are ", to_string(rows),
                                   ", but the stream's are ", to_string(stream->leading)));
    }
    return stream->take(samples, rows, shape[rows.rank()], false, output);
}

Shape PipelineStream::finish_shape() const {
    const Exclusive stream{state()};
    return stream->output_shape(stream->leading, 0, true);
}

Shape PipelineStream::finish(const PipelineOutput& output) {
    const Exclusive stream{state()};
    detail::refuse_capture(*stream->queue, "a pipeline's stream");
    return stream->take({}, stream->leading, 0, true, output);
}

void PipelineStream::reset() {
    const Exclusive stream{state()};
    for (detail::PipelineState::Link& link : stream->links) {
        link.runner.reset();
    }
}

}  // namespace twiddle
