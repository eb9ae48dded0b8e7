// The server's side of the spectrum's pages.
#pragma once

#include <deque>

#include "spectrum/browser.hpp"
#include "spectrum/feed.hpp"
#include "web/server.hpp"

namespace twiddle::cli {

class SpectrumPage {
public:
    static constexpr double rows_per_second = 60;

    /// It serves from now on. `input` opened the recordings, and browsing takes so many threads.
    SpectrumPage(const web::ServeOptions& options, const SpectrumReport& report,
                 std::span<const Recording> recordings, const InputOptions& input,
                 unsigned threads);

    // Each input's analysis calls these.
    void add(std::size_t input, const Interval& interval);
    void end(std::size_t input, const std::string& why);

private:
    /// A channel of an input.
    struct Source {
        Source(std::size_t index, std::size_t number, const Recording& opened)
            : input(index), channel(number), recording(opened), info(opened.info()) {}

        std::size_t input;
        std::size_t channel;
        const Recording& recording;
        const RecordingInfo& info;
        Feed feed;
        std::string ending;
        std::atomic<bool> has_ended = false;  // after which `ending` may be read
    };

    [[nodiscard]] Source& source(const web::Query& query);
    [[nodiscard]] std::string setup() const;
    [[nodiscard]] std::string frame(const web::Query& query);

    const SpectrumReport& report_;
    std::deque<Source> sources_;
    Browser browser_;
    web::Server server_;  // it ends first
};

}  // namespace twiddle::cli
