// An FIR filter by overlap-save, as a list of stages. It may also decimate, and then mix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "dsp/fir.hpp"
#include "dsp/rate_step.hpp"

namespace twiddle::detail {

/// Output m is the sum over k of taps[k] times sample `first` + m * decimation - k.
struct OverlapSave {
    Taps taps;
    bool has_real_taps = false;
    std::size_t decimation = 1;
    std::uint64_t first = 0;
    std::optional<stages::Phase> turn{};  ///< if there is one, output m is turned by m times it
    std::size_t fft_size = 0;             ///< zero chooses the fastest

    /// Whether a frame's bins can be folded to decimate by so much, in transforms that are fast.
    static bool folds(std::size_t decimation);

    [[nodiscard]] bool has_real_output(const Format& input) const {
        return has_real_taps && !input.is_complex && !turn;
    }
    [[nodiscard]] std::unique_ptr<RateStep> make_step(const pipeline::Target& target,
                                                      const Format& format,
                                                      const Corrections& corrections = {}) const;
};

/// The fastest frames for so many taps.
pipeline::Framing overlap_save_framing(std::size_t taps, std::size_t decimation = 1);

}  // namespace twiddle::detail
