// The strongest signal in a stream of 16-bit IQ samples.
#include <cstdint>
#include <iostream>
#include <twiddle/twiddle.hpp>
#include <vector>

namespace tw = twiddle;

int main() {
    tw::Spectrum spectrum{tw::Device::best(), {.format = tw::Format::ci16, .sample_rate = 1e6}};

    const tw::Signal radio{.tones = {{.frequency = 0.125, .amplitude = 0.5}}, .noise = 0.01};
    std::vector<std::int16_t> block(20000);
    for (std::uint64_t first = 0; first < 1000000; first += block.size() / 2) {
        tw::generate(radio, tw::Format::ci16, first, std::as_writable_bytes(std::span{block}));
        spectrum.push(block);  // of any length: the remainder carries over
    }

    const tw::Peak peak = tw::find_peaks(spectrum.traces()).at(0);
    std::cout << peak.level << " dBFS at " << peak.frequency << " Hz\n";
    return peak.frequency == 125e3 ? 0 : 1;
}
