// Your own list of stages. It is one fused kernel on a GPU, and one pass in the cache on the CPU.
// This header describes the list, and pipeline_plan.hpp runs it.
#pragma once

#include <complex>
#include <cstddef>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "twiddle/detail/device_map.hpp"
#include "twiddle/expression.hpp"
#include "twiddle/shape.hpp"

namespace twiddle {

/// Real or complex numbers in host memory, as one row or as a matrix. It holds a copy of them.
class Table {
public:
    static constexpr std::size_t max_entries = std::size_t{1} << 26;

    template <std::ranges::sized_range Values>
    Table(const Values& values) : Table(values, Shape{std::ranges::size(values)}) {}

    /// The values are in row-major order. Throws ArgumentError unless the shape has one or two
    /// axes, and from 1 to `max_entries` entries, as many as there are values.
    template <std::ranges::sized_range Values>
    Table(const Values& values, const Shape& shape)
        : shape_(checked(shape, std::ranges::size(values))),
          is_real_(std::is_arithmetic_v<std::ranges::range_value_t<Values>>),
          values_(std::make_shared<const std::vector<std::complex<double>>>(
              std::ranges::begin(values), std::ranges::end(values))) {}

    [[nodiscard]] const Shape& shape() const { return shape_; }
    [[nodiscard]] bool is_real() const { return is_real_; }
    [[nodiscard]] std::span<const std::complex<double>> values() const { return *values_; }

    // A move would leave a handle to nothing, so a Table is only ever copied. That copies no
    // values.
    Table(const Table&) = default;
    Table& operator=(const Table&) = default;
    ~Table() = default;

private:
    static Shape checked(const Shape& shape, std::size_t values);

    Shape shape_;
    bool is_real_;
    std::shared_ptr<const std::vector<std::complex<double>>> values_;
};

namespace detail {
struct PipelineStages;
}

/// A pipeline cuts the last axis of its input into frames, and keeps the leading axes. So samples
/// of shape [..., n] become [..., frames, size]. Each method returns a new pipeline with one more
/// stage, which works along the last axis unless it says otherwise.
///
/// It computes in single precision, and rounds its tables and any double input to that.
///
/// Each method throws ArgumentError, naming both sides, if its stage cannot take what the stages
/// before it give. A stage that takes real values alone also refuses complex samples when a plan is
/// made. A pipeline never changes, so threads may share it.
class Pipeline {
public:
    static constexpr std::size_t max_size = std::size_t{1} << 24;  ///< of a frame, at any stage
    static constexpr std::size_t max_stages = 24;
    static constexpr std::size_t max_table_axes = 4;

    /// Frames of `size` samples, one every `hop`. Samples after the last whole frame are left out.
    explicit Pipeline(std::size_t size, std::optional<std::size_t> hop = {});

    /// The table has an entry for each value of a frame. A table of K such rows gives K results for
    /// each frame, on a new axis before the last.
    [[nodiscard]] Pipeline multiply(const Table& table) const;
    /// Shifts the signal up by `frequency`, in cycles per sample: value k of frame f is multiplied
    /// by exp(2 pi i frequency (f * hop + k)). The phase does not drift, however long a stream
    /// runs. It cannot follow a `reduce`.
    [[nodiscard]] Pipeline mix(double frequency) const;
    /// Subtracts each frame's mean.
    [[nodiscard]] Pipeline detrend() const;
    /// Appends zeros, up to `size` values.
    [[nodiscard]] Pipeline pad(std::size_t size) const;
    /// Keeps the values from `start` up to, but not including, `stop`.
    [[nodiscard]] Pipeline crop(std::size_t start, std::size_t stop) const;
    /// Cuts a frame into whole blocks of `size` values, and adds the blocks up.
    [[nodiscard]] Pipeline fold(std::size_t size) const;
    /// The squared magnitude.
    [[nodiscard]] Pipeline power() const;
    [[nodiscard]] Pipeline map(const Expression& function) const;
    /// Your own device functor, from `device_map` in pipeline.cuh.
    [[nodiscard]] Pipeline map(const detail::DeviceMap& functor) const;

    // The transforms have NumPy's scaling: the inverse ones divide by the size.

    [[nodiscard]] Pipeline fft() const;
    [[nodiscard]] Pipeline ifft() const;
    /// From n real values to n / 2 + 1 bins.
    [[nodiscard]] Pipeline rfft() const;
    /// From m bins to `size` real values: 2m - 2, or 2m - 1 if you ask for that.
    [[nodiscard]] Pipeline irfft(std::optional<std::size_t> size = {}) const;

    /// Each row of the matrix weighs the values of a frame, and their sum is one new value. The
    /// zeros at the ends of a row cost no time. A NaN or an infinity whose weight is zero may or
    /// may not make the sum a NaN.
    [[nodiscard]] Pipeline bands(const Table& matrix) const;
    /// The largest real value of each frame and its index, in place of the last axis. The first of
    /// equal values wins, and a NaN beats any number. No stage can follow it.
    [[nodiscard]] Pipeline peak() const;

    // These work across frames.

    /// `how` is "max", "mean", "min" or "sum". Without `every` the axis of frames goes. With it,
    /// each `every` frames become one, and an unfinished last group is left out. A NaN propagates.
    [[nodiscard]] Pipeline reduce(std::string_view how,
                                  std::optional<std::size_t> every = {}) const;
    /// Adds up the frames, each `hop` values after the one before. The result's last axis is the
    /// signal, and the axes of tables come before it. Only `power` and `map` can follow it.
    [[nodiscard]] Pipeline overlap_add(std::size_t hop) const;
    /// Puts the frames end to end. In all else it is like `overlap_add`.
    [[nodiscard]] Pipeline join() const;

    /// The same pipeline with another table of the same shape and type, which needs no new kernel.
    /// `index` counts the tables of `multiply` and `bands` from 0.
    [[nodiscard]] Pipeline with_table(std::size_t index, const Table& table) const;

    /// A line for each stage, with the shape after it. A plan's `explain` adds how it runs.
    [[nodiscard]] std::string explain() const;

    /// Whether every stage can take what follows from complex samples.
    [[nodiscard]] bool takes_complex() const;

    /// For the library's own use.
    [[nodiscard]] const detail::PipelineStages& stages() const { return *stages_; }

    // A move would leave a handle to nothing, so a Pipeline is only ever copied.
    Pipeline(const Pipeline&) = default;
    Pipeline& operator=(const Pipeline&) = default;
    ~Pipeline() = default;

private:
    explicit Pipeline(detail::PipelineStages stages);

    std::shared_ptr<const detail::PipelineStages> stages_;
};

}  // namespace twiddle
