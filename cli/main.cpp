#include "subcommands.hpp"

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    return run_program("twiddle", "Fused Fourier pipelines for GPUs and CPUs.", argc, argv,
                       [](Command& program) {
                           add_spectrum(program);
                           add_fft(program);
                           add_ofdm(program);
                           add_wifi(program);
                           add_render(program);
                           add_generate(program);
                           add_devices(program);
                           add_check(program);
                       });
}
