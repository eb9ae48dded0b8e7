// The server's side of the page that browses a file.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <semaphore>

#include "common_options.hpp"
#include "spectrum/report.hpp"
#include "twiddle/viewport.hpp"
#include "web/server.hpp"

namespace twiddle::cli {

/// Each request is for one channel of a recording. Any number of threads may make them.
class Browser {
public:
    Browser(const SpectrumReport& report, const InputOptions& input, unsigned threads)
        : report_(report), input_(input), threads_(threads) {}

    /// The extent of a recording, or null if it cannot be browsed.
    static Json describe(const Recording& recording);

    // These return what `web::pack` made.

    std::string viewport(const Recording& recording, std::size_t channel, const web::Query& query);
    std::string bursts(const Recording& recording, std::size_t channel, const web::Query& query);
    /// The `twiddle extract` command for a selection.
    std::string extract(const Recording& recording, std::size_t channel, const web::Query& query);

private:
    class Turn;

    /// It bounds the memory and the threads that all pages together can take.
    static constexpr std::ptrdiff_t max_turns = 3;

    const SpectrumReport& report_;
    const InputOptions& input_;
    unsigned threads_;
    std::counting_semaphore<max_turns> turns_{max_turns};

    std::mutex mutex_;                     // guards the map
    std::map<std::size_t, Turn*> newest_;  // of each viewer that is waiting for a reply
};

}  // namespace twiddle::cli
