// Banks of channels and of matched filters. The peers are chains of kernels around cuFFT. The
// filter bank's first kernel shares each sample among eight frames, as Twiddle's does.
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <string>

#include "gpu_support.hpp"
#include "twiddle/channelizer.hpp"
#include "twiddle/correlator.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {
namespace {

using Sample = std::complex<float>;

constexpr unsigned threads = 256;
constexpr int channels = 1024;
constexpr int shared_frames = 8;

template <int Taps>
__global__ void filter_kernel(const short2* __restrict__ samples, const float* __restrict__ weights,
                              float2* __restrict__ frames) {
    constexpr unsigned parts = channels / threads;
    const unsigned column = blockIdx.x % parts * threads + threadIdx.x;
    const std::size_t top = std::size_t{blockIdx.x / parts} * shared_frames * channels + column;
    float2 sums[shared_frames] = {};
#pragma unroll
    for (int row = 0; row < shared_frames + Taps - 1; ++row) {
        const short2 sample = samples[top + row * channels];
#pragma unroll
        for (int frame = 0; frame < shared_frames; ++frame) {
            if (row >= frame && row - frame < Taps) {
                const float weight = weights[(row - frame) * channels + column];
                sums[frame].x += sample.x * weight;
                sums[frame].y += sample.y * weight;
            }
        }
    }
#pragma unroll
    for (int frame = 0; frame < shared_frames; ++frame) {
        frames[top + frame * channels] = sums[frame];
    }
}

/// The grid is a whole number of frames wide, so a thread keeps to two bins.
__global__ void hold_kernel(const float4* __restrict__ bins, std::size_t pairs, int* highest) {
    const unsigned first = blockIdx.x * threads + threadIdx.x;
    float2 most{0, 0};
#pragma unroll 8
    for (std::size_t pair = first; pair < pairs; pair += gridDim.x * threads) {
        const float4 two = bins[pair];
        most = {fmaxf(most.x, two.x * two.x + two.y * two.y),
                fmaxf(most.y, two.z * two.z + two.w * two.w)};
    }
    atomicMax(highest + 2 * first % channels, __float_as_int(most.x));
    atomicMax(highest + 2 * first % channels + 1, __float_as_int(most.y));
}

/// From int16 samples to the bins of each frame.
template <int Taps>
struct BankChain {
    static constexpr std::size_t rows = gpu_samples / channels;

    BankChain(const Card& its_card, const std::vector<double>& frame_weights)
        : card(its_card), plan({channels}, CUFFT_C2C, rows, card.stream()) {
        std::vector<float> scaled;
        for (const double weight : frame_weights) {
            scaled.push_back(static_cast<float>(weight / 32768));
        }
        weights = card.device().upload(std::span<const float>{scaled});
    }

    void run() const {
        filter_kernel<Taps>
            <<<rows / shared_frames*(channels / threads), threads, 0, card.stream()>>>(
                pointer<short2>(input), pointer<float>(weights), pointer<float2>(bins));
        plan.run(bins.address(), bins.address());
    }

    const Card& card;
    CufftPlan plan;
    Buffer<std::byte> input = card.random_bytes((gpu_samples + (Taps - 1) * channels) * 4);
    Buffer<Sample> bins = card.device().allocate<Sample>({gpu_samples});
    Buffer<float> weights;
};

Result with_rate(Result result) {
    result.note += std::to_string(std::lround(gpu_samples / result.ours / 1e6)) + " GS/s";
    return result;
}

Result channelize() {
    constexpr int taps = 16;
    const Card card;
    const ChannelizerOptions options{
        .format = Format::ci16, .into = channels, .taps = taps, .stream = card.stream()};
    std::vector<double> weights = options.prototype_taps();
    weights.insert(weights.begin(), 0);
    const BankChain<taps> chain{card, weights};
    const auto input = chain.input.rows(0, gpu_samples * 4);
    const auto ours = card.device().allocate<Sample>({gpu_samples / channels, channels});
    Channelizer channelizer{card.device(), options};
    Result result =
        race(card.timer(), [&] { channelizer.push(input, ours); }, [&] { chain.run(); });
    // The chain starts at the first row that has a sample for every tap.
    channelizer.reset();
    channelizer.push(input, ours);
    require_agreement(
        card.distance(ours.row(taps / 2).address(), chain.bins.address(), gpu_samples), 2e-6);
    result.limit = card.memory_time(12 * gpu_samples);
    return with_rate(result);
}

Result spectrum() {
    constexpr int taps = 4;
    const Card card;
    std::vector<double> weights = window_coefficients({}, taps * channels);
    for (std::size_t index = 0; index < weights.size(); ++index) {
        const double angle =
            std::numbers::pi * (static_cast<double>(index) / channels - taps / 2.0);
        weights[index] *= angle == 0 ? 1 : std::sin(angle) / angle;
    }
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    std::ranges::for_each(weights, [=](double& weight) { weight /= sum; });
    const BankChain<taps> chain{card, weights};
    const auto highest = card.device().allocate<float>({channels});
    Spectrum ours{card.device(),
                  {.format = Format::ci16,
                   .overlap = 0,
                   .traces = TraceSet::max,
                   .stream = card.stream(),
                   .taps = taps}};
    const auto input = chain.input.rows(0, gpu_samples * 4);
    const Result result = race(
        card.timer(), [&] { ours.push(input); },
        [&] {
            chain.run();
            hold_kernel<<<8 * card.device().info().processors, threads, 0, card.stream()>>>(
                pointer<float4>(chain.bins), gpu_samples / 2, pointer<int>(highest));
        });
    ours.reset();
    ours.push(chain.input);
    card.wait();
    require_agreement(trace_distance(ours.traces().max, card.device().download(highest)), 2e-6);
    return with_rate(result);
}

constexpr unsigned templates = 32;
constexpr unsigned template_length = 128;

/// A block for each frame and template.
__global__ void spread_kernel(const float4* __restrict__ spectra,
                              const float4* __restrict__ responses, float4* __restrict__ products,
                              unsigned pairs) {
    const std::size_t row = blockIdx.x;
#pragma unroll 2
    for (unsigned pair = threadIdx.x; pair < pairs; pair += threads) {
        const float4 a = spectra[row / templates * pairs + pair];
        const float4 b = responses[row % templates * pairs + pair];
        products[row * pairs + pair] = make_float4(a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y,
                                                   a.z * b.z + a.w * b.w, a.w * b.z - a.z * b.w);
    }
}

/// A warp for each row. A key holds the power above the place.
__global__ void peak_kernel(const float4* __restrict__ rows, unsigned pairs, unsigned hop,
                            unsigned first_frame, unsigned long long* keys) {
    const std::size_t row = (blockIdx.x * threads + threadIdx.x) / 32;
    float most = 0;
    unsigned place = 0;
#pragma unroll 7
    for (unsigned pair = threadIdx.x % 32; pair < hop / 2; pair += 32) {
        const float4 two = rows[row * pairs + pair];
        const float first = two.x * two.x + two.y * two.y;
        const float second = two.z * two.z + two.w * two.w;
        place = fmaxf(first, second) > most ? 2 * pair + (second > first ? 1 : 0) : place;
        most = fmaxf(most, fmaxf(first, second));
    }
    const unsigned long long key = static_cast<unsigned long long>(__float_as_uint(most)) << 32 |
                                   ((first_frame + row / templates) * hop + place);
    if (key > keys[row % templates]) {
        atomicMax(keys + row % templates, key);
    }
}

/// The chain takes `batch` frames at a time, and finds the peaks and their places but no mean.
Result search_at(const Card& card, unsigned size, unsigned batch) {
    const Device& device = card.device();
    const unsigned hop = size - template_length;
    const unsigned frames = (gpu_samples - size) / hop / batch * batch;
    const auto all = card.random_floats(2 * gpu_samples);
    const auto input = all.rows(0, 2 * (std::size_t{frames} * hop + template_length - 1));
    std::vector<Sample> codes(templates * template_length);
    fill_random({reinterpret_cast<float*>(codes.data()), 2 * codes.size()});
    Correlator ours{device, {codes, {templates, template_length}}, {.stream = card.stream()}};

    std::vector<Sample> padded(std::size_t{templates} * size);
    for (std::size_t index = 0; index < codes.size(); ++index) {
        padded[index / template_length * size + index % template_length] = codes[index];
    }
    const auto responses = device.upload(std::span<const Sample>{padded});
    CufftPlan{{size}, CUFFT_C2C, templates, card.stream()}.run(responses.address(),
                                                               responses.address());
    const auto spectra = device.allocate<Sample>({frames, size});
    const auto work = device.allocate<Sample>({batch, templates, size});
    const auto keys = device.allocate<unsigned long long>({templates});
    const CufftPlan forward{
        {size}, CUFFT_C2C, frames, card.stream(), {static_cast<int>(hop), static_cast<int>(size)}};
    const CufftPlan inverse{{size}, CUFFT_C2C, std::size_t{batch} * templates, card.stream()};
    Correlation found;
    Result result = race(
        card.timer(),
        [&] {
            ours.push(input);
            found = ours.finish();
        },
        [&] {
            forward.run(all.address(), spectra.address());
            for (unsigned first = 0; first < frames; first += batch) {
                spread_kernel<<<batch * templates, threads, 0, card.stream()>>>(
                    pointer<float4>(spectra.row(first)), pointer<float4>(responses),
                    pointer<float4>(work), size / 2);
                inverse.run(work.address(), work.address(), CUFFT_INVERSE);
                peak_kernel<<<batch * templates * 32 / threads, threads, 0, card.stream()>>>(
                    pointer<float4>(work), size / 2, hop, first, pointer<unsigned long long>(keys));
            }
        },
        3);
    card.wait();
    const auto theirs = device.download(keys);
    for (const Match& match : found.matches) {
        require_agreement(match.sample == (theirs[match.template_index] & 0xFFFFFFFF) ? 0 : 1, 0.5);
    }
    result.note = "the chain at " + std::to_string(size) + " points and " + std::to_string(batch) +
                  " frames; ";
    return with_rate(result);
}

/// The chain is timed at its best FFT size, with batches that fit the L2 cache and ones that do
/// not.
Result search() {
    const Card card;
    std::optional<Result> best;
    for (const unsigned size : {1024U, 2048U, 4096U}) {
        for (const unsigned points : {1U << 21, 1U << 22, 1U << 25}) {
            const Result result = search_at(card, size, points / size / templates);
            best = !best || result.peer < best->peer ? result : best;
        }
    }
    return best.value();
}

}  // namespace

void gpu_banks(Suite& suite) {
    suite.add("gpu/search/1024", search);
    suite.add("gpu/channelize/1024", channelize);
    suite.add("gpu/spectrum/taps/1024", spectrum);
}

}  // namespace twiddle::bench
