// MPI's own errors are left to its default handler, which ends the job with a message.
#include "mpi/world.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <thread>

#include "console.hpp"

namespace twiddle::cli {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto never = Clock::time_point::max();
constexpr int statuses = 256;
constexpr int no_failure = std::numeric_limits<int>::max();

/// MPI counts in ints, so a long message goes in pieces.
template <class Byte, class Move>
void in_pieces(std::span<Byte> bytes, const Move& move) {
    constexpr std::size_t most = std::size_t{1} << 30;
    for (std::size_t first = 0; first < bytes.size(); first += most) {
        move(&bytes[first], static_cast<int>(std::min(most, bytes.size() - first)));
    }
}

void find_place_on_node(Team& team) {
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    cpu_set_t ours{};
    sched_getaffinity(0, sizeof(ours), &ours);
    std::vector<cpu_set_t> all(static_cast<std::size_t>(size));
    MPI_Allgather(&ours, sizeof(ours), MPI_BYTE, all.data(), sizeof(ours), MPI_BYTE, node);
    MPI_Comm_free(&node);
    const auto overlaps = [&](cpu_set_t theirs) {
        CPU_AND(&theirs, &theirs, &ours);
        return CPU_COUNT(&theirs) != 0;
    };
    team.rank_on_node = static_cast<std::size_t>(rank);
    team.ranks_on_cores = std::max(static_cast<unsigned>(std::ranges::count_if(all, overlaps)), 1U);
}

}  // namespace

World::World(int& argc, char**& argv, Team& team) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    team.share = {static_cast<std::size_t>(rank_), static_cast<std::size_t>(size_),
                  std::bind_front(&World::gather, this)};
    team.send = [](std::span<const std::byte> bytes, std::size_t to) {
        in_pieces(bytes, [&](const void* piece, int count) {
            MPI_Send(piece, count, MPI_BYTE, static_cast<int>(to), 0, MPI_COMM_WORLD);
        });
    };
    team.receive = [](std::span<std::byte> bytes, std::size_t from) {
        in_pieces(bytes, [&](void* piece, int count) {
            MPI_Recv(piece, count, MPI_BYTE, static_cast<int>(from), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        });
    };
    find_place_on_node(team);
    if (!team.is_root()) {
        print_errors_only();
    }
}

World::~World() {
    MPI_Finalize();
}

bool World::call_roll(int status, Clock::time_point deadline) {
    answers_[0] = status != 0 ? rank_ * statuses + status : no_failure;
    answers_[1] = status != 0 ? 1 : 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, answers_, 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    const Clock::time_point start = Clock::now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
        const Clock::time_point now = Clock::now();
        if (now > deadline) {
            return false;
        }
        // MPI's own wait spins, on a core that a busy rank may need.
        if (now - start > 1ms) {
            std::this_thread::sleep_for(100us);
        }
    }
    if (answers_[0] != no_failure) {
        failure_ = {answers_[0] / statuses, answers_[0] % statuses, answers_[1] != 0};
    }
    return true;
}

std::vector<double> World::gather(const std::vector<double>& numbers) {
    call_roll(0, never);
    if (failure_) {
        throw std::runtime_error("another rank has failed");
    }
    const auto count = static_cast<int>(numbers.size());
    std::vector<int> counts(static_cast<std::size_t>(size_));
    MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    const auto total = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    if (total > std::numeric_limits<int>::max()) {
        throw std::runtime_error("too many particles to frame; give --center and --width");
    }
    std::vector<int> starts(counts.size());
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    std::vector<double> all(total);
    MPI_Allgatherv(numbers.data(), count, MPI_DOUBLE, all.data(), counts.data(), starts.data(),
                   MPI_DOUBLE, MPI_COMM_WORLD);
    return all;
}

int World::conclude(int status, const std::string& error) {
    const auto report = [&](bool is_general) {
        if (!error.empty()) {
            report_error(is_general ? error : fmt::format("rank {}: {}", rank_, error));
        }
    };
    if (!failure_ && !call_roll(status, status != 0 ? Clock::now() + 2s : never)) {
        report(false);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    if (failure_ && failure_->rank == rank_) {
        report(failure_->is_general);
    }
    // The launcher may kill all ranks once one has ended badly, so the message must be out first.
    MPI_Barrier(MPI_COMM_WORLD);
    return failure_ ? failure_->status : 0;
}

}  // namespace twiddle::cli
