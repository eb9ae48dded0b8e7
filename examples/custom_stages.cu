// A spectrogram with your own device code, from 16-bit IQ to decibels: first as a load and a store
// around the block FFT, in one kernel, and then as a functor in a pipeline.
#include <cstdint>
#include <iostream>
#include <twiddle/block_fft.cuh>
#include <twiddle/pipeline.cuh>
#include <twiddle/twiddle.hpp>
#include <vector>

namespace tw = twiddle;

constexpr int size = 1024;
constexpr int hop = size / 2;

struct LoadWindowed {
    const short2* samples;

    __device__ float2 operator()(std::size_t frame, int index) const {
        const short2 sample = samples[frame * hop + index];
        const float hann = (1 - cospif(2.0F * index / size)) / (32768.0F * size);
        return make_float2(sample.x * hann, sample.y * hann);
    }
};

struct StoreDecibels {
    float* levels;

    __device__ void operator()(std::size_t frame, int bin, float2 value) const {
        levels[frame * size + bin] = 10 * log10f(value.x * value.x + value.y * value.y);
    }
};

struct Calibrate {
    __device__ float operator()(float2 bin, int /*index*/, float gain) const {
        return 20 * log10f(hypotf(bin.x, bin.y)) + gain;
    }
};

int main() {
    const tw::Device device = tw::Device::best();
    if (!device.is_gpu()) {
        std::cout << "This example needs a GPU.\n";
        return 77;
    }
    constexpr std::size_t frames = 99;
    std::vector<std::byte> host((frames + 1) * hop * sizeof(short2));
    tw::generate({.tones = {{.frequency = 0.125, .amplitude = 0.5}}}, tw::Format::ci16, 0, host);
    const auto samples = device.upload(std::span{host});
    const auto levels = device.allocate<float>({frames, size});

    cudaError_t status = tw::forward_rows<size>(
        frames, LoadWindowed{static_cast<const short2*>(samples.address())},
        StoreDecibels{static_cast<float*>(levels.address())}, cudaStreamPerThread);
    if (status == cudaSuccess) {
        status = cudaStreamSynchronize(cudaStreamPerThread);
    }
    if (status != cudaSuccess) {
        std::cerr << cudaGetErrorString(status) << '\n';
        return 1;
    }
    const float level = device.download(levels.row(frames - 1)).at(size / 8);
    std::cout << "The tone reads " << level << " dBFS.\n";

    const std::vector<float> response(size, -20 * std::log10(float{size}));
    const auto gains = device.upload(std::span{response});
    const auto calibrate = tw::device_map<float2, float>(Calibrate{}, gains);
    tw::PipelinePlan plan{device, tw::Pipeline{size, hop}.fft().map(calibrate), {tw::Format::ci16}};
    plan.run(samples, levels);
    const float same = device.download(levels.row(frames - 1)).at(size / 8);
    return std::abs(level + 6.02F) < 0.01F && std::abs(same - level) < 0.01F ? 0 : 1;
}
