// Forward transforms, out of place, against one planned call of cuFFT.
#include <fmt/format.h>

#include <algorithm>

#include "gpu_support.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::bench {
namespace {

using Complex = std::complex<float>;

Shape with_rows(std::size_t rows, const Shape& shape) {
    return shape.rank() == 1 ? Shape{rows, shape[0]} : Shape{rows, shape[0], shape[1]};
}

class FftRace {
public:
    Result run(const Shape& shape, bool is_real, std::size_t rows = 0) const {
        rows = rows != 0 ? rows : gpu_samples / shape.size();
        const Device& device = card_.device();
        const Shape bins = is_real ? Shape{shape[0] / 2 + 1} : shape;
        const auto output = device.wrap(pointer<Complex>(ours_), with_rows(rows, bins));
        const CufftPlan plan{shape, is_real ? CUFFT_R2C : CUFFT_C2C, rows, card_.stream()};
        const Work peer = [&] { plan.run(input_.address(), theirs_.address()); };
        const FftOptions options{.shape = shape, .stream = card_.stream()};
        const auto time = [&](auto fft, const auto& input) {
            Result result = race(card_.timer(), [&] { fft.forward(input, output); }, peer);
            result.limit = card_.memory_time(input.size_bytes() + output.size_bytes());
            result.note = fft.method();
            return result;
        };
        Result result = is_real
                            ? time(RealFft<float>{device, options},
                                   device.wrap(pointer<float>(input_), with_rows(rows, shape)))
                            : time(Fft<float>{device, options},
                                   device.wrap(pointer<Complex>(input_), with_rows(rows, shape)));
        require_agreement(card_.distance(ours_.address(), theirs_.address(), 2 * output.size()),
                          2e-6);
        return result;
    }

    /// Down the columns of a matrix, against cuFFT with strides. With `to_rows` each result is a
    /// contiguous row, which takes the tiled copy.
    Result run_columns(std::size_t length, bool to_rows) const {
        const std::size_t width = gpu_samples / length;
        const Device& device = card_.device();
        const auto input = device.wrap(pointer<Complex>(input_), {length, width});
        const auto output = device.wrap(pointer<Complex>(ours_), {length, width});
        const StridedView<Complex> rows{
            output, {length, width}, {1, static_cast<std::ptrdiff_t>(length)}};
        const CufftPlan plan{{length},       CUFFT_C2C, width,
                             card_.stream(), {1, 1},    static_cast<int>(width)};
        Fft<float> fft{device, {.shape = {length}, .stream = card_.stream(), .axes = {0}}};
        Result result = race(
            card_.timer(), [&] { fft.forward(input, to_rows ? rows : output); },
            [&] { plan.run(input_.address(), theirs_.address()); });
        result.limit = card_.memory_time(2 * input.size_bytes());
        if (to_rows) {
            // Both answers go back to the input's layout, where they can be compared.
            plan.run(theirs_.address(), theirs_.address(), CUFFT_INVERSE);
            Fft<float>{
                device,
                {.shape = {length}, .norm = Norm::forward, .stream = card_.stream(), .axes = {0}}}
                .inverse(rows, input);
        }
        require_agreement(card_.distance((to_rows ? input_ : ours_).address(), theirs_.address(),
                                         2 * output.size()),
                          2e-6);
        return result;
    }

private:
    Card card_;
    Buffer<float> input_ = card_.random_floats(2 * gpu_samples);
    Buffer<float> ours_ = card_.random_floats(2 * gpu_samples);
    Buffer<float> theirs_ = card_.random_floats(2 * gpu_samples);
};

Result sweep(Suite& suite) {
    std::vector<std::size_t> lengths{
        100,  360,  1000, 1536, 3000, 10000, 44100, 100000, 1000000,  // smooth
        31,   53,   61,   103,  127,  131,   211,   251,    419,     509,   821,
        1009, 1031, 1657, 2039, 3299, 4093,  4099,  6563,   8191,    65537, 1000003};
    for (std::size_t bits = 1; bits <= 24; ++bits) {
        lengths.push_back(std::size_t{1} << bits);
    }
    std::ranges::sort(lengths);
    const FftRace contest;
    Lowest worst;
    const auto measure = [&](const std::string& name, const Shape& shape, bool is_real) {
        suite.record("gpu/fft/sweep/" + name, worst.offer(contest.run(shape, is_real), name));
    };
    for (const bool is_real : {false, true}) {
        for (const std::size_t length : lengths) {
            measure(fmt::format("{}/{}", is_real ? "r2c" : "c2c", length), {length}, is_real);
        }
    }
    for (std::size_t height = 32; height <= 256; height *= 2) {
        for (std::size_t width = 32; width <= 256; width *= 2) {
            measure(fmt::format("2d/{}x{}", height, width), {height, width}, false);
        }
    }
    return worst.result();
}

}  // namespace

void gpu_fft(Suite& suite) {
    for (const std::size_t length : {32768U, 65536U, 131072U, 262144U, 524288U, 1048576U, 44100U,
                                     100000U, 1009U, 4099U, 8191U}) {
        suite.add(fmt::format("gpu/fft/c2c/{}", length),
                  [&] { return FftRace{}.run({length}, false); });
    }
    suite.add("gpu/fft/c2c/100x32768", [] { return FftRace{}.run({32768}, false, 100); });
    suite.add("gpu/fft/c2c/128x128", [] { return FftRace{}.run({128, 128}, false); });
    for (const std::size_t length : {65536U, 131072U}) {
        suite.add(fmt::format("gpu/fft/r2c/{}", length),
                  [&] { return FftRace{}.run({length}, true); });
    }
    for (const std::size_t length : {256U, 4096U, 65536U}) {
        suite.add(fmt::format("gpu/fft/axis0/{}", length),
                  [&] { return FftRace{}.run_columns(length, false); });
        suite.add(fmt::format("gpu/fft/axis0/{}/to-rows", length),
                  [&] { return FftRace{}.run_columns(length, true); });
    }
    suite.add("gpu/fft/worst", [&] { return sweep(suite); });
}

}  // namespace twiddle::bench
