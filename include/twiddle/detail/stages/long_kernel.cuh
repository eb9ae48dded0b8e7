// The fused kernel for frames that are too long for a block: a list around a transform in two
// phases. To a stage's form, all the blocks of a phase are one large team that has no barrier.
#pragma once

#include "twiddle/detail/stages/list_kernel.cuh"
#include "twiddle/detail/two_phase.cuh"

namespace twiddle::detail::stages {

/// In the list of a long kernel, a stage and the phase that runs it. The transform's is 0.
template <int Number, class Stage>
struct InPhase : Stage {
    static constexpr bool takes_pairs = false;
};

/// The form of a stage in a phase that does not run it.
template <class Stage, class Team>
struct Skipped : FusedForm<Stage, Team> {
    using FusedForm<Stage, Team>::FusedForm;
};

template <int Number, class Stage, class Team>
using FormInPhase =
    std::conditional_t<Number == Team::phase, Fused<Stage, Team>, Skipped<Stage, Team>>;

template <int Number, class Stage, class Team>
struct Fused<InPhase<Number, Stage>, Team> : FormInPhase<Number, Stage, Team> {
    using Base = FormInPhase<Number, Stage, Team>;
    using Base::Base;
};

/// The source of the second phase, whose values are in the registers already.
template <class Source>
struct Bins {};

template <class Source, class Team>
struct Fused<Bins<Source>, Team> : FusedForm<Launch, Team> {
    __device__ Fused(Bins<Source> /*source*/, const Launch& launch)
        : FusedForm<Launch, Team>(launch, launch) {}

    static constexpr Demand demand{.is_finite = Fused<Source, Team>::demand.is_finite,
                                   .has_tracks = Fused<Source, Team>::demand.has_tracks};

    __device__ void load(FrameId /*frame*/, typename Team::Points& /*data*/) const {}
};

/// A thread's bins past the middle of a real transform are the conjugates of the lower bins of
/// another, its mirror. The thread does that one's work too, unless the mirror has a line itself.
template <class PhaseType>
__device__ bool stands_for_mirror() {
    const int line = PhaseType::line(PhaseType::place());
    return line != 0 && 2 * line != PhaseType::stride;
}

template <class PhaseType, bool IsMirror>
struct PhaseLayout {
    using Fft = NoFft;

    static constexpr int phase = PhaseType::number;
    static constexpr int team_threads = PhaseType::step;
    static constexpr int teams = 1;
    static constexpr int points = PhaseType::Passes::points;
    static constexpr bool shares_warp = false;
    static constexpr bool spans_blocks = true;

    __device__ static int thread() {
        const int own = PhaseType::first_element();
        return IsMirror && own != 0 ? team_threads - own : own;
    }
    __device__ static unsigned team_in_grid() { return PhaseType::group(); }
};

/// Spends a phase's spare registers on the next frame, and then on the tables.
template <class PhaseType, class Needs, int Spare, bool IsMirror = false>
struct PhaseBudget {
    using Layout = PhaseLayout<PhaseType, IsMirror>;
    static constexpr Demand demand = Needs::demand;

    static constexpr bool holds_next_frame = demand.next_frame != 0 && Spare >= demand.next_frame;
    static constexpr int after_frame = Spare - (holds_next_frame ? demand.next_frame : 0);
    static constexpr bool holds_tables = after_frame >= demand.tables;
    static constexpr int spare = after_frame - (holds_tables ? demand.tables : 0);
};

/// A list as the two phases take it.
template <class SplitType, int Size, class Transform, class Source, class... Stages>
class LongList {
    using First = typename SplitType::First;
    using Second = typename SplitType::Second;
    static constexpr int bins = Transform::after({SplitType::size, false}).length;

    template <class Budget>
    using Before = ListForms<Budget, Size, Source, Stages...>;
    template <class Budget>
    using After = ListForms<Budget, bins, Bins<Source>, Stages...>;
    using FirstNeeds = Before<PhaseBudget<First, NoRequirements, 0>>;
    using SecondNeeds = After<PhaseBudget<Second, NoRequirements, 0>>;

    template <int Count>
    __device__ __forceinline__ static void orient(Value (&data)[Count]) {
        if constexpr (Transform::is_inverse) {
#pragma unroll
            for (Value& value : data) {
                value = conjugate(value);
            }
        }
    }

public:
    using Registers =
        PhaseRegisters<SplitType, (SplitType::is_real ? 2 : 1) * SecondNeeds::demand.accumulators>;

    class Input {
        using Budget = PhaseBudget<First, FirstNeeds, Registers::first_spare>;

    public:
        static constexpr int spare_registers = Budget::spare;

        __device__ Input(const Launch& launch, const Source& source, const Stages&... stages)
            : forms_(launch, source, stages...) {}

        /// A prefetch into the L2 cache would push the ring out, and costs more than it saves.
        __device__ __forceinline__ void fetch(unsigned row) {
            if constexpr (Budget::holds_next_frame) {
                forms_.fetch(row);
            }
        }
        __device__ __forceinline__ void load(unsigned row, typename First::Points& data) {
            forms_.load(row, data);
            orient(data);
        }

    private:
        Before<Budget> forms_;
    };

    class Output {
        static constexpr int share = Registers::second_spare / (SplitType::is_real ? 2 : 1);
        using Budget = PhaseBudget<Second, SecondNeeds, share>;

    public:
        static constexpr int spare_registers = Budget::spare * (SplitType::is_real ? 2 : 1);

        __device__ Output(const Launch& launch, const Source& /*source*/, const Stages&... stages)
            : forms_(launch, {}, stages...), mirror_forms_(launch, {}, stages...) {}

        __device__ __forceinline__ void store(unsigned row, typename Second::Points& data,
                                              bool writes) {
            if constexpr (SplitType::is_real) {
                typename Second::Points mirrored;
#pragma unroll
                for (int point = 0; point < Second::elements; ++point) {
                    mirrored[point] = conjugate(data[Second::elements - 1 - point]);
                }
                mirror_forms_.load(row, mirrored);
                mirror_forms_.store(row, mirrored, writes && stands_for_mirror<Second>());
            }
            orient(data);
            forms_.load(row, data);
            forms_.store(row, data, writes);
        }
        __device__ __forceinline__ void finish() {
            if constexpr (SplitType::is_real) {
                mirror_forms_.finish();
            }
            forms_.finish();
        }

    private:
        After<Budget> forms_;
        After<PhaseBudget<Second, SecondNeeds, share, SplitType::is_real>> mirror_forms_;
    };
};

/// Runs frames of Size samples through a source, steps that take each value by itself, one
/// transform, more such steps, and sinks. The launch's rows and run are those of the ring.
template <class SplitType, int Size, class Transform, class... Stages>
__global__ void __launch_bounds__(
    SplitType::block_threads,
    LongList<SplitType, Size, Transform, Stages...>::Registers::min_blocks)
    long_kernel(const __grid_constant__ Ring ring, const __grid_constant__ Launch launch,
                const __grid_constant__ Stages... stages) {
    using List = LongList<SplitType, Size, Transform, Stages...>;
    if (SplitType::starts_first_phase(ring)) {
        typename List::Input input{launch, stages...};
        run_first_phase<SplitType>(ring, input);
    } else {
        typename List::Output output{launch, stages...};
        run_second_phase<SplitType>(ring, output);
    }
}

}  // namespace twiddle::detail::stages
