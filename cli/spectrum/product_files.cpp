// The waterfall and the persistence as arrays, a survey, and the files of bursts.
#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>

#include "spectrum/report.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::cli {
namespace {

/// `make(spectrum)` gives an array's numbers and its columns. Several spectra, which are all of
/// one shape, add a first axis.
template <class Make>
std::string stack(const SpectrumReport& report, const NpyType& type, const Make& make) {
    std::string data;
    std::size_t spectra = 0;
    Shape shape;
    for (const InputReport& input : report.inputs) {
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            const auto [numbers, columns] = make(spectrum);
            ++spectra;
            shape = {numbers.size() / columns, columns};
            data.append(reinterpret_cast<const char*>(numbers.data()), numbers.size() * type.bytes);
        }
    }
    return npy_header(type, spectra == 1 ? shape : Shape{spectra, shape[0], shape[1]}) + data;
}

/// In seconds since 1970. Without a stated one, the recording is taken to have ended when its file
/// was last written.
double start_of(const InputReport& input) {
    if (input.info.start_time) {
        return input.info.started_at().value_or(0);
    }
    std::error_code error;
    auto end = std::chrono::system_clock::now();
    if (const auto written = std::filesystem::last_write_time(input.info.files.front(), error);
        !error && input.info.samples) {
        end = std::chrono::file_clock::to_sys(written);
    }
    const std::uint64_t length =
        input.info.samples.value_or(input.analysis.samples) + input.info.trailing_samples;
    return std::floor(std::chrono::duration<double>(end.time_since_epoch()).count() -
                      input.info.elapsed(length));
}

/// The first sample of the first frame in a waterfall's row. Rows start on whole hops, but a
/// capture's frames start where it does, and a row may start in a capture at another centre.
std::uint64_t first_frame_in(const RecordingInfo& info, const RecordingSpectrum& spectrum,
                             std::size_t row) {
    const Traces& traces = spectrum.traces;
    const std::uint64_t start = spectrum.products.waterfall.first_sample[row];
    auto capture = std::ranges::upper_bound(info.captures, start, {}, &Capture::first_sample) - 1;
    for (; capture != info.captures.end(); ++capture) {
        const std::uint64_t offset = start - std::min(start, capture->first_sample);
        const std::uint64_t first =
            capture->first_sample + (offset + traces.hop - 1) / traces.hop * traces.hop;
        const auto next = std::next(capture);
        if (capture->center == spectrum.center &&
            (next == info.captures.end() || first + traces.frame_samples() <= next->first_sample)) {
            return first;
        }
    }
    return start;
}

/// rtl_power's own decimals, or as many more as put the number within `error` of the truth.
std::string with_decimals(double number, int usual, double error) {
    constexpr int most = 40;
    std::string text;
    for (int decimals = usual; decimals <= most; ++decimals) {
        text = fmt::format("{:.{}f}", number, decimals);
        if (std::abs(std::stod(text) - number) <= error) {
            break;
        }
    }
    return text;
}

/// The rows of a waterfall that start within one second.
struct SurveyRow {
    std::vector<double> levels;
    std::uint64_t frames = 0;

    void add(const Waterfall& waterfall, std::size_t row, bool takes_max) {
        levels.resize(waterfall.columns());
        frames += waterfall.frames[row];
        const double share =
            static_cast<double>(waterfall.frames[row]) / static_cast<double>(frames);
        for (std::size_t column = 0; column < levels.size(); ++column) {
            const std::size_t cell = row * levels.size() + column;
            levels[column] = takes_max ? std::max(levels[column], waterfall.max[cell])
                                       : std::lerp(levels[column], waterfall.mean[cell], share);
        }
    }
};

}  // namespace

std::string waterfall_to_npy(const SpectrumReport& report) {
    return stack(report, {'f', sizeof(double)}, [&](const RecordingSpectrum& spectrum) {
        return std::pair{decibels(report.levels_of(spectrum.products.waterfall)),
                         spectrum.products.waterfall.columns()};
    });
}

std::string persistence_to_npy(const SpectrumReport& report) {
    return stack(report, {'u', sizeof(std::uint64_t)}, [](const RecordingSpectrum& spectrum) {
        return std::pair{std::span{spectrum.products.persistence.counts},
                         spectrum.products.persistence.bins};
    });
}

std::string to_survey(const SpectrumReport& report) {
    const InputReport& input = report.inputs.front();
    const double start = start_of(input);
    const std::vector<RecordingSpectrum>& spectra = input.analysis.spectra;
    std::map<std::pair<std::time_t, std::size_t>, SurveyRow> rows;
    for (std::size_t index = 0; index < spectra.size(); ++index) {
        const Waterfall& waterfall = spectra[index].products.waterfall;
        for (std::size_t row = 0; row < waterfall.rows() && spectra[index].channel == 0; ++row) {
            if (waterfall.frames[row] != 0) {
                const double elapsed =
                    input.info.elapsed(first_frame_in(input.info, spectra[index], row));
                const double time = std::clamp(start + elapsed, 0.0, 2e11);
                rows[{static_cast<std::time_t>(time), index}].add(waterfall, row,
                                                                  report.trace == &Traces::max);
            }
        }
    }
    std::string text;
    for (const auto& [key, row] : rows) {
        const Traces& traces = spectra[key.second].traces;
        // A reader finds a bin at low + index * step, so the step's error grows with the bins.
        const double step = traces.bin_spacing;
        const double error = step / 100;
        text +=
            fmt::format("{:%Y-%m-%d, %H:%M:%S}, {}, {}, {}, {}, {:.2f}\n", fmt::gmtime(key.first),
                        with_decimals(traces.frequency.front(), 0, error),
                        with_decimals(traces.frequency.back() + step, 0, error),
                        with_decimals(step, 2, error / static_cast<double>(row.levels.size())),
                        row.frames, fmt::join(decibels(row.levels), ", "));
    }
    return text;
}

std::string bursts_to_csv(const SpectrumReport& report) {
    std::string text = "start,duration,center,bandwidth,power,snr,emitter,channel,input\n";
    for (const InputReport& input : report.inputs) {
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            for (const DetectedBurst& burst : spectrum.products.detection.bursts) {
                text += fmt::format(
                    "{},{},{},{},{:.2f},{:.2f},{},{},{}\n",
                    seconds_at(input.info, burst.first_sample),
                    static_cast<double>(burst.samples) / input.info.sample_rate.value_or(1),
                    (burst.band.low + burst.band.high) / 2, burst.band.high - burst.band.low,
                    burst.power, burst.snr, burst.emitter, spectrum.channel, input.index);
            }
        }
    }
    return text;
}

std::string to_annotations(const SpectrumReport& report) {
    const InputReport& input = report.inputs.front();
    std::vector<Annotation> annotations;
    for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
        for (const DetectedBurst& burst : spectrum.products.detection.bursts) {
            const std::string channel =
                input.info.channels > 1 ? fmt::format(" in channel {}", spectrum.channel) : "";
            annotations.push_back(
                {burst.first_sample,
                 std::min(burst.samples, input.analysis.samples - burst.first_sample),
                 input.info.sample_rate ? std::optional{std::pair{burst.band.low, burst.band.high}}
                                        : std::nullopt,
                 "burst", fmt::format("{:.1f} {}{}", burst.power, power_unit(report), channel)});
        }
    }
    return sigmf_annotations(input.info, std::move(annotations));
}

}  // namespace twiddle::cli
