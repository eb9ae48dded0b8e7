#include "mpi/world.hpp"
#include "subcommands.hpp"

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    World world{argc, argv, team()};
    return run_program("twiddle-mpi",
                       "Twiddle over MPI. The ranks share spectrum, render and ofdm ber.", argc,
                       argv, add_subcommands, std::bind_front(&World::conclude, &world));
}
