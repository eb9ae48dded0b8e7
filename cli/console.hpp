// Standard output, standard error and signals. Any thread may call these.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace twiddle::cli {

using Json = nlohmann::ordered_json;

/// Writes at once. If it cannot, it asks the work to stop and writes no more. Once the work has
/// been asked to stop, it gives up on a reader that takes nothing for a second.
void print(std::string_view text);
/// For work that also writes files: from now on a failure of `print` does not stop it.
void outlive_closed_output();
/// Whether a failure of `print` is what asked the work to stop.
bool was_stopped_by_output();
/// Throws FileError if `print` failed, unless that was since its reader or its terminal had gone.
void check_printed();
void inform(std::string_view message);
// These two show the library's options as the command's flags.
void warn(std::string_view message);
void report_error(std::string_view message);
/// From now on nothing else is written.
void print_errors_only();

/// The start of every JSON result.
Json json_result(std::string_view device);
/// Null, if there is no value.
Json optional_json(const std::optional<double>& value);
/// The object on one line.
std::string to_line(const Json& json);

/// Users' text as valid UTF-8 on one line, fit for a terminal or a picture.
std::string printable(std::string_view text);
std::string lower_case(std::string_view text);

/// From now on a hangup, or the first Ctrl-C or SIGTERM, asks the work to stop. A second Ctrl-C or
/// SIGTERM ends the program.
void stop_on_signals();
bool stop_requested();

class Stopwatch {
public:
    [[nodiscard]] double seconds() const {
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// A line on standard error, if that is a terminal and the work takes more than a moment.
class ProgressBar {
public:
    ProgressBar(std::optional<std::uint64_t> total, std::string unit);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    void advance(std::uint64_t count);

private:
    std::optional<std::uint64_t> total_;
    std::string unit_;
    bool is_terminal_;
    Stopwatch stopwatch_;

    std::mutex mutex_;  // guards all below
    std::uint64_t done_ = 0;
    double next_draw_ = 0.3;
};

}  // namespace twiddle::cli
