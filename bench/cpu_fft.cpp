#include "cpu_fft.hpp"

#include <map>

#include "twiddle/fft.hpp"

namespace twiddle::bench {

Result RowBatch::race_with(const Work& peer) const {
    fill_random(input.span());
    const FftwArray ours{2 * rows * bins};
    const Device device = Device::cpu(1);
    const auto output = device.wrap(ours.values(), {rows, bins});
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

std::vector<std::size_t> power_lengths() {
    std::vector<std::size_t> powers;
    for (std::size_t bits = 6; bits <= 20; ++bits) {
        powers.push_back(std::size_t{1} << bits);
    }
    return powers;
}

std::vector<std::size_t> other_lengths() {
    return {1000, 1536, 3000, 44100, 1009, 8191};
}

namespace {

Result against_fftw(const RowBatch& batch) {
    const int size = static_cast<int>(batch.length);
    const int count = static_cast<int>(batch.rows);
    const FftwPlan plan{batch.is_real
                            ? fftwf_plan_many_dft_r2c(1, &size, count, batch.input.data(), nullptr,
                                                      1, size, batch.theirs.pairs(), nullptr, 1,
                                                      size / 2 + 1, FFTW_MEASURE)
                            : fftwf_plan_many_dft(1, &size, count, batch.input.pairs(), nullptr, 1,
                                                  size, batch.theirs.pairs(), nullptr, 1, size,
                                                  FFTW_FORWARD, FFTW_MEASURE)};
    return batch.race_with([&] { fftwf_execute(plan.get()); });
}

/// Each length is timed once, as complex and as real, however many cases ask for it.
class Sweep {
public:
    explicit Sweep(Suite& suite) : suite_(suite) {}

    Result mean(const std::vector<std::size_t>& lengths) {
        GeometricMean mean;
        for (const bool is_real : {false, true}) {
            for (const std::size_t length : lengths) {
                mean.offer(at(length, is_real));
            }
        }
        return mean.result();
    }

    /// Of the lengths so far.
    [[nodiscard]] const Result& lowest() const { return lowest_.result(); }

private:
    const Result& at(std::size_t length, bool is_real) {
        const RowBatch batch{length, is_real};
        const std::string name = batch.name();
        const auto [known, is_new] = results_.try_emplace(name);
        if (is_new) {
            known->second = lowest_.offer(against_fftw(batch), name);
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
    const std::vector<std::size_t> powers = power_lengths();
    const std::vector<std::size_t> others = other_lengths();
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
