#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "fftw.hpp"
#include "harness.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {
namespace {

constexpr std::size_t size = 1024;
constexpr std::size_t samples = std::size_t{1} << 24;
const SpectrumOptions options{.format = Format::ci16, .overlap = 0, .traces = TraceSet::max};

TWIDDLE_EVERY_WIDTH void convert(const std::int16_t* __restrict frame,
                                 const float* __restrict window, float* __restrict out) {
    for (std::size_t index = 0; index < 2 * size; ++index) {
        out[index] = static_cast<float>(frame[index]) * window[index];
    }
}

TWIDDLE_EVERY_WIDTH void hold_max(const float* __restrict bins, float* __restrict max) {
    for (std::size_t bin = 0; bin < size; ++bin) {
        const float power = bins[2 * bin] * bins[2 * bin] + bins[2 * bin + 1] * bins[2 * bin + 1];
        max[bin] = power > max[bin] ? power : max[bin];
    }
}

Result with_rate(Result result) {
    result.note = fmt::format("{:.2f} GS/s", samples / result.ours / 1e6);
    return result;
}

/// The peer works a frame at a time, so that its three steps stay in the L1 cache.
Result against_fftw() {
    const std::vector<std::byte> stored = random_bytes(4 * samples);
    const FftwArray frame{2 * size};
    const FftwArray bins{2 * size};
    const FftwPlan plan{fftwf_plan_dft_1d(size, frame.pairs(), bins.pairs(), FFTW_FORWARD,
                                          FFTW_MEASURE | FFTW_DESTROY_INPUT)};
    std::vector<float> window;
    for (const float value : hann_for_int16(size)) {
        window.insert(window.end(), 2, value);
    }
    std::vector<float> max(size);
    Spectrum spectrum{Device::cpu(1), options};
    const Result result = race(
        wall_time, [&] { spectrum.push(stored); },
        [&] {
            for (std::size_t first = 0; first < samples; first += size) {
                convert(reinterpret_cast<const std::int16_t*>(&stored[4 * first]), window.data(),
                        frame.data());
                fftwf_execute(plan.get());
                hold_max(bins.data(), max.data());
            }
        });
    require_agreement(trace_distance(spectrum.traces().max, max), 1e-5);
    return with_rate(result);
}

Result two_threads() {
    const std::vector<std::byte> stored = random_bytes(4 * samples);
    Spectrum two{Device::cpu(2), options};
    Spectrum one{Device::cpu(1), options};
    const Result result = race(wall_time, [&] { two.push(stored); }, [&] { one.push(stored); }, 51);
    require_agreement(two.traces().max == one.traces().max ? 0 : 1, 0);
    return with_rate(result);
}

/// Three traces and the times of their maxima, as the command keeps, against the traces alone.
Result with_times() {
    const std::vector<std::byte> stored = random_bytes(4 * samples);
    const SpectrumOptions traces{.format = Format::ci16, .overlap = 0};
    Spectrum with{Device::cpu(1), traces, {.max_time = true}};
    Spectrum without{Device::cpu(1), traces};
    const Result result =
        race(wall_time, [&] { with.push(stored); }, [&] { without.push(stored); });
    require_agreement(with.traces().max == without.traces().max ? 0 : 1, 0);
    return with_rate(result);
}

/// The whole command with corrections, against the same without. They mirror the spectrum, and
/// raise it by the ratio of the two full scales.
Result corrected() {
    const NoiseFile file;
    const auto max_with = [&](const char* flags) {
        const std::string line = fmt::format("'{}' {} --device cpu --json {}",
                                             program("twiddle").string(), file.spectrum(), flags);
        return json_from(line, "spectra").at("spectra").at(0).at("max").get<std::vector<float>>();
    };
    std::vector<float> with;
    std::vector<float> without;
    const Result result = race(
        wall_time, [&] { with = max_with("--full-scale 2048 --swap-iq"); },
        [&] { without = max_with(""); }, 5);
    std::reverse(with.begin() + 1, with.end());
    for (float& decibels : with) {
        decibels -= 20 * std::log10(32768.0F / 2048);
    }
    require_agreement(distance(with, without), 1e-3);
    return result;
}

}  // namespace

void cpu_spectrum(Suite& suite) {
    suite.add("cpu/spectrum/max/1024", against_fftw);
    suite.add("cpu/spectrum/threads", two_threads);
    suite.add("cpu/spectrum/times", with_times);
    suite.add("cpu/spectrum/corrected", corrected);
}

}  // namespace twiddle::bench
