#include "subcommands.hpp"

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    return run_program("twiddle", "Fused Fourier pipelines for GPUs and CPUs.", argc, argv,
                       add_subcommands);
}
