#include <iostream>
#include <twiddle/twiddle.hpp>

int main() {
    twiddle::Recording recording{"tone.cf32"};
    const twiddle::Analysis analysis = twiddle::analyze(twiddle::Device::best(), recording);
    std::cout << twiddle::find_peaks(analysis.spectra.at(0).traces).at(0).frequency << '\n';
}
