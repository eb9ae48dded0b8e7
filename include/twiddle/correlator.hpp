// A bank of matched filters, which searches a stream for known waveforms in delay and in frequency.
#pragma once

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

    /// Throws ArgumentError unless it holds from 1 to 65536 shifts.
    [[nodiscard]] std::size_t count() const;
    [[nodiscard]] double at(std::size_t index) const {
        return low + static_cast<double>(index) * step;
    }
};

struct CorrelatorOptions {
    static constexpr std::size_t max_length = std::size_t{1} << 22;  ///< of a template
    static constexpr std::size_t max_values = std::size_t{1} << 24;  ///< of all the templates
    static constexpr std::size_t max_shifted = std::size_t{1}
                                               << 25;  ///< the shifts times the length
    static constexpr std::size_t max_filters = std::size_t{1} << 16;  ///< templates times shifts
    /// With `integrate`: the templates, times the shifts, times the length.
    static constexpr std::size_t max_integrated = std::size_t{1} << 26;

    Format format = Format::cf32;
    Corrections corrections{};
    double sample_rate = 1;  ///< in hertz
    /// Within half the sample rate of zero. A match's shift is how far the stream's frequency lies
    /// above its template's.
    DopplerRange doppler{};
    /// Adds the powers at delays that are whole template lengths apart, for a template that
    /// repeats. It takes only lengths for which all the delays lie within the stream.
    bool integrate = false;
    /// With a threshold, in decibels of `snr`, each separate peak that reaches it is a match. Peaks
    /// of one template are separate if they are at least its length apart. Without a threshold each
    /// template has one match, its best.
    std::optional<double> threshold{};
    bool has_map = false;  ///< whether to keep a DelayDopplerMap
    CudaStream stream = nullptr;

    /// Throws ArgumentError unless so many samples hold a whole template of this length or, to
    /// integrate, twice that length less one.
    void check_length(std::size_t length, std::uint64_t samples) const;
};

struct Match {
    std::size_t template_index = 0;
    std::uint64_t sample = 0;  ///< where the template starts
    double doppler = 0;        ///< in hertz
    /// The power there over the mean power of this template's delays and shifts, in decibels.
    double snr = 0;
};

/// The highest power in each column of delays, as a multiple of its template's mean power.
struct DelayDopplerMap {
    static constexpr std::size_t max_columns = 1024;

    std::size_t templates = 0;
    std::size_t shifts = 0;
    std::size_t columns = 0;
    std::uint64_t column_samples = 1;  ///< the delays in a column
    std::vector<float> powers;         ///< by template, shift and column
};

struct Correlation {
    /// The most peaks that a threshold can find, divided evenly among the templates.
    static constexpr std::size_t max_peaks = std::size_t{1} << 20;

    std::vector<Match> matches;  ///< by template, and then by sample
    DelayDopplerMap map;         ///< empty unless it was asked for
    std::uint64_t samples = 0;
    std::uint64_t delays = 0;   ///< that were tried, from 0
    std::uint64_t periods = 1;  ///< the template lengths that were integrated
    /// If NaNs or infinities were read as zeros, or if too many peaks reached the threshold.
    std::vector<std::string> warnings;
};

/// The power at a delay d and a shift f is |sum over k of x[d + k] conj(t[k]) exp(-2 pi i f k /
/// rate)|^2, for each d at which the template t lies within the stream. It computes in single
/// precision, but scales the templates and the samples first, so they may have any magnitude.
///
/// It serves one thread at a time, and throws StateError if calls overlap or if its stream is being
/// captured into a CUDA graph. Its memory does not grow with the stream.
class Correlator {
public:
    /// The table is one template, or has a row for each. Throws ArgumentError for a wrong option, a
    /// size past a limit, or a template that is all zeros or is not finite.
    Correlator(const Device& device, const Table& templates, const CorrelatorOptions& options = {});
    Correlator(const Correlator&) = delete;
    Correlator& operator=(const Correlator&) = delete;
    Correlator(Correlator&& other) noexcept;
    Correlator& operator=(Correlator&& other) noexcept;
    ~Correlator();

    /// Takes any number of whole samples. Throws ArgumentError, and takes nothing, if the view has
    /// the wrong type or device. It may wait for the device.
    template <SampleElement T>
    void push(const View<T>& samples) {
        push(samples.region(), detail::element_kind<std::remove_const_t<T>>());
    }
    /// Ends the stream, and resets. Throws as `CorrelatorOptions::check_length` does.
    Correlation finish();
    /// Forgets all samples.
    void reset();

private:
    void push(const detail::Region& samples, detail::ElementKind kind);

    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle
