// Two inputs in step through one pipeline, as a cross spectrum takes them.
#pragma once

#include <complex>
#include <memory>

#include "twiddle/pipeline_plan.hpp"

namespace twiddle {

/// Takes the same frames of two inputs through a pipeline, and gives the mean over the frames of
/// the first result's conjugate times the second result. With a window and a transform as the
/// stages, that is a cross spectrum. On a GPU both inputs and the mean are one kernel.
///
/// It serves one thread at a time, and throws StateError if calls overlap. On a GPU `run` returns
/// before the work is done.
class CrossPlan {
public:
    /// Throws ArgumentError unless the stages turn each frame of such samples into one complex
    /// frame. So they cannot have a table of several rows or a stage across frames. Nor can they
    /// have a `mix` or a device functor.
    CrossPlan(const Device& device, const Pipeline& pipeline, const PipelineOptions& options = {});
    CrossPlan(const CrossPlan&) = delete;
    CrossPlan& operator=(const CrossPlan&) = delete;
    CrossPlan(CrossPlan&& other) noexcept;
    CrossPlan& operator=(CrossPlan&& other) noexcept;
    ~CrossPlan();

    /// The values that the stages give for a frame.
    [[nodiscard]] std::size_t length() const;

    /// Both inputs have the shape [..., n], with whole samples along the last axis. It writes
    /// [..., length()] values to the start of `mean`. Throws ArgumentError, and writes nothing, if
    /// the shapes differ or hold no frame, or if a view has the wrong type or device, overlaps the
    /// output or is too short.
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
