#include "jobs/fft/batches.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <functional>
#include <future>
#include <vector>

#include "core/text.hpp"

namespace twiddle::jobs {
namespace {

Shape with_rows(std::size_t rows, const Shape& shape) {
    std::vector<std::size_t> extents{rows};
    extents.insert(extents.end(), shape.extents().begin(), shape.extents().end());
    return Shape{extents};
}

/// Adds the time that `work` takes to `seconds`.
template <class Work>
void timed(double& seconds, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A plan with device memory for one batch. In and Out are Real or complex.
template <class Real, class In, class Out>
class BatchRunner {
    static constexpr bool is_complex = std::is_same_v<In, Out>;

public:
    BatchRunner(const Device& device, const FftTask& task, std::size_t rows)
        : device_(device),
          direction_(task.direction),
          plan_(device, task.options),
          in_(device.allocate<In>(with_rows(rows, task.input_shape()))),
          out_(device.allocate<Out>(with_rows(is_complex ? 0 : rows, task.output_shape()))) {
        plan_.reserve(rows);
    }

    [[nodiscard]] std::string method() const { return plan_.method(direction_); }

    /// Both sides are plain numbers, two to a complex element.
    void run(std::span<const Real> input, std::span<Real> output, std::size_t rows,
             FileFftResult& result) {
        const View<In> in = in_.rows(0, rows);
        View<Out> out;
        if constexpr (is_complex) {
            out = in;
        } else {
            out = out_.rows(0, rows);
        }
        timed(result.plan_seconds, [&] { plan_.reserve(rows); });
        timed(result.upload_seconds, [&] {
            device_.upload(std::span{reinterpret_cast<const In*>(input.data()), in.size()}, in);
        });
        timed(result.transform_seconds, [&] {
            transform(in, out);
            device_.wait(out);
        });
        timed(result.download_seconds, [&] {
            device_.download(out, std::span{reinterpret_cast<Out*>(output.data()), out.size()});
        });
    }

private:
    void transform(const View<In>& in, const View<Out>& out) {
        if constexpr (!std::is_same_v<Out, Real>) {
            if (direction_ == Direction::forward) {
                plan_.forward(in, out);
            }
        }
        if constexpr (!std::is_same_v<In, Real>) {
            if (direction_ == Direction::inverse) {
                plan_.inverse(in, out);
            }
        }
    }

    Device device_;
    Direction direction_;
    std::conditional_t<is_complex, Fft<Real>, RealFft<Real>> plan_;
    Buffer<In> in_;
    Buffer<Out> out_;
};

/// The same as BatchRunner, with the types chosen at run time.
template <class Real>
using Run =
    std::function<void(std::span<const Real>, std::span<Real>, std::size_t, FileFftResult&)>;

template <class Real, class In, class Out>
Run<Real> make_typed_run(const Device& device, const FftTask& task, std::size_t rows,
                         std::string& method) {
    const auto runner = std::make_shared<BatchRunner<Real, In, Out>>(device, task, rows);
    method = runner->method();
    return std::bind_front(&BatchRunner<Real, In, Out>::run, runner);
}

template <class Real>
Run<Real> make_run(const Device& device, const FftTask& task, std::size_t rows,
                   std::string& method) {
    using Complex = std::complex<Real>;
    const auto make = task.has_real_input()    ? make_typed_run<Real, Real, Complex>
                      : task.has_real_output() ? make_typed_run<Real, Complex, Real>
                                               : make_typed_run<Real, Complex, Complex>;
    return make(device, task, rows, method);
}

/// Repeats each batch in double precision on the CPU, and sums the differences.
class Verifier {
public:
    Verifier(const FftTask& task, std::size_t rows)
        : run_(make_run<double>(Device::cpu(), task, rows, ignored_.method)) {}

    template <class Real>
    void compare(std::span<const Real> input, std::span<const Real> output, std::size_t rows) {
        const std::vector<double> wide(input.begin(), input.end());
        std::vector<double> expected(output.size());
        run_(wide, expected, rows, ignored_);
        const std::size_t each = output.size() / rows;
        for (std::size_t first = 0; first < output.size(); first += each) {
            long double error = 0;
            long double size = 0;
            for (std::size_t index = first; index < first + each; ++index) {
                const long double wanted = expected[index];
                error += (output[index] - wanted) * (output[index] - wanted);
                size += wanted * wanted;
            }
            if (std::isfinite(size)) {
                error_ += std::isfinite(error) ? error : size;
                size_ += size;
            } else {
                ++unverified_rows_;
            }
        }
    }

    void report(FileFftResult& result) const {
        result.error = size_ == 0 ? 0 : static_cast<double>(std::sqrt(error_ / size_));
        if (unverified_rows_ != 0) {
            result.warnings.push_back(detail::concat(
                unverified_rows_, " row(s) hold a NaN or an infinity and were not verified"));
        }
    }

private:
    FileFftResult ignored_;
    Run<double> run_;
    long double error_ = 0;
    long double size_ = 0;
    std::uint64_t unverified_rows_ = 0;
};

/// Crops or pads each line to `length` elements, as NumPy's `n` does, and makes it complex if
/// asked.
template <class Real>
void fit_lines(std::span<const Real> lines, const LineFormat& format, std::size_t length,
               std::size_t parts, std::span<Real> fitted) {
    const std::size_t own_parts = format.is_complex ? 2 : 1;
    std::ranges::fill(fitted, Real{0});
    for (std::size_t line = 0; line < lines.size() / format.numbers(); ++line) {
        for (std::size_t index = 0; index < std::min(length, format.length()); ++index) {
            std::copy_n(&lines[line * format.numbers() + index * own_parts], own_parts,
                        &fitted[(line * length + index) * parts]);
        }
    }
}

/// Takes batches of rows from a reader, through a device, to a file.
template <class Real>
class BatchStream {
    static constexpr std::size_t batch_numbers = std::size_t{1} << 22;

public:
    BatchStream(const Device& device, const FftTask& task, LineReader& reader, OutputFile* output,
                const FileFft::Progress& progress, FileFftResult& result)
        : device_(device),
          task_(task),
          reader_(reader),
          format_(reader.format()),
          output_(output),
          progress_(progress),
          result_(result),
          length_(task.input_shape()[task.options.shape.rank() - 1]),
          lines_each_(task.input_shape().size() / length_),
          parts_(task.has_real_input() ? 1 : 2) {
        // A recording's channels are read together, so a batch holds whole groups of its lines.
        const std::size_t total = task.rows_in(format_.shape);
        rows_ = std::max<std::size_t>(batch_numbers / widest() / format_.group, 1) * format_.group;
        rows_ = total != 0 ? std::min(rows_, total) : rows_;
    }

    void run() {
        // A pipe is served by the caller's thread, and rows that fill much memory take turns.
        const bool overlaps = !format_.is_stream && (output_ == nullptr || !output_->is_pipe()) &&
                              rows_ * widest() <= 2 * batch_numbers;
        overlaps ? run_overlapped() : run_in_turns();
        result_.warnings = reader_.warnings();
        result_.overflows = reader_.overflows();
        if (verifier_) {
            verifier_->report(result_);
        }
    }

private:
    struct Batch {
        std::vector<Real> lines;
        std::vector<Real> results;
        std::size_t rows = 0;
    };

    /// The numbers of a row before or after it is fitted, whichever are more.
    [[nodiscard]] std::size_t widest() const {
        return lines_each_ * std::max(length_ * parts_, format_.numbers());
    }

    void run_in_turns() {
        plan();
        Batch batch;
        while (is_wanted_ && read(batch)) {
            transform(batch);
            write(batch);
            count(batch);
        }
    }

    /// One batch is read while the one before is transformed, and the one before that is written.
    void run_overlapped() {
        std::array<Batch, 3> batches;
        Batch& newest = batches[0];
        Batch& middle = batches[1];
        Batch& oldest = batches[2];
        do {
            std::ranges::rotate(batches, batches.end() - 1);
            auto transformed =
                std::async(std::launch::async, [&] { run_ ? transform(middle) : plan(); });
            auto written = std::async(std::launch::async, [&] { write(oldest); });
            read(newest);
            transformed.get();
            written.get();
            count(oldest);
        } while (is_wanted_ && newest.rows + middle.rows != 0);
    }

    void plan() {
        timed(result_.plan_seconds,
              [&] { run_ = make_run<Real>(device_, task_, rows_, result_.method); });
        if (task_.verify) {
            verifier_.emplace(task_, rows_);
        }
    }

    bool goes_on() {
        is_wanted_ = is_wanted_ && (!progress_ || progress_(result_.rows));
        return is_wanted_;
    }

    bool read(Batch& batch) {
        batch.lines.resize(rows_ * lines_each_ * format_.numbers());
        batch.rows = has_ended_ ? 0 : reader_.read(std::span{batch.lines}, [this] {
            return goes_on();
        }) / lines_each_;
        has_ended_ = batch.rows < rows_;
        return batch.rows != 0;
    }

    void transform(Batch& batch) {
        if (batch.rows == 0) {
            return;
        }
        const std::size_t row_numbers = lines_each_ * length_ * parts_;
        const bool fits = format_.length() == length_ && format_.numbers() == length_ * parts_;
        if (!fits) {
            fitted_.resize(rows_ * row_numbers);
            fit_lines<Real>(batch.lines, format_, length_, parts_, fitted_);
        }
        const auto in =
            std::span<const Real>{fits ? batch.lines : fitted_}.first(batch.rows * row_numbers);
        batch.results.resize(batch.rows * task_.output_shape().size() *
                             (task_.has_real_output() ? 1 : 2));
        run_(in, batch.results, batch.rows, result_);
        if (verifier_) {
            verifier_->compare<Real>(in, batch.results, batch.rows);
        }
    }

    void write(const Batch& batch) const {
        if (output_ != nullptr && batch.rows != 0) {
            output_->write(std::as_bytes(std::span{batch.results}));
        }
    }

    void count(const Batch& batch) {
        if (batch.rows != 0) {
            result_.rows += batch.rows;
            goes_on();
        }
    }

    const Device& device_;
    const FftTask& task_;
    LineReader& reader_;
    const LineFormat& format_;
    OutputFile* output_;
    const FileFft::Progress& progress_;
    FileFftResult& result_;
    std::size_t length_;      // of a line, once it is fitted
    std::size_t lines_each_;  // in a row
    std::size_t parts_;       // of an element, once it is fitted
    std::size_t rows_;        // in a batch
    Run<Real> run_;
    std::optional<Verifier> verifier_;
    std::vector<Real> fitted_;
    bool is_wanted_ = true;
    bool has_ended_ = false;
};

}  // namespace

void transform_all(const Device& device, const FftTask& task, LineReader& input, OutputFile* output,
                   const FileFft::Progress& progress, FileFftResult& result) {
    if (input.format().is_double) {
        BatchStream<double>{device, task, input, output, progress, result}.run();
    } else {
        BatchStream<float>{device, task, input, output, progress, result}.run();
    }
}

}  // namespace twiddle::jobs
