#pragma once

/// @file
/// A bank of matched filters, which searches a stream for known waveforms (templates) in delay and
/// in frequency.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "twiddle/device.hpp"
#include "twiddle/format.hpp"
#include "twiddle/pipeline.hpp"
#include "twiddle/view.hpp"

namespace twiddle {

/// The frequency shifts to try, in hertz: `low`, and then every `step` up to `high`.
struct DopplerRange {
    double low = 0;
    double step = 1;
    double high = 0;

    /// Returns the number of shifts. Throws `ArgumentError` unless there are from 1 to 65536.
    [[nodiscard]] std::size_t count() const;
    /// Returns shift number `index`, in hertz.
    [[nodiscard]] double at(std::size_t index) const {
        return low + static_cast<double>(index) * step;
    }
};

/// The options of a `Correlator`.
struct CorrelatorOptions {
    /// The limit on the length of a template.
    static constexpr std::size_t max_length = std::size_t{1} << 22;
    /// The limit on the total length of all the templates.
    static constexpr std::size_t max_template_samples = std::size_t{1} << 24;
    /// The limit on shifts x template length.
    static constexpr std::size_t max_shifted_samples = std::size_t{1} << 25;
    /// The limit on templates x shifts.
    static constexpr std::size_t max_filters = std::size_t{1} << 16;
    /// The limit on templates x shifts x template length, with `integrate`.
    static constexpr std::size_t max_integrated = std::size_t{1} << 26;

    Format format = Format::cf32;  ///< The format of the input.
    Corrections corrections{};     ///< Corrections to how `format` is read.
    double sample_rate = 1;        ///< In hertz.
    /// The frequency shifts to try, which must be within half the sample rate of zero. A positive
    /// shift means that the signal's frequency is above the template's.
    DopplerRange doppler{};
    /// Adds up the powers at delays that are whole template lengths apart, to find a template that
    /// repeats. Only periods for which every delay lies within the stream are added.
    bool integrate = false;
    /// If set, every separate peak whose `Match::snr` reaches this many decibels is a match. Two
    /// peaks of one template are separate if they are at least the template's length apart. With no
    /// threshold, each template has one match, its best.
    std::optional<double> threshold{};
    bool keep_map = false;        ///< Whether to fill `Correlation::map`.
    CudaStream stream = nullptr;  ///< The CUDA stream for the work; see `CudaStream`.

    /// Throws `ArgumentError` if a stream of `samples` samples is too short for a template of
    /// `length` samples. The stream needs `length` samples or, with `integrate`, `2 * length - 1`.
    void check_length(std::size_t length, std::uint64_t samples) const;
};

/// A place in the stream where a template was found.
struct Match {
    std::size_t template_index = 0;  ///< The template's row in the table, from 0.
    std::uint64_t sample = 0;        ///< The sample at which the template starts.
    double doppler = 0;              ///< The frequency shift, in hertz.
    /// The power of the match over the template's mean power at all delays and shifts, in decibels.
    double snr = 0;
};

/// The correlation power against delay and frequency shift, for each template. Each column covers a
/// range of delays, and holds their highest power as a multiple of the template's mean power.
struct DelayDopplerMap {
    static constexpr std::size_t max_columns = 1024;

    std::size_t templates = 0;
    std::size_t shifts = 0;
    std::size_t columns = 0;
    std::uint64_t column_samples = 1;  ///< The number of delays in a column.
    std::vector<float> powers;         ///< Row-major, templates x shifts x columns.
};

/// The result of a `Correlator`.
struct Correlation {
    /// The limit on the peaks that a threshold can find. It is divided evenly among the templates.
    static constexpr std::size_t max_peaks = std::size_t{1} << 20;

    std::vector<Match> matches;  ///< Sorted by template, and then by sample.
    DelayDopplerMap map;         ///< Empty unless `CorrelatorOptions::keep_map` is set.
    std::uint64_t samples = 0;   ///< The length of the stream.
    std::uint64_t delays = 0;    ///< The number of delays tried, starting at 0.
    std::uint64_t periods = 1;   ///< The number of template lengths that were integrated.
    /// Says if NaNs or infinities were read as zeros, or if too many peaks reached the threshold.
    std::vector<std::string> warnings;
};

/// Searches a stream for templates, in delay and in frequency shift. For samples x and a template
/// t, the power at delay d and shift f is
/// `|sum over k of x[d + k] conj(t[k]) exp(-2 pi i f k / rate)|^2`. Every delay at which the
/// template lies within the stream is tried. The work is in single precision, but the templates and
/// the samples are scaled first, so they may have any magnitude.
///
///     tw::Correlator correlator{device, chirp, {.sample_rate = 1e6}};
///     correlator.push(samples);
///     const tw::Match best = correlator.finish().matches.at(0);
///
/// Its memory does not grow with the stream. Only one thread may use an instance at a time, and
/// overlapping calls throw `StateError`. Calls that queue work also throw `StateError` while the
/// CUDA stream is being captured into a graph.
class Correlator {
public:
    /// Prepares the search. `templates` is one template, or a matrix with a template in each row.
    /// Throws `ArgumentError` for an invalid option, a size over a limit, or a template that is all
    /// zeros or is not finite.
    Correlator(const Device& device, const Table& templates, const CorrelatorOptions& options = {});
    Correlator(const Correlator&) = delete;
    Correlator& operator=(const Correlator&) = delete;
    Correlator(Correlator&& other) noexcept;
    Correlator& operator=(Correlator&& other) noexcept;
    ~Correlator();

    /// Adds any number of whole samples. The call may wait for the device. Throws `ArgumentError`,
    /// and consumes nothing, if the view has the wrong type or device.
    template <SampleElement T>
    void push(const View<T>& samples) {
        push(samples.region(), detail::element_kind<std::remove_const_t<T>>());
    }
    /// Ends the stream, returns the matches and resets the correlator. Throws `ArgumentError` if
    /// the stream is too short; see `CorrelatorOptions::check_length`.
    Correlation finish();
    /// Discards all samples, so that the next push starts a new stream.
    void reset();

private:
    void push(const detail::Region& samples, detail::ElementKind kind);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
