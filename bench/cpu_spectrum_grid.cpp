// The spectrum of a recording over a grid of what users type, to find its cliffs. Both sides use
// every core, a Hann window, 50% overlap and three traces. Twiddle's time has its planning and its
// checks for clipping in it, and the peer's has neither.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <optional>

#include "core/cpu_backend.hpp"
#include "fftw.hpp"
#include "harness.hpp"
#include "spectrum_grid.hpp"
#include "twiddle/analysis.hpp"

namespace twiddle::bench {
namespace {

constexpr std::size_t least_samples = std::size_t{1} << 23;
constexpr std::size_t most_samples = std::size_t{1} << 26;
constexpr std::size_t least_frames = 31;

struct Cell : GridCell {
    [[nodiscard]] std::size_t frames() const {
        return std::max(least_samples / channels / hop(), least_frames);
    }
    /// In each channel.
    [[nodiscard]] std::size_t samples() const { return (frames() - 1) * hop() + size; }
};

/// The window has an entry for each number. A `step` of 0 stands for samples that are packed.
template <class Stored, bool Reversed, std::size_t Parts, bool Swaps>
TWIDDLE_EVERY_WIDTH void convert(const std::byte* bytes, std::size_t step,
                                 const float* __restrict window, float* __restrict out,
                                 std::size_t count) {
    const auto* const numbers = reinterpret_cast<const Stored*>(bytes);
    const auto convert_one = [=](std::size_t index, std::size_t first) {
        for (std::size_t part = 0; part < Parts; ++part) {
            Stored number = numbers[first + (Swaps ? 1 - part : part)];
            if constexpr (Reversed) {
                number = static_cast<Stored>(__builtin_bswap16(static_cast<std::uint16_t>(number)));
            }
            auto value = static_cast<float>(number);
            if constexpr (std::is_unsigned_v<Stored>) {
                value -= 127.5F;
            }
            out[Parts * index + part] = value * window[Parts * index + part];
        }
    };
    if (step == Parts) {
        for (std::size_t index = 0; index < count; ++index) {
            convert_one(index, Parts * index);
        }
        return;
    }
    for (std::size_t index = 0; index < count; ++index) {
        convert_one(index, step * index);
    }
}

template <bool Swaps>
auto find_converter(const Format& format) {
    if (format.component == Component::i16) {
        return format.big_endian ? convert<std::int16_t, true, 2, Swaps>
                                 : convert<std::int16_t, false, 2, Swaps>;
    }
    return format.component == Component::u8 ? convert<std::uint8_t, false, 2, Swaps>
           : format.is_complex               ? convert<float, false, 2, Swaps>
                                             : convert<float, false, 1, false>;
}

TWIDDLE_EVERY_WIDTH void hold(const float* __restrict bins, float* __restrict max,
                              float* __restrict sum, float* __restrict min, std::size_t count) {
    for (std::size_t bin = 0; bin < count; ++bin) {
        const float power = bins[2 * bin] * bins[2 * bin] + bins[2 * bin + 1] * bins[2 * bin + 1];
        max[bin] = power > max[bin] ? power : max[bin];
        min[bin] = power < min[bin] ? power : min[bin];
        sum[bin] += power;
    }
}

/// Each thread takes runs of frames, and all the channels of a frame while it is in the cache.
class LoopsAroundFftw {
public:
    explicit LoopsAroundFftw(const Cell& cell) : cell_(cell) {
        for (unsigned thread = 0; thread < pool_.size(); ++thread) {
            threads_.push_back({FftwArray{2 * cell.size}, FftwArray{2 * cell.size},
                                std::vector<float>(3 * cell.channels * cell.bins())});
        }
        const auto size = static_cast<int>(cell.size);
        const Thread& first = threads_.front();
        constexpr unsigned flags = FFTW_MEASURE | FFTW_DESTROY_INPUT;
        plan_.reset(
            cell.format.is_complex
                ? fftwf_plan_dft_1d(size, first.frame.pairs(), first.bins.pairs(), FFTW_FORWARD,
                                    flags)
                : fftwf_plan_dft_r2c_1d(size, first.frame.data(), first.bins.pairs(), flags));
        for (const float value : hann_for_int16(cell.size)) {
            window_.insert(window_.end(), cell.format.components(),
                           static_cast<float>(value * cell.window_gain()));
        }
    }

    void run(const std::byte* samples) {
        const std::size_t frames = cell_.frames();
        const std::size_t each = std::max<std::size_t>(65536 / cell_.size / cell_.channels, 1);
        std::atomic<std::size_t> next = 0;
        pool_.for_each(threads_.size(), [&](std::size_t index, unsigned /*worker*/) {
            for (auto first = next.fetch_add(each); first < frames; first = next.fetch_add(each)) {
                take(samples, first, std::min(first + each, frames), threads_[index]);
            }
        });
    }

    /// Of the last channel, and one-sided if that is real.
    [[nodiscard]] std::vector<float> max() const {
        std::vector<float> all(cell_.bins());
        for (const Thread& thread : threads_) {
            for (std::size_t bin = 0; bin < all.size(); ++bin) {
                const bool has_image = !cell_.format.is_complex && 2 * bin % cell_.size != 0;
                const float power = thread.traces[3 * (cell_.channels - 1) * all.size() + bin];
                all[bin] = std::max(all[bin], has_image ? 2 * power : power);
            }
        }
        return all;
    }

private:
    struct Thread {
        FftwArray frame;
        FftwArray bins;
        std::vector<float> traces;  // the max, the sum and the min of each channel
    };

    void take(const std::byte* samples, std::size_t first, std::size_t last, Thread& own) const {
        const Format& format = cell_.format;
        const auto convert_frame =
            cell_.swaps() ? find_converter<true>(format) : find_converter<false>(format);
        const std::size_t hop = cell_.hop() * cell_.channels;
        const std::size_t bins = cell_.bins();
        const std::size_t sample_bytes = format.sample_bytes();
        for (std::size_t frame = first; frame < last; ++frame) {
            for (std::size_t channel = 0; channel < cell_.channels; ++channel) {
                convert_frame(samples + (frame * hop + channel) * sample_bytes,
                              cell_.channels * format.components(), window_.data(),
                              own.frame.data(), cell_.size);
                format.is_complex
                    ? fftwf_execute_dft(plan_.get(), own.frame.pairs(), own.bins.pairs())
                    : fftwf_execute_dft_r2c(plan_.get(), own.frame.data(), own.bins.pairs());
                float* const traces = &own.traces[3 * channel * bins];
                hold(own.bins.data(), traces, traces + bins, traces + 2 * bins, bins);
            }
        }
    }

    Cell cell_;
    detail::ThreadPool pool_{detail::available_cores()};
    std::vector<Thread> threads_;
    FftwPlan plan_;
    std::vector<float> window_;
};

class Noise {
public:
    Noise() { fill_random(floats_); }

    [[nodiscard]] std::span<const std::byte> of(const Cell& cell) const {
        const std::span all =
            cell.format.is_float() ? std::as_bytes(std::span{floats_}) : integers_;
        return all.first(cell.samples() * cell.channels * cell.format.sample_bytes());
    }

private:
    std::vector<float> floats_ = std::vector<float>(2 * most_samples);
    std::vector<std::byte> integers_ = random_bytes(4 * most_samples);
};

std::vector<double> max_of(const Cell& cell, const Noise& noise) {
    RecordingInfo info;
    info.format = cell.format;
    info.channels = cell.channels;
    Recording recording{info, noise.of(cell)};
    AnalysisOptions options{{.fft_size = cell.size}};
    options.spectrum.corrections = cell.corrections();
    return std::move(analyze(Device::cpu(), recording, options).spectra.back().traces.max);
}

Result against_fftw(const Cell& cell, const Noise& noise) {
    LoopsAroundFftw peer{cell};
    std::vector<double> max;
    const Result result = race(
        wall_time, [&] { max = max_of(cell, noise); }, [&] { peer.run(noise.of(cell).data()); }, 3);
    std::vector<float> ours{max.begin(), max.end()};
    if (cell.format.is_complex) {
        std::ranges::rotate(ours, ours.begin() + std::ssize(ours) / 2);
    }
    require_agreement(distance(ours, peer.max()), 1e-5);
    return result;
}

std::vector<Cell> grid() {
    std::vector<Cell> cells;
    for (const GridCell& cell : spectrum_grid()) {
        cells.push_back({cell});
    }
    std::erase_if(cells,
                  [](const Cell& cell) { return cell.samples() * cell.channels > most_samples; });
    return cells;
}

}  // namespace

void cpu_spectrum_grid(Suite& suite) {
    const std::string worst = "cpu/spectrum/worst";
    std::optional<Noise> noise;
    const auto samples = [&]() -> const Noise& { return noise ? *noise : noise.emplace(); };
    Lowest lowest;
    fftwf_set_timelimit(20);  // seconds for each plan, of which the longest would take minutes
    for (const Cell& cell : grid()) {
        const std::string name = "cpu/spectrum/grid/" + cell.name();
        if (suite.wants(worst) || suite.wants(name)) {
            suite.record(name, lowest.offer(against_fftw(cell, samples()), cell.name()));
        }
    }
    fftwf_set_timelimit(FFTW_NO_TIMELIMIT);
    suite.add(worst, [&] { return lowest.result(); });
}

}  // namespace twiddle::bench
