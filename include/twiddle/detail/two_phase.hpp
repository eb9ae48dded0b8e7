// What the host and a kernel must agree on for a transform in two phases; see two_phase.cuh.
#pragma once

#include "twiddle/detail/complex.hpp"

namespace twiddle::detail {

/// The memory between the phases, and a launch's division of work.
///
/// The blocks form groups, each with a block for every tile of the phases that the launch runs.
/// Group g takes `run` rows from g * run on, and passes them through its own `slots` in turn.
struct Ring {
    /// The words from one counter to the next, which gives each a line of the L2 cache.
    static constexpr unsigned counter_pitch = 32;
    /// The words with which blocks choose their places, before the first slot's counters.
    static constexpr unsigned place_counters = 512;

    Complex<float>* values;
    /// For each slot, the tiles that have been written and those that have been read. They start
    /// as zeros. They are null if the launch runs one phase, and then no block waits.
    unsigned* counters;
    unsigned slots;
    unsigned first_blocks;  ///< those of the first phase, which come first in the grid
    unsigned run;
    unsigned rows;
};

struct TwoPhaseTraits {
    int block_threads = 0;
    int shared_bytes = 0;
    int slot_values = 0;
    int first_tiles = 0;
    int second_tiles = 0;
};

}  // namespace twiddle::detail
