#pragma once

/// @file
/// Runs two inputs in step through one pipeline, to compute a cross spectrum.

#include <complex>
#include <memory>

#include "twiddle/pipeline_plan.hpp"

namespace twiddle {

/// Runs the same frames of two inputs through a pipeline, and averages their product. The result is
/// the mean of `conj(first) * second` over the frames. With a window and an FFT as the stages, that
/// is a cross spectrum. On a GPU, one kernel handles both inputs and the mean.
///
///     tw::CrossPlan plan{device, tw::Pipeline{1024, 512}.multiply(window).fft()};
///     const auto cross = device.allocate<std::complex<float>>({plan.length()});
///     plan.run(first, second, cross);
///
/// Only one thread may use an instance at a time, and overlapping calls throw `StateError`. On a
/// GPU, `run` returns before the work is done.
class CrossPlan {
public:
    /// Throws `ArgumentError` unless the pipeline turns each frame of samples into one complex
    /// frame. That rules out a table of several rows, and any stage that works across frames. `mix`
    /// and device functors are not allowed either.
    CrossPlan(const Device& device, const Pipeline& pipeline, const PipelineOptions& options = {});
    CrossPlan(const CrossPlan&) = delete;
    CrossPlan& operator=(const CrossPlan&) = delete;
    CrossPlan(CrossPlan&& other) noexcept;
    CrossPlan& operator=(CrossPlan&& other) noexcept;
    ~CrossPlan();

    /// Returns the number of values that the pipeline gives for one frame.
    [[nodiscard]] std::size_t length() const;

    /// Writes the mean product, of shape `[..., length()]`, to the start of `mean`. Both inputs
    /// have the shape `[..., n]`, with whole samples along the last axis. Throws `ArgumentError`,
    /// and writes nothing, if the inputs differ in shape or hold no frame, or if a view has the
    /// wrong type or device, overlaps the output or is too short.
    template <SampleElement T>
    void run(const View<T>& first, const View<T>& second, const View<std::complex<float>>& mean) {
        run(first.region(), second.region(), detail::element_kind<std::remove_const_t<T>>(),
            mean.region());
    }

private:
    void run(const detail::Region& first, const detail::Region& second, detail::ElementKind kind,
             const detail::Region& mean);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
