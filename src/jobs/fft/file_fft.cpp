#include "twiddle/file_fft.hpp"

#include <atomic>
#include <iomanip>
#include <utility>

#include "core/exclusive.hpp"
#include "core/text.hpp"
#include "jobs/fft/batches.hpp"
#include "jobs/outputs.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using detail::concat;
using detail::quote;

void check_options(const FileFftOptions& options) {
    if (options.dims < 1 || options.dims > FftOptions::max_rank) {
        throw ArgumentError(
            concat("`dims` must be from 1 to ", FftOptions::max_rank, ", not ", options.dims));
    }
    if (options.length && (*options.length < 1 || *options.length > FftOptions::max_length)) {
        throw ArgumentError(concat("`length` must be from 1 to ", FftOptions::max_length, ", not ",
                                   *options.length));
    }
}

jobs::FftTask make_task(const jobs::LineFormat& format, const FileFftOptions& options) {
    jobs::FftTask task{{.norm = options.norm},
                       options.inverse ? Direction::inverse : Direction::forward,
                       options.real,
                       options.verify};
    const Shape& whole = format.shape;
    const std::string name = quote(format.name);
    if (whole.rank() < options.dims) {
        throw FileError(concat(name, " has shape ", to_string(whole), ", with too few axes for a ",
                               options.dims, "-D transform"));
    }
    if (task.has_real_input() && format.is_complex) {
        throw FileError(name +
                        " is complex, and a real transform takes real input; leave out `real`");
    }
    const Shape stored{whole.extents().last(options.dims)};
    const std::size_t length = options.length.value_or(
        task.has_real_output() ? 2 * (format.length() - 1) : format.length());
    if (stored.size() == 0 || length == 0) {
        throw FileError(
            concat(name, " has shape ", to_string(whole), ", which leaves no points to transform"));
    }
    task.options.shape = stored.with(options.dims - 1, length);
    return task;
}

void check_error(double error, bool is_double) {
    // Ten times the promised bound, since the reference has an error of its own.
    const double limit = is_double ? 4e-14 : 1e-5;
    if (error > limit) {
        throw DeviceError(
            concat("the result is off by ", std::setprecision(2), error, ", past the limit of ",
                   limit, "; the data may exceed its type's range, or else run 'twiddle check'"));
    }
}

}  // namespace

struct FileFft::State {
    static constexpr const char* name = "FileFft";

    State(std::unique_ptr<jobs::LineReader> lines, const FileFftOptions& options)
        : reader(std::move(lines)), task(make_task(reader->format(), options)) {}

    std::atomic_flag busy;
    std::unique_ptr<jobs::LineReader> reader;
    jobs::FftTask task;
    bool has_run = false;
};

FileFft::FileFft(const std::filesystem::path& array, const FileFftOptions& options) {
    check_options(options);
    state_ = std::make_unique<State>(jobs::read_array(array), options);
}

FileFft::FileFft(Recording recording, const FileFftOptions& options) {
    check_options(options);
    if (options.dims != 1) {
        throw ArgumentError("a recording has one axis to transform; leave out `dims`");
    }
    const bool has_half_rows = options.length && options.real && options.inverse;
    const auto length = has_half_rows ? *options.length / 2 + 1 : options.length;
    state_ = std::make_unique<State>(jobs::cut_recording(std::move(recording), length), options);
}

FileFft::FileFft(FileFft&& other) noexcept = default;
FileFft& FileFft::operator=(FileFft&& other) noexcept = default;
FileFft::~FileFft() = default;

const Shape& FileFft::input_shape() const {
    return detail::alive(state_).reader->format().shape;
}

std::optional<std::uint64_t> FileFft::rows() const {
    const State& state = detail::alive(state_);
    const jobs::LineFormat& format = state.reader->format();
    return format.is_stream ? std::nullopt : std::optional{state.task.rows_in(format.shape)};
}

void FileFft::check_output(const OutputFile& output) const {
    const jobs::LineFormat& format = detail::alive(state_).reader->format();
    jobs::protect_inputs(output.path(), format.files);
    if (format.is_stream && output.is_pipe()) {
        throw ArgumentError(
            "a stream's length goes into the .npy header last, so the output must be a file");
    }
}

FileFftResult FileFft::run(const Device& device, OutputFile* output, const Progress& progress) {
    const detail::Exclusive state{state_};
    if (output != nullptr) {
        check_output(*output);
    }
    if (std::exchange(state->has_run, true)) {
        throw StateError("this FileFft has read its input already; make a new one");
    }
    const jobs::LineFormat& format = state->reader->format();
    const jobs::FftTask& task = state->task;
    const std::size_t number_bytes = format.is_double ? sizeof(double) : sizeof(float);
    FileFftResult result;
    result.transform_shape = task.options.shape;
    result.shape = format.shape.with(format.shape.rank() - 1, task.output_shape().extents().back());
    result.type =
        task.has_real_output() ? NpyType{'f', number_bytes} : NpyType{'c', 2 * number_bytes};
    if (output != nullptr) {
        output->expect(Shape{result.shape.size(), result.type.bytes}.size());
        output->write(npy_header(result.type, result.shape));
    }
    jobs::transform_all(device, task, *state->reader, output, progress, result);
    if (format.is_stream) {
        result.shape = result.shape.with(0, result.rows / format.group);
        if (output != nullptr) {
            output->rewrite_start(npy_header(result.type, result.shape));
        }
    } else if (result.rows != task.rows_in(format.shape)) {
        throw Error(concat("the transform of ", quote(format.name), " ended after ", result.rows,
                           " of its ", task.rows_in(format.shape), " rows"));
    }
    check_error(result.error.value_or(0), format.is_double);
    return result;
}

}  // namespace twiddle
