// `analyze` is three layers. Each takes the options that are its own, and calls the one below.
#pragma once

#include "twiddle/analysis.hpp"

namespace twiddle::detail {

/// Detects bursts and tests the mask, as the frames come from the layer below.
Analysis analyze_and_watch(const Device& device, Recording& recording,
                           const AnalysisOptions& options);

/// Tunes to the span, and turns the results back into the recording's own terms.
Analysis analyze_span(const Device& device, Recording& recording, const AnalysisOptions& options);

/// The spectra of the whole band.
Analysis analyze_frames(const Device& device, Recording& recording, const AnalysisOptions& options);

}  // namespace twiddle::detail
