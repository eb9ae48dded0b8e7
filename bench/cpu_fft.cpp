#include <fmt/core.h>

#include <cmath>
#include <map>

#include "fftw.hpp"
#include "harness.hpp"
#include "twiddle/fft.hpp"

namespace twiddle::bench {
namespace {

/// As many rows as make 2^20 points, out of place, on one thread.
Result against_fftw(std::size_t length, bool is_real) {
    const std::size_t rows = (std::size_t{1} << 20) / length;
    const std::size_t bins = is_real ? length / 2 + 1 : length;
    const FftwArray input{rows * length * (is_real ? 1 : 2)};
    const FftwArray ours{2 * rows * bins};
    const FftwArray theirs{2 * rows * bins};
    const int size = static_cast<int>(length);
    const int count = static_cast<int>(rows);
    const FftwPlan plan{
        is_real
            ? fftwf_plan_many_dft_r2c(1, &size, count, input.data(), nullptr, 1, size,
                                      theirs.pairs(), nullptr, 1, size / 2 + 1, FFTW_MEASURE)
            : fftwf_plan_many_dft(1, &size, count, input.pairs(), nullptr, 1, size, theirs.pairs(),
                                  nullptr, 1, size, FFTW_FORWARD, FFTW_MEASURE)};
    fill_random(input.span());

    const Device device = Device::cpu(1);
    const auto output = device.wrap(ours.values(), {rows, bins});
    const Work peer = [&] { fftwf_execute(plan.get()); };
    Result result;
    if (is_real) {
        RealFft<float> fft{device, {.shape = {length}}};
        const auto samples = device.wrap(input.data(), {rows, length});
        result = race(wall_time, [&] { fft.forward(samples, output); }, peer);
    } else {
        Fft<float> fft{device, {.shape = {length}}};
        const auto samples = device.wrap(input.values(), {rows, length});
        result = race(wall_time, [&] { fft.forward(samples, output); }, peer);
    }
    require_agreement(distance(ours.span(), theirs.span()), 2e-6);
    return result;
}

/// Each length is timed once, as complex and as real, however many cases ask for it.
class Sweep {
public:
    explicit Sweep(Suite& suite) : suite_(suite) {}

    Result mean(const std::vector<std::size_t>& lengths) {
        const double share = 0.5 / static_cast<double>(lengths.size());
        Result mean{1, 1, {}, "geometric mean"};
        for (const bool is_real : {false, true}) {
            for (const std::size_t length : lengths) {
                const Result& result = at(length, is_real);
                mean.ours *= std::pow(result.ours, share);
                mean.peer *= std::pow(result.peer, share);
            }
        }
        return mean;
    }

    /// Of the lengths so far.
    [[nodiscard]] const Result& lowest() const { return lowest_.result(); }

private:
    const Result& at(std::size_t length, bool is_real) {
        const std::string name = fmt::format("{}/{}", is_real ? "r2c" : "c2c", length);
        const auto [known, is_new] = results_.try_emplace(name);
        if (is_new) {
            known->second = lowest_.offer(against_fftw(length, is_real), name);
            suite_.record("cpu/fft/sweep/" + name, known->second);
        }
        return known->second;
    }

    Suite& suite_;
    std::map<std::string, Result> results_;
    Lowest lowest_;
};

}  // namespace

void cpu_fft(Suite& suite) {
    std::vector<std::size_t> powers;
    for (std::size_t bits = 6; bits <= 20; ++bits) {
        powers.push_back(std::size_t{1} << bits);
    }
    const std::vector<std::size_t> others{1000, 1536, 3000, 44100, 1009, 8191};
    Sweep sweep{suite};
    suite.add("cpu/fft/powers-of-two", [&] { return sweep.mean(powers); });
    suite.add("cpu/fft/other-lengths", [&] { return sweep.mean(others); });
    suite.add("cpu/fft/worst", [&] {
        sweep.mean(powers);
        sweep.mean(others);
        return sweep.lowest();
    });
}

}  // namespace twiddle::bench
