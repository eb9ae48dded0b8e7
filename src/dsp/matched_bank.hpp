// The correlator's lists of stages.
#pragma once

#include <cstddef>
#include <memory>

#include "core/scratch.hpp"
#include "dsp/fir.hpp"
#include "pipeline/runner.hpp"
#include "twiddle/correlator.hpp"

namespace twiddle::detail {

/// Takes each frame at each Doppler shift through each template's filter. With one template that is
/// one list. With several, a first list stores the frames' spectra, so that a second can use each
/// of them for all the templates.
///
/// The sink is `stages::Cells` or, to integrate, a `stages::Accumulate` with a row for each shift
/// and template.
class MatchedBank {
public:
    /// The options and the templates have been checked. The queue must be idle when it is dropped.
    MatchedBank(const pipeline::Target& target, const Table& templates,
                const CorrelatorOptions& options);

    [[nodiscard]] const pipeline::Framing& framing() const { return framing_; }
    /// The most frames that `run` takes.
    [[nodiscard]] std::size_t batch() const { return batch_; }
    template <class Sink>
    [[nodiscard]] Sink& sink() const {
        return search_->get<Sink>();
    }

    /// Has later runs multiply the samples by this. The sink must have been flushed, and must then
    /// be pointed at its results again.
    void set_gain(double gain);
    /// The first frame's delays start at the `first_delay` of a sink of Cells.
    void run(const pipeline::StoredPiece& piece, pipeline::Frames frames);
    void flush() { search_->flush(); }

private:
    /// The start of a list, up to the spectrum of each frame at each shift.
    [[nodiscard]] pipeline::List transform(double gain) const;
    [[nodiscard]] pipeline::List search(pipeline::List list) const;

    pipeline::Target target_;
    CorrelatorOptions options_;
    std::size_t templates_;
    std::size_t length_;
    std::size_t shifts_;
    pipeline::Framing framing_;
    std::size_t fft_size_;
    std::size_t batch_;
    Taps responses_;  // until the last list that needs them is made
    Scratch spectra_;
    std::unique_ptr<pipeline::Runner> transform_;  // if there are several templates
    std::unique_ptr<pipeline::Runner> search_;
};

}  // namespace twiddle::detail
