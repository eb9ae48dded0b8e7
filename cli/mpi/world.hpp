#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "team.hpp"

namespace twiddle::cli {

/// Makes MPI's ranks a team.
///
/// Each thing that they do together starts with a roll call. A rank that fails answers the next
/// call with its failure, so all end at once, and with one message. If the others are too busy to
/// call, it aborts the job.
class World {
public:
    World(int& argc, char**& argv, Team& team);
    World(const World&) = delete;
    World& operator=(const World&) = delete;
    ~World();

    /// Takes this rank's exit status and its error, if any, and returns the job's status.
    int conclude(int status, const std::string& error);

private:
    struct Failure {
        int rank;  ///< the first that failed
        int status;
        bool is_general;
    };

    /// Returns false if not all had answered by the deadline.
    bool call_roll(int status, std::chrono::steady_clock::time_point deadline);
    std::vector<double> gather(const std::vector<double>& numbers);

    int rank_ = 0;
    int size_ = 1;
    int answers_[2]{};  // MPI holds them for as long as a call is open
    std::optional<Failure> failure_;
};

}  // namespace twiddle::cli
