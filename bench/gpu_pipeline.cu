// Pipelines built from the public stages. The peer of the log-mel spectrogram is a window kernel,
// cuFFT, and one kernel for the power, the bands and the logarithm.
#include <algorithm>
#include <cmath>
#include <complex>
#include <string>

#include "gpu_support.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/filter.hpp"
#include "twiddle/pipeline_plan.hpp"
#include "twiddle/window.hpp"

namespace twiddle::bench {
namespace {

using Sample = std::complex<float>;

Result with_limit(const Card& card, Result result, std::size_t bytes) {
    result.limit = card.memory_time(bytes);
    result.note = std::to_string(std::lround(gpu_samples / result.ours / 1e6)) + " GS/s";
    return result;
}

/// An overlap-save filter of 257 taps, against the built-in one.
Result own_filter() {
    constexpr std::size_t size = 1024;
    constexpr std::size_t overlap = 256;
    const Card card;
    const Device& device = card.device();
    std::vector<Sample> taps(size);
    fill_random({reinterpret_cast<float*>(taps.data()), 2 * (overlap + 1)});
    const auto response = device.upload(std::span<const Sample>{taps});
    Fft<float>{device, {{size}}}.forward(response, response);

    const auto input = card.random_floats(2 * gpu_samples);
    const auto ours = device.allocate<Sample>({gpu_samples});
    const auto theirs = device.allocate<Sample>({gpu_samples + size});
    const Pipeline stages =
        Pipeline{size, size - overlap}.fft().multiply(device.download(response)).ifft();
    PipelinePlan plan{device, stages.crop(overlap, size).join(), {.stream = card.stream()}};
    Filter filter{device, std::span{taps}.first(overlap + 1), {.stream = card.stream()}};
    plan.run(input, ours);
    filter.push(input, theirs);
    // The built-in filter also gives the outputs that lack a sample for some tap.
    require_agreement(card.distance(ours.address(), pointer<Sample>(theirs) + overlap, gpu_samples),
                      2e-6);
    const Result result =
        race(card.timer(), [&] { plan.run(input, ours); }, [&] { filter.push(input, theirs); }, 25);
    return with_limit(card, result, 2 * gpu_samples * sizeof(Sample));
}

constexpr unsigned threads = 256;
constexpr unsigned mel_size = 400;
constexpr unsigned mel_hop = 160;
constexpr unsigned bins = mel_size / 2 + 1;
constexpr unsigned bands = 80;
constexpr unsigned block_frames = 16;
constexpr float least_power = 1e-6F;

/// Triangles that are evenly spaced on the mel scale, for a rate of 16 kHz.
std::vector<float> mel_matrix() {
    const auto edge = [](unsigned index) {
        return 700 * (std::pow(1 + 8000.0 / 700, index / (bands + 1.0)) - 1) * mel_size / 16000;
    };
    std::vector<float> matrix;
    for (unsigned band = 0; band < bands; ++band) {
        for (unsigned bin = 0; bin < bins; ++bin) {
            const double rise = (bin - edge(band)) / (edge(band + 1) - edge(band));
            const double fall = (edge(band + 2) - bin) / (edge(band + 2) - edge(band + 1));
            matrix.push_back(static_cast<float>(std::max(std::min(rise, fall), 0.0)));
        }
    }
    return matrix;
}

/// A thread for each four samples of the frames.
__global__ void window_kernel(const float4* __restrict__ samples, const float4* __restrict__ window,
                              float4* __restrict__ frames) {
    const unsigned place = blockIdx.x * threads + threadIdx.x;
    const float4 four = samples[place / (mel_size / 4) * (mel_hop / 4) + place % (mel_size / 4)];
    const float4 by = window[place % (mel_size / 4)];
    frames[place] = make_float4(four.x * by.x, four.y * by.y, four.z * by.z, four.w * by.w);
}

/// A block takes several frames. A band's span is its first bin and the one after its last.
__global__ void bands_kernel(const float4* __restrict__ spectra, const int2* __restrict__ spans,
                             const float* __restrict__ by_place, float* __restrict__ features) {
    constexpr unsigned pairs = block_frames * bins / 2;
    __shared__ float2 power_pairs[pairs];
#pragma unroll
    for (unsigned first = 0; first < pairs; first += threads) {
        if (const unsigned pair = first + threadIdx.x; pair < pairs) {
            const float4 two = spectra[std::size_t{blockIdx.x} * pairs + pair];
            power_pairs[pair] = {two.x * two.x + two.y * two.y, two.z * two.z + two.w * two.w};
        }
    }
    __syncthreads();
#pragma unroll
    for (unsigned first = 0; first < block_frames * bands; first += threads) {
        const unsigned place = first + threadIdx.x;
        const int2 span = spans[place % bands];
        const float* const power = reinterpret_cast<float*>(power_pairs) + place / bands * bins;
        float sum = 0;
        for (int bin = span.x; bin < span.y; ++bin) {
            sum += power[bin] * by_place[(bin - span.x) * bands + place % bands];
        }
        features[std::size_t{blockIdx.x} * block_frames * bands + place] = logf(sum + least_power);
    }
}

Result mel() {
    // Whole blocks of both of the chain's kernels.
    constexpr unsigned frames = ((gpu_samples - mel_size) / mel_hop + 1) / 64 * 64;
    const Card card;
    const Device& device = card.device();
    const std::vector<double> hann = window_coefficients({}, mel_size);
    const std::vector<float> matrix = mel_matrix();
    std::vector<int2> spans;
    std::vector<float> by_place(matrix.size());
    for (unsigned band = 0; band < bands; ++band) {
        int2& span = spans.emplace_back(int2{0, 0});
        for (int bin = 0; bin < static_cast<int>(bins); ++bin) {
            if (const float weight = matrix[band * bins + bin]; weight != 0) {
                span = {span.y == 0 ? bin : span.x, bin + 1};
                by_place[(bin - span.x) * bands + band] = weight;
            }
        }
    }

    const auto input = card.random_floats(mel_size + std::size_t{frames - 1} * mel_hop);
    const auto window =
        device.upload(std::span<const float>{std::vector<float>{hann.begin(), hann.end()}});
    const auto spans_there = device.upload(std::span{spans});
    const auto weights = device.upload(std::span{by_place});
    const auto windowed = device.allocate<float>({frames, mel_size});
    const auto spectra = device.allocate<Sample>({frames, bins});
    const auto ours = device.allocate<float>({frames, bands});
    const auto theirs = device.allocate<float>({frames, bands});
    const CufftPlan fft{{mel_size}, CUFFT_R2C, frames, card.stream()};
    const Pipeline powers = Pipeline{mel_size, mel_hop}.multiply(hann).rfft().power();
    PipelinePlan plan{
        device,
        powers.bands({matrix, {bands, bins}}).map(log(Expression::placeholder() + least_power)),
        {.format = Format::rf32, .stream = card.stream()}};
    const Result result = race(
        card.timer(), [&] { plan.run(input, ours); },
        [&] {
            window_kernel<<<frames*(mel_size / 4) / threads, threads, 0, card.stream()>>>(
                pointer<float4>(input), pointer<float4>(window), pointer<float4>(windowed));
            fft.run(windowed.address(), spectra.address());
            bands_kernel<<<frames / block_frames, threads, 0, card.stream()>>>(
                pointer<float4>(spectra), pointer<int2>(spans_there), pointer<float>(weights),
                pointer<float>(theirs));
        });
    require_agreement(card.distance(ours.address(), theirs.address(), ours.size()), 1e-5);
    return with_limit(card, result, input.size_bytes() + ours.size_bytes());
}

}  // namespace

void gpu_pipeline(Suite& suite) {
    suite.add("gpu/pipeline/own", own_filter);
    suite.add("gpu/pipeline/mel/400", mel);
}

}  // namespace twiddle::bench
