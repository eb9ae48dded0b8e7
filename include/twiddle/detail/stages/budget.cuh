// How a fused kernel lays out its block, and shares out each thread's registers.
#pragma once

#include "twiddle/detail/stages/fused.cuh"

namespace twiddle::detail::stages {

/// Teams that take runs, or frames of different tracks, have no loads to share.
TWIDDLE_INLINE constexpr bool joins_teams(const Demand& demand) {
    return demand.shares_loads && !demand.needs_runs && !demand.has_tracks;
}

template <int Threads, class Needs>
using ListTeams =
    Teams<Threads, Needs::demand.needs_runs || joins_teams(Needs::demand) ? large_block : 128,
          joins_teams(Needs::demand)>;

/// `Needs` has a list's `demand`, the most `points` and `registers` that a thread's share of a
/// frame takes, and the `Transformer` of its first transform.
template <int Threads, class Needs>
struct ListLayout : ListTeams<Threads, Needs> {
    using Base = ListTeams<Threads, Needs>;
    using Fft = typename Needs::Transformer;

    static constexpr bool spans_blocks = false;
    static constexpr int points = Needs::points;
    static constexpr int scratch_size = Threads % 16 == 0
                                            ? Needs::demand.scratch + Needs::demand.scratch % 2
                                            : conflict_free_pitch(Needs::demand.scratch, Threads);

    __device__ static Value* scratch() { return shared_values() + Base::team() * scratch_size; }
};

/// Spends a thread's registers, in order of gain: on the next frame, the twiddles, the tables.
/// That pays only in a list that reduces, whose blocks stay for the whole launch. There, on an
/// H100, few warps that never wait for memory beat many that do.
template <int Threads, class Needs>
struct RegisterBudget {
    using Layout = ListLayout<Threads, Needs>;
    static constexpr Demand demand = Needs::demand;
    /// In complex values. The last bin of a real transform does not count.
    static constexpr int points = maximum(demand.points, Needs::registers / 2 - 1);
    static constexpr int block_threads = parts_of(Layout::block_threads, warp_size) * warp_size;

    static constexpr int overhead = 16 + 10 * maximum(demand.passes - 1, 0);
    static constexpr int essential = overhead + 2 * points + demand.accumulators;
    /// Joint teams all wait for memory at the same time, so they gain more from holding their next
    /// frames than from a second block.
    static constexpr bool reads_ahead_jointly = joins_teams(demand) && demand.accumulators != 0 &&
                                                block_threads <= large_block &&
                                                essential + demand.next_frame <= 240;
    /// No registers can hold a table with a row for each track. More warps hide its loads, by 8%.
    static constexpr bool waits_for_rows = demand.has_rows && demand.accumulators == 0;

    static constexpr bool is_persistent = demand.accumulators != 0 || demand.computes;
    /// A block of 256 threads that is alone on a multiprocessor leaves it idle at each barrier.
    static constexpr bool needs_company =
        !reads_ahead_jointly && block_threads > 192 && demand.accumulators <= 32;
    static constexpr int persistent_threads =
        demand.needs_runs || reads_ahead_jointly || points > 32 ? 256
        : needs_company                                         ? 512
        : points > 24 && !waits_for_rows                        ? 256
        : points > 16 ? (demand.accumulators > 24 ? 256 : 384)
                      : (demand.accumulators > 24 ? 384 : 512);
    static constexpr int streaming_threads = points > 48   ? 256
                                             : points > 32 ? 384
                                             : points > 16 ? 512
                                                           : 768;
    static constexpr int min_blocks =
        maximum(1, (is_persistent ? persistent_threads : streaming_threads) / block_threads);

    static constexpr int registers =
        minimum(65536 / 128 / parts_of(block_threads * min_blocks, 128), 256);
    static constexpr int spare = is_persistent ? registers - essential : -1;

    static constexpr bool holds_next_frame = spare >= demand.next_frame;
    static constexpr int after_frame = spare - (holds_next_frame ? demand.next_frame : 0);
    static constexpr bool holds_twiddles = after_frame >= demand.twiddles;
    static constexpr bool holds_tables =
        after_frame - (holds_twiddles ? demand.twiddles : 0) >= demand.tables;
};

struct NoRequirements {
    using Transformer = NoFft;

    static constexpr Demand demand{};
    static constexpr int points = 1;
    static constexpr int registers = 0;
};

}  // namespace twiddle::detail::stages
