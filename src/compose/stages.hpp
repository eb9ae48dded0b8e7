// A user's pipeline as it was written down, before the type of its samples is known.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/framing.hpp"
#include "twiddle/detail/stages/accumulate.hpp"
#include "twiddle/pipeline.hpp"

namespace twiddle::compose {

/// The axes and the type of what a stage gives, after the input's leading axes.
struct Layout {
    enum class Form : std::uint8_t {
        frames,   ///< frames, the axes of the tables, and values
        reduced,  ///< the same without the frames
        signal,   ///< the axes of the tables, and samples
    };

    Form form = Form::frames;
    std::vector<std::size_t> table_axes{};
    std::size_t length = 0;  ///< of a frame
    bool has_peaks = false;  ///< in place of the values
    bool is_real_from_real = true;
    bool is_real_from_complex = false;

    [[nodiscard]] bool is_real(bool from_complex) const {
        return from_complex ? is_real_from_complex : is_real_from_real;
    }
    /// The results for each frame of each row of the input.
    [[nodiscard]] std::size_t table_rows() const { return Shape{table_axes}.size(); }
};

struct Stage {
    enum class Kind : std::uint8_t {
        multiply,
        mix,
        detrend,
        pad,
        crop,
        fold,
        power,
        map,
        functor,
        fft,
        ifft,
        rfft,
        irfft,
        bands,
        // Each of these ends a pass over the frames.
        peak,
        reduce,
        overlap_add,
        join,
    };

    Kind kind;
    std::string call;  ///< as a user would write it
    Layout layout;     ///< after it
    /// The start of a crop, the hop of an overlap_add, or the frames of a group, which are zero for
    /// all.
    std::size_t number = 0;
    double frequency = 0;  ///< of a mix
    detail::stages::Reduction reduction{};
    bool is_mean = false;
    std::optional<Table> table{};
    std::optional<Expression> function{};
    std::shared_ptr<const detail::DeviceMap> functor{};
};

}  // namespace twiddle::compose

namespace twiddle::detail {

struct PipelineStages {
    pipeline::Framing framing;
    compose::Layout first_layout;
    std::vector<compose::Stage> list{};
    std::string complex_problem{};  ///< why the samples must be real, if they must

    [[nodiscard]] const compose::Layout& layout_before(std::size_t stage) const {
        return stage == 0 ? first_layout : list[stage - 1].layout;
    }
    [[nodiscard]] const compose::Layout& layout() const { return layout_before(list.size()); }

    /// A line for the frames and for each stage. `from_complex` is the type of the samples, if
    /// known.
    [[nodiscard]] std::vector<std::string> describe(std::optional<bool> from_complex) const;
};

}  // namespace twiddle::detail
