#pragma once

/// @file
/// Runs a `Pipeline` on a device, over whole arrays or over a stream that arrives in pieces.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/pipeline.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The options of a `PipelinePlan`, a `PipelineStream` or a `CrossPlan`.
struct PipelineOptions {
    /// The limit on the frames in one call, counted over all leading axes and all rows of the
    /// tables.
    static constexpr std::size_t max_frames = std::size_t{1} << 30;

    /// The format of the input. Integers are scaled so that full scale is 1.
    Format format = Format::cf32;
    Corrections corrections{};    ///< Corrections to how `format` is read.
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.
};

/// The views that a pipeline writes to. The result is packed at the start of each view, so a view
/// may have any shape and may be larger than the result.
struct PipelineOutput {
    /// Converts a single view, for a pipeline that does not end in `Pipeline::peak`.
    template <FloatSample T>
    PipelineOutput(const View<T>& all_values) : values(all_values.region()) {}
    /// Takes views for the values and the indices of a pipeline that ends in `Pipeline::peak`.
    PipelineOutput(const View<float>& peaks, const View<std::int64_t>& peak_indices)
        : values(peaks.region()), indices(peak_indices.region()) {}

    detail::Region values;   ///< For the library's own use.
    detail::Region indices;  ///< For the library's own use.
};

namespace detail {
struct PipelineState;
}

/// The members that `PipelinePlan` and `PipelineStream` share. On a GPU, making either one compiles
/// its kernel, unless that kernel is cached.
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. On a
/// GPU, calls return before the work is done.
class PipelineOnDevice {
public:
    PipelineOnDevice(const PipelineOnDevice&) = delete;
    PipelineOnDevice& operator=(const PipelineOnDevice&) = delete;

    /// Returns true if the output is `float`, and false if it is `std::complex<float>`.
    [[nodiscard]] bool is_real() const;
    /// Returns true if the pipeline ends in `Pipeline::peak`, and so also writes indices.
    [[nodiscard]] bool has_indices() const;
    /// Returns text that gives the shape and the type after each stage, the executor that runs the
    /// stages, and the reason if they are not fused.
    [[nodiscard]] std::string explain() const;
    /// Replaces a table for later calls, under the rules of `Pipeline::with_table`. It first waits
    /// for the work of earlier calls.
    void set_table(std::size_t index, const Table& table);

protected:
    explicit PipelineOnDevice(std::unique_ptr<detail::PipelineState> state);
    PipelineOnDevice(PipelineOnDevice&& other) noexcept;
    PipelineOnDevice& operator=(PipelineOnDevice&& other) noexcept;
    ~PipelineOnDevice();

    [[nodiscard]] const std::unique_ptr<detail::PipelineState>& state() const { return state_; }

private:
    std::unique_ptr<detail::PipelineState> state_;
};

/// Runs a `Pipeline` over whole arrays.
///
///     tw::PipelinePlan plan{device, tw::Pipeline{1024}.fft().power()};
///     const auto powers = device.allocate<float>(plan.output_shape(samples.shape()));
///     plan.run(samples, powers);
class PipelinePlan : public PipelineOnDevice {
public:
    /// Throws `ArgumentError` if a stage cannot take samples of this format.
    PipelinePlan(const Device& device, const Pipeline& pipeline,
                 const PipelineOptions& options = {});

    /// Returns the shape of the result, for an input whose last axis counts whole samples. Throws
    /// `ArgumentError` if there are too few samples for one frame, or if a `reduce` over all frames
    /// would get no frame.
    [[nodiscard]] Shape output_shape(const Shape& samples) const;

    /// Runs the pipeline, and returns the shape of the result. The input's last axis holds samples,
    /// their components or their bytes. I and Q may also be a separate last axis of length 2.
    /// Throws `ArgumentError`, and writes nothing, if a view has the wrong type or device, overlaps
    /// another view or is too short.
    template <SampleElement T>
    Shape run(const View<T>& samples, const PipelineOutput& output) {
        return run(samples.region(), detail::element_kind<std::remove_const_t<T>>(), output);
    }

private:
    Shape run(const detail::Region& samples, detail::ElementKind kind,
              const PipelineOutput& output);
};

/// Runs a `Pipeline` over a stream that arrives in pieces. The results of all pushes and of
/// `finish`, joined along the axis of frames or of the signal, equal the result for the whole
/// array, however the stream is divided. `push` and `finish` throw `StateError` while the CUDA
/// stream is being captured into a graph.
class PipelineStream : public PipelineOnDevice {
public:
    /// Prepares for pieces whose shape, without the last axis, is `leading`. Throws `ArgumentError`
    /// if a stage cannot take samples of this format.
    PipelineStream(const Device& device, const Pipeline& pipeline,
                   const PipelineOptions& options = {}, const Shape& leading = {});

    /// Returns the shape that the next push would write, if it had `samples` samples along its last
    /// axis. With a `reduce` over all frames the shape is always `[0]`, since only `finish` has a
    /// result.
    [[nodiscard]] Shape push_shape(std::size_t samples) const;
    /// Adds a piece with any whole number of samples, writes the results that it completes, and
    /// returns their shape. Throws `ArgumentError`, and consumes nothing, if the leading axes are
    /// wrong or for the faults in a view that `PipelinePlan::run` refuses.
    template <SampleElement T>
    Shape push(const View<T>& samples, const PipelineOutput& output) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(), output);
    }

    /// Returns the shape that `finish` would write. Throws `ArgumentError` if a `reduce` over all
    /// frames has had no frame.
    [[nodiscard]] Shape finish_shape() const;
    /// Ends the stream, writes what remains, and returns its shape. That is the result of a
    /// `reduce` over all frames, or the tail of an `overlap_add`; other pipelines write nothing.
    /// The next push starts a new stream.
    Shape finish(const PipelineOutput& output);
    /// Discards all samples, so that the next push starts a new stream.
    void reset();

private:
    Shape push(const detail::Region& samples, detail::ElementKind kind,
               const PipelineOutput& output);
};

}  // namespace twiddle
