// The source that takes two inputs in step, and the sink that adds up their products.
#pragma once

#include "twiddle/detail/stages/accumulate.hpp"
#include "twiddle/detail/stages/samples.hpp"

namespace twiddle::detail::stages {

/// Frame 2f is frame f of the samples, and frame 2f + 1 is the same frame of a second input. So the
/// steps of a list take both inputs, and need not know that there are two.
struct PairedSamples : Samples {
    const std::byte* second = nullptr;  ///< laid out as the piece's data is

    [[nodiscard]] TWIDDLE_INLINE Samples input_of(FrameId frame) const {
        Samples input = static_cast<const Samples&>(*this);
        input.piece.data = frame.index % 2 == 0 ? piece.data : second;
        return input;
    }
    TWIDDLE_INLINE static FrameId in_its_input(FrameId frame) {
        return {frame.index / 2, frame.track};
    }

    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): executors know the type
    [[nodiscard]] TWIDDLE_INLINE Value load(FrameId frame, int index) const {
        return input_of(frame).load(in_its_input(frame), index);
    }
};

/// In the list of a fused kernel, an PairedSamples whose samples have this form.
template <class Form>
struct PairedSamplesOf : PairedSamples {
    TWIDDLE_INLINE static constexpr Content after(Content before) {
        return content_after(Form{}, before);
    }
};

/// Adds up the product of each pair of frames, in `totals`. The list's granule must be 2.
struct CrossSum : Accumulate<Value> {
    TWIDDLE_INLINE static Value product(Value first, Value second) {
        return conjugate(first) * second;
    }
};

#ifdef __CUDACC__

/// The form of its samples is made anew for each call, and so never holds a frame.
template <class Form, class Team>
struct Fused<PairedSamplesOf<Form>, Team> : FusedForm<PairedSamples, Team> {
    using FusedForm<PairedSamples, Team>::FusedForm;

    static constexpr Demand demand{.next_frame = Demand::more_than_there_are};

    __device__ __forceinline__ void fetch(FrameId frame) const {
        Fused<Form, Team>{this->stage.input_of(frame), {}}.fetch(
            PairedSamples::in_its_input(frame));
    }

    __device__ __forceinline__ void load(FrameId frame, typename Team::Points& data) const {
        Fused<Form, Team>{this->stage.input_of(frame), {}}.load(PairedSamples::in_its_input(frame),
                                                                data);
    }
};

/// A team's run holds whole pairs, and the first frame of each waits in registers.
template <class Team>
struct Fused<CrossSum, Team> : Fused<AccumulateBy<Value, Reduction::sum, false>, Team> {
    using Sum = Fused<AccumulateBy<Value, Reduction::sum, false>, Team>;
    using Sum::Sum;

    static constexpr Demand demand = Sum::demand + Demand{.accumulators = Team::registers};

    __device__ __forceinline__ void store(const Frame& frame, const typename Team::Points& data) {
        const bool is_first = frame.step % 2 == 0;
#pragma unroll
        for (int point = 0; point < Team::points; ++point) {
            held_[point] = is_first ? data[point] : CrossSum::product(held_[point], data[point]);
        }
        if (!is_first) {
            Sum::store(frame, held_);
        }
    }

private:
    typename Team::Points held_{};
};

#endif

}  // namespace twiddle::detail::stages
