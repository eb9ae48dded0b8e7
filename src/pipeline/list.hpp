// A list of stages, built at run time: a source, steps, and sinks side by side.
//
// The steps are a closed set, so that an executor can merge neighbours. Sources and sinks are an
// open one. A product that brings its own gives each a `make_reader` or a `make_writer` for the CPU
// (cpu/forms.hpp), and enters it in its catalogue for a GPU (gpu/catalog.cuh).
#pragma once

#include <complex>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <typeindex>
#include <variant>
#include <vector>

#include "core/backend.hpp"
#include "pipeline/cpu/forms.hpp"
#include "pipeline/form_names.hpp"
#include "pipeline/framing.hpp"
#include "twiddle/detail/device_map.hpp"
#include "twiddle/detail/stages/bands.hpp"
#include "twiddle/detail/stages/detrend.hpp"
#include "twiddle/detail/stages/maps.hpp"
#include "twiddle/detail/stages/mix.hpp"
#include "twiddle/detail/stages/skip_non_finite.hpp"
#include "twiddle/detail/stages/transforms.hpp"
#include "twiddle/format.hpp"

namespace twiddle::pipeline {

using stages::Content;
using stages::Value;

/// A user's functor, which only the staged executor can run.
struct DeviceStep {
    std::shared_ptr<const detail::DeviceMap> map;

    [[nodiscard]] Content after(Content before) const {
        return {before.length, map->has_real_output};
    }
};

struct Step {
    /// Tables are in host memory, and belong to the list. The weights of Bands are a plain matrix.
    std::variant<stages::Multiply<float>, stages::Multiply<Value>, stages::Mix, stages::Detrend,
                 stages::Power, stages::HalveEnds, stages::SkipNonFinite, stages::Formula,
                 DeviceStep, stages::Pad, stages::Crop, stages::Fold, stages::Bands<float>,
                 stages::Bands<Value>, stages::Fft, stages::Ifft, stages::Rfft, stages::Irfft,
                 stages::OddIrfft>
        stage;
    Content input;
    Content output;
};

/// A source or a sink, without its type. `CpuForm` is a Reader or a Writer.
template <class CpuForm>
struct End {
    std::type_index type;
    std::shared_ptr<void> stage;
    std::function<Forms()> forms;
    std::function<std::unique_ptr<CpuForm>()> make_cpu_form;
};

/// How the frames of a list are read from a stream of stored samples.
struct SampleStream {
    Format format;
    Corrections corrections{};
    std::size_t channels = 1;  ///< interleaved; a piece's data points at the channel to read
    bool is_padded = false;    ///< whether a frame may reach outside its piece
};

/// Throws ArgumentError for corrections that the format cannot take.
stages::Samples make_samples(std::size_t hop, const SampleStream& stream);

/// The angle nearest to so many turns.
stages::Phase phase_of(long double turns);
/// exp(i phase).
std::complex<double> phasor_of(stages::Phase phase);

class List {
public:
    /// A list whose source is `stages::Samples`, which gives numbers of full scale 1.
    List(Framing framing, const SampleStream& stream);

    /// A list whose source gives complex frames of `size` values. With a `height` over 1, that many
    /// consecutive frames are the rows of one 2-D transform, and Fft and Ifft are the only steps.
    template <class Source>
    List(const Source& source, std::size_t size, std::size_t height = 1)
        : size_(size),
          height_(height),
          content_{static_cast<int>(size), false},
          source_(erase_source(source, size)) {}

    // Each of these throws ArgumentError if the stage cannot take what the frame holds by then.

    /// The table has an entry for each value of the frame, and is rounded to single precision. With
    /// several `rows`, the tracks take them in turn, `repeats` tracks to a row.
    List& multiply(std::span<const double> table, std::size_t rows = 1, std::size_t repeats = 1);
    List& multiply(std::span<const std::complex<double>> table, std::size_t rows = 1,
                   std::size_t repeats = 1);
    /// The matrix has a row for each band, and a column for each value of the frame.
    List& bands(std::span<const double> matrix);
    List& bands(std::span<const std::complex<double>> matrix);
    /// Irfft or OddIrfft, whichever gives so many samples.
    List& inverse_real_fft(std::size_t size) {
        return size % 2 == 0 ? then(stages::Irfft{}) : then(stages::OddIrfft{});
    }
    /// Adds up the frame's blocks of `size` values. Straight after a list's first table, if that is
    /// one real row, both steps may become part of the source, as a `stages::Polyphase`.
    List& fold(std::size_t size);
    /// The formula's code is copied.
    List& map(stages::Formula formula);
    List& then(decltype(Step::stage) stage);

    template <class Sink>
    List& into(const Sink& sink) {
        const auto stage = std::make_shared<Sink>(sink);
        check_sink(Sink::takes_real_values);
        sinks_.push_back({typeid(Sink), stage, [stage] { return forms_of(*stage); },
                          [stage, count = length()] { return make_writer(*stage, count); }});
        return *this;
    }

    /// Has each run take the same frames of several tracks, `per_row` for each row of the samples.
    List& use_tracks(std::size_t per_row);
    /// Makes the source a `stages::PairedSamples`, whose frames come in pairs.
    List& use_two_inputs();
    /// Has one thread or team take each so many frames together. Runs are then multiples of it.
    List& set_granule(std::size_t frames);

    /// The source, or the first sink, of this type. Its pointers and pieces may change between
    /// runs.
    template <class Stage>
    [[nodiscard]] Stage& get() const {
        if constexpr (std::is_same_v<Stage, stages::Samples>) {
            if (has_samples()) {
                return *samples_;
            }
        }
        return *static_cast<Stage*>(find(typeid(Stage)));
    }
    /// Whether the source is `stages::Samples`, or derives from it.
    [[nodiscard]] bool has_samples() const { return samples_ != nullptr; }

    /// Of the source's frames.
    [[nodiscard]] std::size_t size() const { return size_; }
    /// The most values that a frame has at any stage.
    [[nodiscard]] std::size_t longest() const;
    [[nodiscard]] bool has_tracks() const { return has_tracks_; }
    [[nodiscard]] std::size_t granule() const { return granule_ * height_; }
    [[nodiscard]] std::size_t height() const { return height_; }
    /// What the last step gives, and how many values.
    [[nodiscard]] Content content() const { return content_; }
    [[nodiscard]] std::size_t length() const { return static_cast<std::size_t>(content_.length); }

    [[nodiscard]] const End<Reader>& source() const { return source_; }
    [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
    [[nodiscard]] const std::vector<End<Writer>>& sinks() const { return sinks_; }

    /// Those of each stage, in order.
    [[nodiscard]] std::vector<Forms> forms() const;

    /// The same list with Bluestein's algorithm in place of each transform that a block could not
    /// take otherwise. It shares this one's source, sinks and tables.
    [[nodiscard]] List with_chirps() const;

private:
    /// The start of a list with another's source.
    List(const List& other, Content content)
        : size_(other.size_),
          height_(other.height_),
          granule_(other.granule_),
          has_tracks_(other.has_tracks_),
          content_(content),
          samples_(other.samples_),
          source_(other.source_) {}

    template <class Source>
    End<Reader> erase_source(const Source& source, std::size_t size) {
        const auto stage = std::make_shared<Source>(source);
        if constexpr (std::is_base_of_v<stages::Samples, Source>) {
            samples_ = stage.get();
        }
        return {typeid(Source), stage, [stage] { return forms_of(*stage); },
                [stage, size] { return make_reader(*stage, size); }};
    }

    template <class Entry, class Exact>
    const Entry* keep_table(std::span<const Exact> table, double scale);
    template <class Entry, class Exact>
    List& multiply_by(std::span<const Exact> table, std::size_t rows, std::size_t repeats);
    template <class Entry, class Exact>
    List& bands_of(std::span<const Exact> matrix);
    /// The source's scale, if the next step can apply it in the source's place, and else 1.
    double take_scale();
    void check_sink(bool takes_real_values) const;
    [[nodiscard]] void* find(std::type_index type) const;

    std::size_t size_;
    std::size_t height_;
    std::size_t granule_ = 1;
    bool has_tracks_ = false;
    Content content_;
    stages::Samples* samples_ = nullptr;  // in the source
    End<Reader> source_;
    std::vector<Step> steps_;
    std::vector<End<Writer>> sinks_;
    std::vector<detail::Memory> tables_;
};

}  // namespace twiddle::pipeline
