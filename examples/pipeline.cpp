// A spectrometer of your own, in decibels, over an array and then over a stream.
#include <algorithm>
#include <cstdint>
#include <iostream>
#include <twiddle/twiddle.hpp>
#include <vector>

namespace tw = twiddle;

int main() {
    const tw::Device device = tw::Device::best();
    const tw::Signal radio{.tones = {{.frequency = 0.125, .amplitude = 0.5}}};
    std::vector<std::int16_t> block(std::size_t{2} * 100000);
    tw::generate(radio, tw::Format::ci16, 0, std::as_writable_bytes(std::span{block}));
    const auto samples = device.upload(std::span{block}, {100000, 2});
    const std::vector<double> window = tw::window_coefficients({}, 1000);

    const tw::Expression p = tw::Expression::placeholder();
    const tw::Pipeline powers = tw::Pipeline{1000, 500}.multiply(window).fft().power();
    const tw::Pipeline levels = powers.reduce("mean", 8).map(10 * log10(maximum(p, 1e-12)));

    tw::PipelinePlan plan{device, levels, {.format = tw::Format::ci16}};
    const auto rows = device.allocate<float>(plan.output_shape({100000}));
    plan.run(samples, rows);
    std::cout << plan.explain() << '\n';

    tw::PipelineStream stream{device, levels, {.format = tw::Format::ci16}};
    const tw::Shape written = stream.push(samples.rows(0, 12345), rows);

    const auto last = device.download(rows.row(23));
    return std::ranges::max_element(last) - last.begin() == 125 && written[0] == 2 ? 0 : 1;
}
