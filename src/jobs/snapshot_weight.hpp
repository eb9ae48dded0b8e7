#pragma once

#include "io/particles/part.hpp"

namespace twiddle::jobs {

/// Turns internal energies into temperatures where that was asked, and tells the snapshot what its
/// weight is and what unit the values have. The part holds only the species that are drawn.
void prepare_weight(io::Part& part, const io::UnitResolver& resolver,
                    const SnapshotOptions& options, Snapshot& snapshot);

}  // namespace twiddle::jobs
