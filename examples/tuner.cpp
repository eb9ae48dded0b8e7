// A tuner takes a weak burst out from beside a strong carrier, and a correlator finds its start.
#include <complex>
#include <cstdint>
#include <iostream>
#include <numbers>
#include <twiddle/twiddle.hpp>
#include <vector>

namespace tw = twiddle;

int main() {
    const tw::Device device = tw::Device::best();
    const tw::Signal radio{.tones = {{0.29, 0.01, 2e-6, 40000, 10000}, {0.1, 0.8}}};
    std::vector<std::int16_t> block(std::size_t{2} * 100000);
    tw::generate(radio, tw::Format::ci16, 0, std::as_writable_bytes(std::span{block}));
    const auto samples = device.upload(std::span{block});
    std::vector<std::complex<double>> chirp;
    for (int index = 0; index < 500; ++index) {
        chirp.push_back(std::polar(1.0, std::numbers::pi * index * (index * 8e-4 - 0.4)));
    }

    const tw::Band band{280e3, 320e3};
    tw::Tuner tuner{device, {.format = tw::Format::ci16, .sample_rate = 1e6, .band = band}};
    const auto narrow = device.allocate<std::complex<float>>({tuner.max_outputs(100000)});
    const std::size_t count = tuner.push(samples, narrow);

    tw::Correlator correlator{device, chirp, {.sample_rate = tuner.output_rate()}};
    correlator.push(narrow.rows(0, count));
    const tw::Match match = correlator.finish().matches.at(0);

    std::cout << "the burst starts at " << static_cast<double>(match.sample) / tuner.output_rate()
              << " s\n";
    return match.sample == 2000 ? 0 : 1;
}
