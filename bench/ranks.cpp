// twiddle-mpi on two ranks of one thread each, against one such rank.
#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "harness.hpp"

namespace twiddle::bench {
namespace {

using cli::Json;

Json launch(int ranks, const std::string& job) {
    const std::string line = fmt::format(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
        "mpirun -n {} '{}' {} --device cpu --threads 1 --json",
        ranks, program("twiddle-mpi").string(), job);
    return json_from(line, "seconds");
}

/// By the job's own clock, which runs from when all ranks are ready until the leader has the
/// result.
Result scaling(const std::string& job, const Json::json_pointer& count) {
    Json last;
    std::map<int, Json> counts;
    std::map<int, std::vector<double>> launches;
    const auto run = [&](int ranks) {
        launches[ranks].push_back(wall_time([&] { last = launch(ranks, job); }));
        counts[ranks] = last.at(count);
    };
    const auto own_clock = [&](const Work& work) {
        work();
        return 1e3 * last.at("seconds").get<double>();
    };
    Result result = race(own_clock, [&] { run(2); }, [&] { run(1); }, 5);
    require_agreement(counts[1] == counts[2] ? 0 : 1, 0);
    result.note = fmt::format("{:.2f} with the start of MPI",
                              percentile(launches[1], 0.5) / percentile(launches[2], 0.5));
    return result;
}

}  // namespace

void ranks(Suite& suite) {
    if (!std::filesystem::exists(program("twiddle-mpi"))) {
        return;
    }
    suite.add("mpi/spectrum", [] {
        const NoiseFile file;
        return scaling(file.spectrum(), Json::json_pointer{"/spectra/0/max"});
    });
    suite.add("mpi/ofdm/ber", [] {
        return scaling("ofdm ber --ebn0 12 --bits 200M", Json::json_pointer{"/points"});
    });
}

}  // namespace twiddle::bench
