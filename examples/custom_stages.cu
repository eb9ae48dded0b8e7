// A spectrogram in one kernel: 16-bit IQ in, decibels out, and no complex array in between.
#include <cstdint>
#include <iostream>
#include <twiddle/block_fft.cuh>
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
    return std::abs(level + 6.02F) < 0.01F ? 0 : 1;
}
