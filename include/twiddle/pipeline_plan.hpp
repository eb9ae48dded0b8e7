// A Pipeline on a device: over whole arrays, or over a stream that comes in pieces.
//
// Both serve one thread at a time, and throw StateError if calls overlap. On a GPU their calls
// return before the work is done. Making one there compiles its kernel, unless that is cached.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/pipeline.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

struct PipelineOptions {
    /// Of one call: the frames, times the leading axes and the axes of the tables.
    static constexpr std::size_t max_frames = std::size_t{1} << 30;

    Format format = Format::cf32;  ///< of the input; integers are scaled so that full scale is 1
    Corrections corrections{};
    CudaStream stream = nullptr;
};

/// Where a pipeline writes: its values and, after `peak`, their indices. The result is packed at
/// the start of each view, which may be larger than it and of any shape.
struct PipelineOutput {
    template <FloatSample T>
    PipelineOutput(const View<T>& all_values) : values(all_values.region()) {}
    PipelineOutput(const View<float>& peaks, const View<std::int64_t>& peak_indices)
        : values(peaks.region()), indices(peak_indices.region()) {}

    detail::Region values;
    detail::Region indices;
};

namespace detail {
struct PipelineState;
}

/// What a PipelinePlan and a PipelineStream have in common.
class PipelineOnDevice {
public:
    PipelineOnDevice(const PipelineOnDevice&) = delete;
    PipelineOnDevice& operator=(const PipelineOnDevice&) = delete;

    /// Whether the values are floats rather than complex floats.
    [[nodiscard]] bool is_real() const;
    /// Whether it ends in `peak`, and so also writes indices.
    [[nodiscard]] bool has_indices() const;
    /// The shape and the type after each stage, which executor runs, and why if it is not fused.
    [[nodiscard]] std::string explain() const;
    /// As `Pipeline::with_table`, for the frames of later calls. It waits for those of earlier
    /// ones.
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

class PipelinePlan : public PipelineOnDevice {
public:
    /// Throws ArgumentError if a stage cannot take samples of this format.
    PipelinePlan(const Device& device, const Pipeline& pipeline,
                 const PipelineOptions& options = {});

    /// For an input whose last axis counts samples. Throws ArgumentError if there are too few for
    /// one frame, or if a `reduce` over all frames would have none.
    [[nodiscard]] Shape output_shape(const Shape& samples) const;

    /// Returns the shape of what it writes. The input's last axis holds samples, their components
    /// or their bytes; I and Q may also have a last axis of 2 to themselves. Throws ArgumentError,
    /// and writes nothing, if a view has the wrong type or device, overlaps another or is too
    /// short.
    template <SampleElement T>
    Shape run(const View<T>& samples, const PipelineOutput& output) {
        return run(samples.region(), detail::element_kind<std::remove_const_t<T>>(), output);
    }

private:
    Shape run(const detail::Region& samples, detail::ElementKind kind,
              const PipelineOutput& output);
};

/// However the samples are cut into pieces, the results of all pushes and of `finish`, joined along
/// the axis of frames or of the signal, are those of the whole array. Its calls throw StateError
/// while its stream is being captured into a CUDA graph.
class PipelineStream : public PipelineOnDevice {
public:
    /// `leading` is the shape of each piece without its last axis.
    PipelineStream(const Device& device, const Pipeline& pipeline,
                   const PipelineOptions& options = {}, const Shape& leading = {});

    /// What the next push writes, if it has so many samples along its last axis. After a `reduce`
    /// over all frames that is always [0], since only `finish` has a result.
    [[nodiscard]] Shape push_shape(std::size_t samples) const;
    /// Takes a piece of any whole number of samples, writes the results that it completes, and
    /// returns their shape. It throws as `PipelinePlan::run` does, and has then taken nothing.
    template <SampleElement T>
    Shape push(const View<T>& samples, const PipelineOutput& output) {
        return push(samples.region(), detail::element_kind<std::remove_const_t<T>>(), output);
    }

    /// What `finish` writes. Throws ArgumentError if a `reduce` over all frames has had none.
    [[nodiscard]] Shape finish_shape() const;
    /// Writes the result of a `reduce` over all frames, or the end of an `overlap_add`, and returns
    /// its shape. For other pipelines that is empty. The next push starts a new stream.
    Shape finish(const PipelineOutput& output);
    /// Forgets all samples.
    void reset();

private:
    Shape push(const detail::Region& samples, detail::ElementKind kind,
               const PipelineOutput& output);
};

}  // namespace twiddle
