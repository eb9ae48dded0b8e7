// Bluestein's algorithm as stages, so that a transform of any size can be fused.
#include <algorithm>
#include <bit>

#include "fft/chirp.hpp"
#include "fft/pass_plan.hpp"
#include "pipeline/list.hpp"

namespace twiddle::pipeline {

List List::with_chirps() const {
    List list{*this, steps_.empty() ? content_ : steps_.front().input};
    for (const Step& step : steps_) {
        const bool is_inverse = std::holds_alternative<stages::Ifft>(step.stage);
        const bool is_forward = std::holds_alternative<stages::Fft>(step.stage) ||
                                std::holds_alternative<stages::Rfft>(step.stage);
        const auto size = static_cast<std::size_t>(step.input.length);
        if (!(is_inverse || is_forward) || height_ != 1 || 2 * size > detail::largest_block_fft ||
            detail::has_small_factors(step.input.length)) {
            list.then(step.stage);
            continue;
        }
        // Passes of mixed radices are slower, so they must save more than a quarter of the length.
        const std::size_t power = std::bit_ceil(2 * size);
        const std::size_t padded = 2 * size <= power / 8 * 5 ? power / 8 * 5 : power;
        detail::ChirpTables<double> tables{size, padded};
        const auto multiply = [&](std::vector<std::complex<double>> table) {
            table.resize(list.length());
            for (std::complex<double>& entry : table) {
                entry = is_inverse ? std::conj(entry) : entry;
            }
            const auto* const entries = list.keep_table<Value, std::complex<double>>(table, 1);
            list.then(stages::Multiply<Value>{entries, list.content_.length});
        };
        multiply(tables.chirp);
        list.then(stages::Pad{step.input.length, static_cast<int>(padded)}).then(stages::Fft{});
        multiply(tables.response);
        list.then(stages::Ifft{}).then(stages::Crop{0, step.output.length});
        multiply(tables.chirp);
    }
    list.sinks_ = sinks_;
    return list;
}

}  // namespace twiddle::pipeline
