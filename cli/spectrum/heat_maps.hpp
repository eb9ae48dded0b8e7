// The waterfall and the persistence in false colour, each with its colour bar on the right.
#pragma once

#include "plot/axes.hpp"
#include "spectrum/report.hpp"

namespace twiddle::cli {

/// One frame of a picture. It has several spectra only when a recording has many tunings.
struct Panel {
    const InputReport* input;
    std::vector<const RecordingSpectrum*> spectra;
};

void draw_waterfall(plot::Canvas& canvas, const plot::Box& box, const plot::Axis& frequency,
                    const SpectrumReport& report, const Panel& panel);
void draw_persistence(plot::Canvas& canvas, const plot::Box& box, const plot::Axis& frequency,
                      const SpectrumReport& report, const Panel& panel);

}  // namespace twiddle::cli
