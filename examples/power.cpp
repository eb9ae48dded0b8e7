// The power spectrum of random points, which is their shot noise at every k.
#include <cmath>
#include <iostream>
#include <random>
#include <twiddle/twiddle.hpp>

namespace tw = twiddle;

int main() {
    std::mt19937 random{1};
    std::uniform_real_distribution<double> place{0, 100};
    tw::Particles particles;
    while (particles.size() < 10'000) {
        particles.positions.push_back({place(random), place(random), place(random)});
    }

    tw::PowerEstimator estimator{tw::Device::best(), {.box = {100, 100, 100}, .grid = 64}};
    const tw::PowerSpectrum spectrum = estimator.measure(particles);

    std::cout << "At k = " << spectrum.k.back() << " the power is " << spectrum.power.back()
              << ", and the shot noise " << spectrum.shot_noise << '\n';
    return std::abs(spectrum.power.back() / spectrum.shot_noise - 1) < 0.05 ? 0 : 1;
}
