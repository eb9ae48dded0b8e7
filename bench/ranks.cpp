// twiddle-mpi on two ranks of one thread each, against one such rank.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "harness.hpp"

namespace twiddle::bench {
namespace {

namespace fs = std::filesystem;
using cli::Json;

fs::path program() {
    return fs::read_symlink("/proc/self/exe").replace_filename("twiddle-mpi");
}

Json launch(int ranks, const std::string& job) {
    const std::string line = fmt::format(
        "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "
        "mpirun -n {} '{}' {} --device cpu --threads 1 --json",
        ranks, program().string(), job);
    // NOLINTNEXTLINE(bugprone-command-processor): the launcher is what is timed
    const std::unique_ptr<FILE, int (*)(FILE*)> output{popen(line.c_str(), "r"), pclose};
    const Json json = output ? Json::parse(output.get(), nullptr, false) : Json();
    if (!json.contains("seconds")) {
        throw std::runtime_error("this failed: " + line);
    }
    return json;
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

Result spectrum() {
    const fs::path path = fs::temp_directory_path() / fmt::format("twiddle-bench-{}", getpid());
    const std::shared_ptr<void> remover{nullptr, [&](void* /*none*/) { fs::remove(path); }};
    const std::vector<std::byte> piece = random_bytes(std::size_t{1} << 24);
    std::ofstream file{path};
    for (int count = 0; count < 64; ++count) {
        file.write(reinterpret_cast<const char*>(piece.data()), std::ssize(piece));
    }
    file.close();
    return scaling(fmt::format("spectrum '{}' --format ci16 2>/dev/null", path.string()),
                   Json::json_pointer{"/spectra/0/max"});
}

}  // namespace

void ranks(Suite& suite) {
    if (!fs::exists(program())) {
        return;
    }
    suite.add("mpi/spectrum", spectrum);
    suite.add("mpi/ofdm/ber", [] {
        return scaling("ofdm ber --ebn0 12 --bits 200M", Json::json_pointer{"/points"});
    });
}

}  // namespace twiddle::bench
