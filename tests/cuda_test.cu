// Twiddle beside the user's own CUDA code.
#include <cuda_runtime.h>

#include "core/gpu/cuda.hpp"
#include "support/devices.hpp"
#include "support/reference.hpp"
#include "twiddle/block_fft.cuh"
#include "twiddle/channel.hpp"
#include "twiddle/error.hpp"
#include "twiddle/fft.hpp"
#include "twiddle/pipeline.cuh"
#include "twiddle/render.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::test {
namespace {

using Complex = std::complex<float>;
using gpu::check;
using testing::HasSubstr;

/// The error of a batch of forward transforms.
template <class Real>
double error_of(const std::vector<std::complex<Real>>& input,
                const std::vector<std::complex<Real>>& output, std::size_t length) {
    Distance distance;
    for (std::size_t first = 0; first < input.size(); first += length) {
        const auto expected = plain_dft({&input[first], &input[first] + length});
        for (std::size_t bin = 0; bin < length; ++bin) {
            distance.add(output[first + bin], expected[bin]);
        }
    }
    return distance.value();
}

TEST_F(OnGpu, TwoUserStreamsOverUserMemory) {
    constexpr std::size_t length = 3072;
    std::vector<Complex> inputs[2];
    std::vector<Complex> outputs[2];
    Complex* memory = nullptr;
    check(cudaMalloc(&memory, 2 * length * sizeof(Complex)), "allocate");
    {
        const gpu::Stream streams[2] = {gpu::make_stream(), gpu::make_stream()};
        std::vector<Fft<float>> plans;
        for (unsigned side = 0; side < 2; ++side) {
            cudaStream_t stream = streams[side].get();
            Complex* const own = memory + side * length;
            inputs[side] = random_values<Complex>(length, side);
            outputs[side].resize(length);
            plans.emplace_back(device, FftOptions{.shape = {length}, .stream = stream});
            check(cudaMemcpyAsync(own, inputs[side].data(), length * sizeof(Complex),
                                  cudaMemcpyDefault, stream),
                  "copy");
            plans.back().forward(device.wrap(own, {length}));
            check(cudaMemcpyAsync(outputs[side].data(), own, length * sizeof(Complex),
                                  cudaMemcpyDefault, stream),
                  "copy");
        }
    }
    check(cudaFree(memory), "free");
    EXPECT_LT(error_of(inputs[0], outputs[0], length), 1e-6);
    EXPECT_LT(error_of(inputs[1], outputs[1], length), 1e-6);
}

template <class Real>
double replay_error(const Device& device, std::size_t length, std::size_t rows = 2) {
    const gpu::Stream stream = gpu::make_stream();
    const auto data = device.allocate<std::complex<Real>>({rows, length});
    Fft<Real> plan{device, {.shape = {length}, .rows = rows, .stream = stream.get()}};
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t runnable = nullptr;
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
    plan.forward(data);
    check(cudaStreamEndCapture(stream.get(), &graph), "capture");
    check(cudaGraphInstantiate(&runnable, graph, 0), "instantiate");
    double worst = 0;
    for (unsigned seed = 0; seed < 2; ++seed) {
        const auto input = random_values<std::complex<Real>>(data.size(), seed);
        device.upload(input, data);
        check(cudaGraphLaunch(runnable, stream.get()), "replay");
        worst += error_of(input, device.download(data), length) / 2;
    }
    check(cudaGraphExecDestroy(runnable), "destroy");
    check(cudaGraphDestroy(graph), "destroy");
    return worst;
}

TEST_F(OnGpu, ACapturedTransformReplaysOnNewData) {
    for (const std::size_t length : {131U, 127U, 32768U}) {
        EXPECT_LT(replay_error<float>(device, length), 1e-6);
    }
    EXPECT_LT(replay_error<double>(device, 131), 4e-15);
}

TEST_F(OnGpu, SlowACapturedTransformInTwoPhasesReplaysOnNewData) {
    EXPECT_LT(replay_error<float>(device, 262144, 64), 1e-6);
}

TEST_F(OnGpu, CapturingAnUnplannedBatchSaysWhatToDo) {
    const gpu::Stream stream = gpu::make_stream();
    const auto data = device.allocate<std::complex<double>>({5, 131});
    Fft<double> plan{device, {.shape = {131}, .stream = stream.get()}};
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
    EXPECT_THAT(error_from<StateError>([&] { plan.forward(data); }), HasSubstr("reserve(5)"));
    check(cudaStreamEndCapture(stream.get(), &graph), "capture");
    check(cudaGraphDestroy(graph), "destroy");
}

TEST_F(OnGpu, AGraphAndWorkOutsideItDoNotMix) {
    const gpu::Stream stream = gpu::make_stream();
    const auto data = device.allocate<Complex>({2, 131});
    Fft<float> inside{device, {.shape = {131}, .rows = 2, .stream = stream.get()}};
    Fft<float> outside{device, {.shape = {131}, .rows = 2}};
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeGlobal), "capture");
    inside.forward(data);
    EXPECT_THAT(error_from<StateError>([&] { outside.forward(data); }), HasSubstr("captured"));
    check(cudaStreamEndCapture(stream.get(), &graph), "capture");
    check(cudaGraphDestroy(graph), "destroy");
}

TEST_F(OnGpu, StreamsAndPointersThatWouldGoWrongAreRefused) {
    EXPECT_THROW((Fft<float>{device, {.shape = {8}, .stream = cudaStreamPerThread}}),
                 ArgumentError);
    const auto floats = device.allocate<float>({17});
    auto* const odd = reinterpret_cast<Complex*>(static_cast<float*>(floats.address()) + 1);
    EXPECT_THAT(error_from<ArgumentError>([&] { (void)device.wrap(odd, {8}); }),
                HasSubstr("aligned"));
}

TEST_F(OnGpu, SlowEachPipelineSurvivesAFullCard) {
    const Particles halo = make_halo(1000);
    const auto data = device.allocate<Complex>({1, 3 << 20});
    const std::vector<std::function<void()>> jobs{
        [&] { (void)Spectrum{device, {.fft_size = 1 << 24}}.traces(); },
        [&] { Fft<float>{device, {.shape = {3 << 20}}}.forward(data); },
        [&] { (void)RealChannel{device, {.shape = {1 << 20}, .rows = 32}}.slots(); },
        [&] { (void)Renderer{device, halo}.image({.columns = 4096, .rows = 4096}); }};
    std::vector<Buffer<char>> ballast;
    for (std::size_t bytes = device.info().memory; bytes >= 1 << 20;) {
        try {
            ballast.push_back(device.allocate<char>({bytes}));
        } catch (const MemoryError&) {
            bytes /= 2;
        }
    }
    for (const auto& job : jobs) {
        EXPECT_THAT(error_from<MemoryError>(job), HasSubstr("memory"));
    }
    ballast.clear();
    for (const auto& job : jobs) {
        EXPECT_NO_THROW(job());
    }
}

__global__ void fault() {
    __trap();
}

/// A fault spoils the process's whole context, so this runs in a child.
[[noreturn]] void report_a_fault(bool wait_after_each) {
    setenv("TWIDDLE_SYNC", wait_after_each ? "1" : "0", 1);
    const Device device = Device::gpu();
    const gpu::Stream stream = gpu::make_stream();
    const auto samples = device.allocate<Complex>({4096});
    Spectrum spectrum{device, {.stream = stream.get()}};
    spectrum.push(samples);
    fault<<<1, 1, 0, stream.get()>>>();
    const auto fail = [&] {
        spectrum.push(samples);
        if (!wait_after_each) {
            (void)spectrum.traces();
        }
    };
    std::fputs(error_from<DeviceError>(fail).c_str(), stderr);
    std::_Exit(1);
}

TEST_F(OnGpu, SlowAFaultNamesThePendingWork) {
    testing::FLAGS_gtest_death_test_style = "threadsafe";
    EXPECT_DEATH(report_a_fault(false), "pending: .*spectrum.*TWIDDLE_SYNC");
    EXPECT_DEATH(report_a_fault(true), "pending: copy\\)");
}

struct Read {
    const float2* data;
    int size;
    __device__ float2 operator()(std::size_t row, int index) const {
        return data[row * size + index];
    }
};

struct Write {
    float2* data;
    int size;
    __device__ void operator()(std::size_t row, int bin, float2 value) const {
        data[row * size + bin] = value;
    }
};

template <int Size>
void check_functors(const Device& device, std::size_t rows) {
    const auto input = random_values<Complex>(rows * Size, 1);
    const auto data = device.upload(std::span{input});
    auto* const address = static_cast<float2*>(data.address());
    const gpu::Stream stream = gpu::make_stream();
    check(forward_rows<Size>(rows, Read{address, Size}, Write{address, Size}, stream.get()),
          "launch");
    check(cudaStreamSynchronize(stream.get()), "wait");
    EXPECT_LT(error_of(input, device.download(data), Size), 1e-6);

    check(inverse_rows<Size>(rows, Read{address, Size}, Write{address, Size}, stream.get()),
          "launch");
    check(cudaStreamSynchronize(stream.get()), "wait");
    EXPECT_LT(std::abs(device.download(data).back() / float{Size} - input.back()), 2e-6);
}

TEST_F(OnGpu, UserFunctorsAroundTheBlockFft) {
    check_functors<64>(device, 21);
    check_functors<2048>(device, 3);
}

struct ImaginaryPartOfProduct {
    __device__ float operator()(float2 value, int index, float2 entry) const {
        return value.x * entry.y + value.y * entry.x + static_cast<float>(index);
    }
};

TEST_F(OnGpu, ADeviceFunctorInAPipeline) {
    constexpr std::size_t size = 64;
    const auto input = random_values<Complex>(5 * size, 1);
    const auto table = random_values<Complex>(size, 2);
    const auto functor =
        device_map<float2, float>(ImaginaryPartOfProduct{}, device.upload(std::span{table}));
    const Pipeline summed = Pipeline{size}.fft().map(functor).reduce("sum");
    PipelinePlan plan{device, summed};
    const auto sums = device.allocate<float>({size});
    plan.run(device.upload(std::span{input}), sums);
    std::vector<double> expected(size);
    for (std::size_t first = 0; first < input.size(); first += size) {
        const auto bins = plain_dft({&input[first], &input[first] + size});
        for (std::size_t bin = 0; bin < size; ++bin) {
            expected[bin] +=
                (bins[bin] * std::complex<double>{table[bin]}).imag() + static_cast<double>(bin);
        }
    }
    EXPECT_THAT(device.download(sums), testing::Pointwise(testing::FloatNear(1e-4F), expected));

    const auto error = error_from<ArgumentError>;
    EXPECT_THAT(plan.explain(), HasSubstr("a device functor"));
    EXPECT_THAT(error([&] { (void)Pipeline{32}.map(functor); }), HasSubstr("of shape [64]"));
    EXPECT_THAT(error([&] { PipelinePlan{Device::cpu(), summed}; }), HasSubstr("GPU alone"));
}

}  // namespace
}  // namespace twiddle::test
