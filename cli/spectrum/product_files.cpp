// The waterfall and the persistence as arrays, as a survey and as annotations.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>

#include "spectrum/report.hpp"
#include "twiddle/error.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::cli {
namespace {

/// `make(spectrum)` gives an array's numbers and its columns. Several spectra add a first axis.
template <class Make>
std::string stack(const SpectrumReport& report, const NpyType& type, const Make& make) {
    std::string data;
    std::size_t spectra = 0;
    Shape shape;
    for (const InputReport& input : report.inputs) {
        for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
            const auto [numbers, columns] = make(spectrum);
            if (spectra++ != 0 && shape != Shape{numbers.size() / columns, columns}) {
                throw FileError("these spectra differ in shape, and cannot share one .npy array");
            }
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
        return *input.info.start_time;
    }
    std::error_code error;
    auto end = std::chrono::system_clock::now();
    if (const auto written = std::filesystem::last_write_time(input.info.files.front(), error);
        !error && input.info.samples) {
        end = std::chrono::file_clock::to_sys(written);
    }
    return std::floor(std::chrono::duration<double>(end.time_since_epoch()).count() -
                      seconds_at(input.info, input.analysis.samples));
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
            const double time =
                std::clamp(start + seconds_at(input.info, waterfall.first_sample[row]), 0.0, 2e11);
            if (waterfall.frames[row] != 0) {
                rows[{static_cast<std::time_t>(time), index}].add(waterfall, row,
                                                                  report.trace == &Traces::max);
            }
        }
    }
    std::string text;
    for (const auto& [key, row] : rows) {
        const Traces& traces = spectra[key.second].traces;
        text += fmt::format("{:%Y-%m-%d, %H:%M:%S}, {:.0f}, {:.0f}, {:.2f}, {}, {:.2f}\n",
                            fmt::gmtime(key.first), traces.frequency.front(),
                            traces.frequency.back() + traces.bin_spacing, traces.bin_spacing,
                            row.frames, fmt::join(decibels(row.levels), ", "));
    }
    return text;
}

std::string to_annotations(const SpectrumReport& report) {
    const InputReport& input = report.inputs.front();
    std::vector<Annotation> annotations;
    for (const RecordingSpectrum& spectrum : input.analysis.spectra) {
        for (const Burst& burst : find_bursts(spectrum.traces, spectrum.products.waterfall)) {
            const std::string channel =
                input.info.channels > 1 ? fmt::format(" in channel {}", spectrum.channel) : "";
            annotations.push_back(
                {burst.first_sample,
                 std::min(burst.samples, input.analysis.samples - burst.first_sample),
                 input.info.sample_rate ? std::optional{std::pair{burst.band.low, burst.band.high}}
                                        : std::nullopt,
                 "burst",
                 fmt::format("{:.1f} {}{}", burst.level, level_unit(report, input.info), channel)});
        }
    }
    return sigmf_annotations(input.info, std::move(annotations));
}

}  // namespace twiddle::cli
