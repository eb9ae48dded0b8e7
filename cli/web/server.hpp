// Serves one of the built-in pages, and the data that its script asks for.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "command.hpp"
#include "console.hpp"
#include "twiddle/color_map.hpp"

namespace twiddle::web {

struct ServeOptions {
    void declare(cli::Command& command, const std::string& help);
    /// Throws UsageError for options that do not go together.
    void check() const;

    bool is_on = false;
    std::optional<std::string> host;
    std::optional<std::size_t> port;
};

/// The largest whole number that a script holds exactly.
inline constexpr std::size_t max_whole = std::size_t{1} << 53;

/// A request's parameters. One that is missing or out of bounds throws UsageError.
class Query {
public:
    /// From pairs of names and values, in whatever container this version of cpp-httplib has.
    explicit Query(const auto& parameters) : parameters_(parameters.begin(), parameters.end()) {}

    [[nodiscard]] bool has(const std::string& name) const { return parameters_.contains(name); }
    [[nodiscard]] double number(const std::string& name, double lowest, double highest) const;
    [[nodiscard]] std::size_t whole(const std::string& name, std::size_t lowest,
                                    std::size_t highest) const;

private:
    [[nodiscard]] const std::string& text(const std::string& name) const;

    std::multimap<std::string, std::string> parameters_;
};

/// The form of all data: 4 bytes of length, that much JSON, and arrays. The arrays start at a
/// multiple of 4 bytes, and numbers are little-endian.
std::string pack(const cli::Json& header, std::string_view arrays = {});

template <class T>
void append(std::string& arrays, const std::vector<T>& values) {
    arrays.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

/// A word of a command that a page shows, as a shell would take it back.
std::string shell_word(const std::string& word);

/// So many colours of the pictures' scale, as 0xRRGGBB.
cli::Json palette(std::size_t colors, ColorMap map = ColorMap::heat);

class Server {
public:
    /// It runs on a thread of the server's, and returns what `pack` made. If it throws, the page
    /// gets the message.
    using Handler = std::function<std::string(const Query&)>;

    /// Takes the port at once, so that a busy one fails early. The page is a file of cli/web/pages.
    Server(const ServeOptions& options, const std::string& page);
    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    /// Waits for the handlers that are running.
    ~Server();

    void on_get(const std::string& path, const Handler& handler);
    void on_post(const std::string& path, const Handler& handler);
    /// Answers from now on, and says where.
    void start();
    /// Such as "http://127.0.0.1:8642/".
    [[nodiscard]] std::string url() const;
    /// Returns at Ctrl-C or SIGTERM.
    static void wait_for_stop();

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace twiddle::web
