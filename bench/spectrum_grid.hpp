// The grid of what users type, over which both devices' spectra are searched for cliffs.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/text.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {

/// Each has a Hann window, 50% overlap and three traces.
struct GridCell {
    static constexpr double corrected_scale = 2048;

    Format format;
    std::size_t size;
    std::size_t channels = 1;
    bool is_corrected = false;  ///< by a full scale and, if it is complex, a swap of I and Q

    [[nodiscard]] std::size_t hop() const { return SpectrumOptions{.fft_size = size}.hop(); }
    [[nodiscard]] std::size_t bins() const { return format.is_complex ? size : size / 2 + 1; }
    [[nodiscard]] bool swaps() const { return is_corrected && format.is_complex; }
    [[nodiscard]] Corrections corrections() const {
        return is_corrected ? Corrections{.full_scale = corrected_scale, .swap_iq = swaps()}
                            : Corrections{};
    }
    /// What a peer must multiply `hann_for_int16` by.
    [[nodiscard]] double window_gain() const {
        const double usual = format.is_float() ? 1 : std::exp2(8 * format.component_bytes() - 1);
        return 32768 / (is_corrected ? corrected_scale : usual);
    }
    [[nodiscard]] std::string name() const {
        return detail::concat(to_string(format), '/', size, 'x', channels,
                              is_corrected ? "/corrected" : "");
    }
};

inline std::vector<GridCell> spectrum_grid() {
    constexpr Format big_endian{Component::i16, true, true};
    std::vector<GridCell> cells;
    for (const std::size_t size : {16U, 32U, 64U, 256U, 400U, 1000U, 1009U, 1024U, 4096U, 16384U,
                                   44100U, 65536U, 1U << 20, 1U << 22}) {
        for (const Format format :
             {Format::ci16, Format::cu8, Format::cf32, Format::rf32, big_endian}) {
            for (const std::size_t channels : {1U, 4U, 64U}) {
                for (const bool is_corrected : {false, true}) {
                    cells.push_back({format, size, channels, is_corrected});
                }
            }
        }
    }
    return cells;
}

}  // namespace twiddle::bench
