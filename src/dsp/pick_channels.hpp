// The channelizer's sink, for when a plain Store will not do.
#pragma once

#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::detail::stages {

/// Writes some bins of each frame as a row.
struct PickChannels {
    static constexpr bool takes_real_values = false;

    const int* places = nullptr;  ///< of each bin in the row, or -1
    std::size_t picked = 0;
    /// Frames that start every half of their size find each odd channel's carrier reversed in turn.
    bool is_oversampled = false;
    std::uint64_t first_frame = 0;
    Value* rows = nullptr;

    TWIDDLE_INLINE void store(FrameId frame, int index, Value value) const {
        if (const int place = places[index]; place >= 0) {
            const bool reverses =
                is_oversampled && (frame.index & static_cast<unsigned>(index) & 1) != 0;
            rows[(frame.index - first_frame) * picked + static_cast<unsigned>(place)] =
                value * (reverses ? -1.0F : 1.0F);
        }
    }
};

}  // namespace twiddle::detail::stages
