// The fused kernel: a list of stages as the template arguments of one kernel.
#pragma once

#include "twiddle/detail/stages/budget.cuh"

namespace twiddle::detail::stages {

template <class Stage>
struct Listed {
    using Type = Stage;
    static constexpr bool is_optional = false;
};

template <class Stage>
struct Listed<Optional<Stage>> {
    using Type = Stage;
    static constexpr bool is_optional = true;
};

/// Whether the first transform among the stages would like its input in pairs.
template <class Head = void, class... Tail>
TWIDDLE_INLINE constexpr bool first_takes_pairs() {
    if constexpr (requires { Head::takes_pairs; }) {
        return Head::takes_pairs;
    } else if constexpr (sizeof...(Tail) != 0) {
        return first_takes_pairs<Tail...>();
    } else {
        return false;
    }
}

template <class... Stages>
inline constexpr bool wants_pairs = first_takes_pairs<Stages...>();

/// The forms of the stages that follow a source. `Place` counts them from 0.
template <class Budget, Content Input, int Place, bool IsEarly, class... Stages>
struct Chain : NoRequirements {
    static constexpr int early_points = 0;
    static constexpr std::uint64_t optional = 0;
    static constexpr std::uint64_t paired = 0;
    static constexpr std::uint64_t wants_shared = 0;

    __device__ explicit Chain(const Launch& /*launch*/) {}

    template <class Visit>
    __device__ void for_each(const Visit& /*visit*/) {}
};

template <class Budget, Content Input, int Place, bool IsEarly, class Head, class... Tail>
struct Chain<Budget, Input, Place, IsEarly, Head, Tail...> {
    using Team = TeamAt<Budget, Input, wants_pairs<Tail...>>;
    using Form = Fused<typename Listed<Head>::Type, Team>;
    static constexpr bool transforms = Form::demand.points != 0;
    /// Whether it comes before the first transform.
    static constexpr bool is_early = IsEarly && !transforms;
    using Rest = Chain<Budget, Form::output, Place + 1, is_early, Tail...>;
    using Transformer =
        std::conditional_t<transforms, typename Form::Transformer, typename Rest::Transformer>;

    static constexpr Demand demand = Form::demand + Rest::demand;
    static constexpr int points = maximum(Team::points, Rest::points);
    static constexpr int registers = maximum(Team::registers, Rest::registers);
    /// Those that the first transform takes.
    static constexpr int early_points = transforms ? Team::points : Rest::early_points;
    // The masks of KernelTraits.
    static constexpr std::uint64_t bit = std::uint64_t{2} << Place;
    static constexpr std::uint64_t optional = Listed<Head>::is_optional * bit | Rest::optional;
    static constexpr std::uint64_t paired = Input.is_paired * bit | Rest::paired;
    static constexpr std::uint64_t wants_shared =
        (Form::demand.shared_bytes != 0) * bit | Rest::wants_shared;

    __device__ Chain(const Launch& launch, const Head& head, const Tail&... tail)
        : enabled(launch.enabled), form(head, launch), rest(launch, tail...) {}

    /// Calls `visit(form, is_early)` for each stage that is switched on.
    template <class Visit>
    __device__ __forceinline__ void for_each(const Visit& visit) {
        if (!Listed<Head>::is_optional || (enabled >> Place % 32 & 1) != 0) {
            visit(form, is_early);
        }
        rest.for_each(visit);
    }

    const unsigned& enabled;
    Form form;
    Rest rest;
};

/// A list as `walk_rows` takes it.
template <class Budget, int Size, class Source, class... Stages>
class ListForms {
    static constexpr Content first_content =
        TeamAt<Budget, Content{Size, false}, wants_pairs<Stages...>>::laid_out(
            static_content_after<Source>({Size, false}));
    using SourceForm = Fused<Source, TeamAt<Budget, first_content>>;

public:
    using Forms = Chain<Budget, first_content, 0, true, Stages...>;
    using Layout = typename Budget::Layout;
    using Points = Value[Layout::points];
    using Transformer = typename Forms::Transformer;
    static constexpr Demand demand = SourceForm::demand + Forms::demand;
    static constexpr int points = Forms::points;
    static constexpr int registers = Forms::registers;
    static constexpr bool hoist_twiddles = true;  // Each transform sees to that itself.

    __device__ ListForms(const Launch& launch, const Source& source, const Stages&... stages)
        : launch_(launch), source_(source, launch), forms_(launch, stages...) {}

    /// A team that takes only one frame gains too: it arrives while the twiddles are made.
    __device__ __forceinline__ void fetch(std::size_t row) { source_.fetch(frame_of(row)); }

    /// The stages before the first transform run here, so that their loads come before those of
    /// the next frame.
    __device__ __forceinline__ void load(std::size_t row, Points& data) {
        frame_ = {frame_of(row), step_, !demand.needs_runs || in_run() < launch_.frames.count, true,
                  demand.needs_runs && ends_run()};
        ++step_;
        source_.load(frame_, data);
        forms_.for_each([&](auto& form, bool is_early) {
            if (is_early) {
                form.apply(frame_, data);
            }
        });
        // The fetch of pairs has a branch. Were this work moved past it, the thread would hold two
        // frames' words at once.
        if constexpr (first_content.is_paired && Budget::holds_next_frame) {
#pragma unroll
            for (int point = 0; point < Forms::early_points; ++point) {
                asm volatile("" : "+f"(data[point].re));
            }
        }
    }

    __device__ __forceinline__ void transform(typename Layout::Fft& fft, Points& data) {
        forms_.for_each([&](auto& form, bool is_early) {
            if (!is_early) {
                form.transform(fft, data);
                form.apply(frame_, data);
            }
        });
    }

    __device__ __forceinline__ void store(std::size_t /*row*/, const Points& data, bool exists) {
        frame_.exists = frame_.exists && exists;
        frame_.valid = frame_.valid && frame_.exists;
        forms_.for_each([&](auto& form, bool /*is_early*/) { form.store(frame_, data); });
    }

    __device__ __forceinline__ void finish() {
        forms_.for_each([](auto& form, bool /*is_early*/) { form.finish(); });
    }

private:
    /// The next frame of this team's run, counted from the launch's first.
    [[nodiscard]] __device__ unsigned in_run() const {
        return Layout::team_in_grid() * launch_.run + step_;
    }

    [[nodiscard]] __device__ bool ends_run() const {
        const unsigned next = in_run() + 1;
        return step_ + 1 == launch_.run || next == static_cast<unsigned>(launch_.frames.count) ||
               (demand.has_tracks && launch_.tracks.frames.remainder(
                                         static_cast<unsigned>(launch_.frames.first) + next) == 0);
    }

    [[nodiscard]] __device__ FrameId frame_of(std::size_t row) const {
        if constexpr (demand.needs_runs) {
            row = min(in_run(), static_cast<unsigned>(launch_.frames.count) - 1);
        }
        row += launch_.frames.first;
        return demand.has_tracks ? launch_.tracks.in_track(row) : FrameId{row};
    }

    const Launch& launch_;
    SourceForm source_;
    Forms forms_;
    Frame frame_{};
    unsigned step_ = 0;
};

/// The forms are asked for their demands under a budget that holds nothing, and then get their own.
template <int Size, int Threads, class... Stages>
using BudgetOf =
    RegisterBudget<Threads, ListForms<RegisterBudget<Threads, NoRequirements>, Size, Stages...>>;

/// Runs frames of Size samples through a source, its steps and its sinks, with a team of Threads
/// for each frame, on a grid of any size. If a stage needs runs, the launch's rows are its run
/// times the teams of the grid.
template <int Size, int Threads, class... Stages>
__global__ void __launch_bounds__(BudgetOf<Size, Threads, Stages...>::Layout::block_threads,
                                  BudgetOf<Size, Threads, Stages...>::min_blocks)
    list_kernel(const __grid_constant__ Launch launch, const __grid_constant__ Stages... stages) {
    ListForms<BudgetOf<Size, Threads, Stages...>, Size, Stages...> forms{launch, stages...};
    walk_rows(forms, launch.rows);
}

template <int Size, int Threads, class... Stages>
constexpr KernelTraits traits_of() {
    using Budget = BudgetOf<Size, Threads, Stages...>;
    using Layout = typename Budget::Layout;
    using Forms = typename ListForms<Budget, Size, Stages...>::Forms;
    return {Threads,
            Layout::teams,
            static_cast<int>(sizeof(Value)) * Layout::teams * Layout::scratch_size,
            Budget::min_blocks,
            Budget::is_persistent,
            Budget::demand.needs_runs,
            Forms::optional,
            Forms::paired,
            Forms::wants_shared,
            Budget::demand.shared_bytes};
}

}  // namespace twiddle::detail::stages
