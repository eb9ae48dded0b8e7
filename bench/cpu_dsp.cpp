#include <fmt/format.h>

#include <algorithm>
#include <complex>

#include "fftw.hpp"
#include "harness.hpp"
#include "twiddle/filter.hpp"

namespace twiddle::bench {
namespace {

using Sample = std::complex<float>;

constexpr std::size_t taps = 257;
constexpr std::size_t samples = std::size_t{1} << 22;

TWIDDLE_EVERY_WIDTH void multiply(float* __restrict bins, const float* __restrict response,
                                  std::size_t size) {
    for (std::size_t index = 0; index < 2 * size; index += 2) {
        const float re = bins[index];
        const float im = bins[index + 1];
        bins[index] = re * response[index] - im * response[index + 1];
        bins[index + 1] = re * response[index + 1] + im * response[index];
    }
}

/// The peer works a frame at a time, and FFTW reads each frame where it lies.
Result filter_at(int points) {
    const auto size = static_cast<std::size_t>(points);
    const std::size_t hop = size - (taps - 1);
    const FftwArray input{2 * samples};
    const FftwArray theirs{2 * samples};
    const FftwArray frame{2 * size};
    const FftwArray bins{2 * size};
    const FftwArray response{2 * size};
    const FftwPlan forward{
        fftwf_plan_dft_1d(points, frame.pairs(), bins.pairs(), FFTW_FORWARD, FFTW_MEASURE)};
    const FftwPlan inverse{fftwf_plan_dft_1d(points, bins.pairs(), frame.pairs(), FFTW_BACKWARD,
                                             FFTW_MEASURE | FFTW_DESTROY_INPUT)};
    fill_random(input.span());
    std::ranges::fill(frame.span(), 0.0F);
    fill_random(frame.span().first(2 * taps));
    const Device device = Device::cpu(1);
    Filter filter{device, std::span{frame.values(), taps}};
    std::ranges::for_each(frame.span(), [&](float& part) { part /= static_cast<float>(size); });
    fftwf_execute_dft(forward.get(), frame.pairs(), response.pairs());

    const auto view = device.wrap(input.values(), {samples});
    const auto ours = device.allocate<Sample>({samples + filter.block_size()});
    Result result = race(
        wall_time, [&] { filter.push(view, ours); },
        [&] {
            for (std::size_t first = 0; first + size <= samples; first += hop) {
                fftwf_execute_dft(forward.get(), input.pairs() + first, bins.pairs());
                multiply(bins.data(), response.data(), size);
                fftwf_execute(inverse.get());
                std::copy_n(frame.values() + taps - 1, hop, theirs.values() + first);
            }
        });
    // The peer starts at the first output that has a sample for every tap.
    filter.reset();
    filter.push(view, ours);
    const auto* const outputs = static_cast<const float*>(ours.address()) + 2 * (taps - 1);
    require_agreement(distance({outputs, samples}, theirs.span().first(samples)), 2e-6);
    result.note = fmt::format("FFTW at {} points; {:.2f} GS/s", size, samples / result.ours / 1e6);
    return result;
}

}  // namespace

void cpu_dsp(Suite& suite) {
    suite.add("cpu/filter/257", [] {
        return std::ranges::min({filter_at(1024), filter_at(2048), filter_at(4096)}, {},
                                &Result::peer);
    });
}

}  // namespace twiddle::bench
