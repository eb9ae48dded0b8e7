#include "console.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <nlohmann/json.hpp>
#include <system_error>
#include <utility>

#include "flags.hpp"
#include "numbers.hpp"
#include "twiddle/error.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::cli {
namespace {

std::atomic<bool> stopping = false;
std::atomic<bool> stopped_by_output = false;
std::atomic<bool> outliving = false;
std::atomic<bool> muted = false;
std::atomic<bool> bar_is_shown = false;
std::atomic<bool> catches_signals = false;

/// Standard output or standard error. After a write has failed, it takes no more.
class StandardStream {
public:
    explicit constexpr StandardStream(int descriptor) noexcept : descriptor_(descriptor) {}

    /// Returns whether all has been written so far.
    bool write(std::string_view text) {
        const std::scoped_lock lock{mutex_};
        if (failure_ == 0) {
            // Until signals are caught they end the program, so that no write need watch for one.
            const std::function<bool()> keep_waiting = [] { return !stopping; };
            failure_ = detail::write_all(descriptor_, std::as_bytes(std::span{text}),
                                         catches_signals ? keep_waiting : nullptr);
        }
        return failure_ == 0;
    }

    [[nodiscard]] int failure() const { return failure_; }

private:
    int descriptor_;
    std::mutex mutex_;
    std::atomic<int> failure_ = 0;
};

StandardStream standard_output{STDOUT_FILENO};
StandardStream standard_error{STDERR_FILENO};

void clear_bar() {
    if (bar_is_shown.exchange(false)) {
        standard_error.write("\r\x1b[K");
    }
}

}  // namespace

void print(std::string_view text) {
    clear_bar();
    if (!muted && !standard_output.write(text) && !outliving && !stopping.exchange(true)) {
        stopped_by_output = true;
    }
}

bool was_stopped_by_output() {
    return stopped_by_output;
}

void check_printed() {
    const int failure = standard_output.failure();
    struct stat status{};
    const bool has_hung_up =
        failure == EIO && fstat(STDOUT_FILENO, &status) == 0 && S_ISCHR(status.st_mode);
    if (failure != 0 && failure != EPIPE && failure != ETIMEDOUT && !has_hung_up) {
        throw FileError("cannot write to standard output: " +
                        lower_case(std::generic_category().message(failure)));
    }
}

void outlive_closed_output() {
    outliving = true;
}

void print_errors_only() {
    muted = true;
}

void inform(std::string_view message) {
    if (!muted) {
        clear_bar();
        standard_error.write(fmt::format("twiddle: {}\n", printable(message)));
    }
}

void warn(std::string_view message) {
    inform(fmt::format("warning: {}", with_flags(message)));
}

void report_error(std::string_view message) {
    clear_bar();
    standard_error.write(fmt::format("twiddle: error: {}\n", printable(with_flags(message))));
}

Json json_result(std::string_view device) {
    return {{"schema", 1}, {"device", device}};
}

Json optional_json(const std::optional<double>& value) {
    return value ? Json(*value) : Json();
}

std::string to_line(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string printable(std::string_view text) {
    // The JSON writer knows what is valid UTF-8, and replaces the rest.
    std::string valid = Json::parse(to_line(text)).get<std::string>();
    for (char& letter : valid) {
        letter = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f' ? '?' : letter;
    }
    return valid;
}

std::string lower_case(std::string_view text) {
    std::string lower;
    for (const char letter : text) {
        lower += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    return lower;
}

void stop_on_signals() {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) { stopping = true; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    // Both the shell and the terminal send a hangup, so a second is no sign of impatience. Under
    // nohup it stays ignored.
    struct sigaction before{};
    if (sigaction(SIGHUP, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
        action.sa_flags = SA_RESTART;
        sigaction(SIGHUP, &action, nullptr);
    }
    catches_signals = true;
}

bool stop_requested() {
    return stopping;
}

ProgressBar::ProgressBar(std::optional<std::uint64_t> total, std::string unit)
    : total_(total), unit_(std::move(unit)), is_terminal_(!muted && isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
    clear_bar();
}

void ProgressBar::advance(std::uint64_t count) {
    constexpr double redraw_seconds = 0.1;
    constexpr double width = 30;
    const std::scoped_lock lock{mutex_};
    done_ += count;
    const double elapsed = stopwatch_.seconds();
    if (!is_terminal_ || elapsed < next_draw_) {
        return;
    }
    next_draw_ = elapsed + redraw_seconds;
    const auto done = static_cast<double>(done_);
    std::string line = with_unit(done, unit_, 3);
    if (total_) {
        const double share = done / static_cast<double>(*total_);
        line = fmt::format("[{:<30}] {:3.0f}%",
                           std::string(static_cast<std::size_t>(share * width), '#'), 100 * share);
    }
    standard_error.write(
        fmt::format("\r{}  {}/s\x1b[K", line, with_unit(done / elapsed, unit_, 3)));
    bar_is_shown = true;
}

}  // namespace twiddle::cli
