#pragma once

/// @file
/// Describes your own pipeline of stages, which runs as one fused kernel on a GPU, and as one pass
/// in the cache on the CPU. The classes in pipeline_plan.hpp run it.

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

/// A vector or a matrix of real or complex numbers in host memory, such as a window or a set of
/// templates. A table holds its own copy of the numbers.
class Table {
public:
    static constexpr std::size_t max_entries = std::size_t{1} << 26;

    /// Makes a one-dimensional table from a range of numbers. Throws `ArgumentError` unless there
    /// are from 1 to `max_entries`.
    template <std::ranges::sized_range Values>
    Table(const Values& values) : Table(values, Shape{std::ranges::size(values)}) {}

    /// Makes a table of this shape from numbers in row-major order. Throws `ArgumentError` unless
    /// the shape has one or two axes and as many entries as there are values, from 1 to
    /// `max_entries`.
    template <std::ranges::sized_range Values>
    Table(const Values& values, const Shape& shape)
        : shape_(checked(shape, std::ranges::size(values))),
          is_real_(std::is_arithmetic_v<std::ranges::range_value_t<Values>>),
          values_(std::make_shared<const std::vector<std::complex<double>>>(
              std::ranges::begin(values), std::ranges::end(values))) {}

    [[nodiscard]] const Shape& shape() const { return shape_; }
    /// Returns true if the table was made from real numbers.
    [[nodiscard]] bool is_real() const { return is_real_; }
    /// Returns the entries in row-major order, as complex numbers even if the table is real.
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

/// A list of stages to apply to the frames of a signal. A pipeline cuts the last axis of its input
/// into frames and keeps the leading axes, so samples of shape `[..., n]` become
/// `[..., frames, size]`. Each stage method returns a new pipeline with one more stage, which works
/// along the last axis unless it says otherwise.
///
///     const std::vector<double> window = tw::window_coefficients({}, 1024);
///     const auto welch = tw::Pipeline{1024, 512}.multiply(window).fft().power().reduce("mean");
///
/// A pipeline computes in single precision, and rounds its tables and any double input to floats.
/// It never changes, so threads may share it.
///
/// A method throws an `ArgumentError` that names both stages if the new stage cannot take the
/// output of the stage before it. A stage that needs real values may also be refused later, when a
/// plan is made for complex samples.
class Pipeline {
public:
    /// The limit on the values in a frame, at any stage.
    static constexpr std::size_t max_size = std::size_t{1} << 24;
    static constexpr std::size_t max_stages = 24;
    /// The limit on the axes that `multiply` stages add to the result.
    static constexpr std::size_t max_table_axes = 4;

    /// Starts a pipeline with frames of `size` samples, one every `hop` samples. The default hop is
    /// `size`. Samples after the last whole frame are left out.
    explicit Pipeline(std::size_t size, std::optional<std::size_t> hop = {});

    /// Multiplies each frame by a table that has one entry for each value of the frame. A matrix of
    /// K such rows gives K results for each frame, on a new axis before the last.
    [[nodiscard]] Pipeline multiply(const Table& table) const;
    /// Shifts the signal up by `frequency`, in cycles per sample. Value k of frame f is multiplied
    /// by `exp(2 pi i frequency (f * hop + k))`. The phase does not drift, however long a stream
    /// runs. This stage cannot follow `reduce`.
    [[nodiscard]] Pipeline mix(double frequency) const;
    /// Subtracts each frame's mean.
    [[nodiscard]] Pipeline detrend() const;
    /// Appends zeros, to make each frame `size` values long.
    [[nodiscard]] Pipeline pad(std::size_t size) const;
    /// Keeps the values from `start` up to, but not including, `stop`.
    [[nodiscard]] Pipeline crop(std::size_t start, std::size_t stop) const;
    /// Cuts each frame into blocks of `size` values, and adds the blocks together. `size` must
    /// divide the length of the frame.
    [[nodiscard]] Pipeline fold(std::size_t size) const;
    /// Replaces each value with its squared magnitude.
    [[nodiscard]] Pipeline power() const;
    /// Applies an `Expression` to each value.
    [[nodiscard]] Pipeline map(const Expression& function) const;
    /// Applies your own device functor to each value; see `device_map` in pipeline.cuh.
    [[nodiscard]] Pipeline map(const detail::DeviceMap& functor) const;

    /// Takes the unscaled forward FFT of each frame, as NumPy does.
    [[nodiscard]] Pipeline fft() const;
    /// Takes the inverse FFT of each frame, divided by its length, as NumPy does.
    [[nodiscard]] Pipeline ifft() const;
    /// Transforms n real values to `n / 2 + 1` bins, unscaled.
    [[nodiscard]] Pipeline rfft() const;
    /// Transforms m bins to `size` real values, divided by `size`. The size is `2m - 2` by default,
    /// and may also be `2m - 1`.
    [[nodiscard]] Pipeline irfft(std::optional<std::size_t> size = {}) const;

    /// Multiplies each frame by a matrix of bands x values, such as a mel filter bank. Each row
    /// gives one output, the weighted sum of the frame's values. Zeros at the ends of a row cost no
    /// time. A NaN or an infinity whose weight is zero may or may not make the sum a NaN.
    [[nodiscard]] Pipeline bands(const Table& matrix) const;
    /// Replaces the last axis with the largest value of each frame and the index of that value. The
    /// values must be real. The first of equal values wins, and a NaN counts as larger than any
    /// number. No stage can follow this one.
    [[nodiscard]] Pipeline peak() const;

    /// Combines frames by "max", "mean", "min" or "sum". Without `every`, all frames are combined
    /// and the axis of frames is removed. With it, each group of `every` frames becomes one frame,
    /// and an incomplete last group is left out. "max" and "min" need real values. NaNs propagate.
    [[nodiscard]] Pipeline reduce(std::string_view how,
                                  std::optional<std::size_t> every = {}) const;
    /// Adds the frames into one signal, each starting `hop` values after the one before. The signal
    /// is the result's last axis, after any axes that `multiply` added. Only `power` and `map` can
    /// follow this stage.
    [[nodiscard]] Pipeline overlap_add(std::size_t hop) const;
    /// Puts the frames end to end, like `overlap_add` with a hop of one whole frame.
    [[nodiscard]] Pipeline join() const;

    /// Returns this pipeline with one table replaced, which needs no new kernel. `index` counts the
    /// tables of `multiply` and `bands` from 0. Throws `ArgumentError` unless that table exists,
    /// and the new table has the same shape and type (real or complex).
    [[nodiscard]] Pipeline with_table(std::size_t index, const Table& table) const;

    /// Returns a line of text for each stage, with the shape after that stage.
    /// `PipelineOnDevice::explain` also says how the stages run.
    [[nodiscard]] std::string explain() const;

    /// Returns true if the pipeline can run on complex samples.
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
