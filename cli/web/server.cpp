#include "web/server.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <httplib.h>
#include <unistd.h>

#include <future>
#include <nlohmann/json.hpp>
#include <random>
#include <thread>

#include "numbers.hpp"
#include "outputs.hpp"
#include "team.hpp"
#include "twiddle/error.hpp"

// The cpp-httplib of Ubuntu 22.04 takes only C strings in several calls.
// NOLINTBEGIN(readability-redundant-string-cstr)

namespace twiddle::web {
namespace {

using cli::UsageError;
using httplib::Request;
using httplib::Response;

constexpr int usual_port = 8642;

/// The files of cli/web/pages, by name.
const std::map<std::string, std::string_view>& files() {
    using namespace std::string_view_literals;
    static const std::map<std::string, std::string_view> all{
#include "pages.inc"
    };
    return all;
}

void refuse(Response& response, int status, const std::string& reason) {
    response.status = status;
    response.set_content(cli::printable(reason), "text/plain; charset=utf-8");
}

/// Another site can point a name of its own at this machine, but not an address or these names. The
/// port may be any, since a tunnel changes it.
bool is_our_host(const std::string& header, const std::string& given) {
    const bool is_bracketed = header.starts_with('[');
    const std::string host = cli::lower_case(is_bracketed ? header.substr(1, header.find(']') - 1)
                                                          : header.substr(0, header.find(':')));
    in6_addr address{};
    std::array<char, 256> buffer{};
    gethostname(buffer.data(), buffer.size() - 1);
    const std::string machine = cli::lower_case(buffer.data());
    return inet_pton(is_bracketed ? AF_INET6 : AF_INET, host.c_str(), &address) == 1 ||
           host == "localhost" || host == cli::lower_case(given) || host == machine ||
           host == machine + ".local";
}

/// Returns false, with the response filled in, for a request that must not be answered.
bool admit(const Request& request, Response& response, const std::string& given_host) {
    const std::string host = request.get_header_value("Host");
    const std::string site = request.get_header_value("Sec-Fetch-Site");
    const std::string length = request.get_header_value("Content-Length");
    if (request.get_header_value_count("Host") != 1 || !is_our_host(host, given_host)) {
        refuse(response, 403, "this server does not go by that name; give it with --host");
    } else if ((request.has_header("Origin") &&
                request.get_header_value("Origin") != "http://" + host) ||
               (request.path != "/" && !site.empty() && site != "same-origin" && site != "none")) {
        refuse(response, 403, "only this server's own page may ask");
    } else if ((!length.empty() && length != "0") || request.has_header("Transfer-Encoding")) {
        refuse(response, 413, "no request has a body");
    } else {
        return true;
    }
    return false;
}

void configure_connections(httplib::Server& server) {
    constexpr std::size_t threads = 64;
    constexpr std::chrono::seconds timeout{5};
    server.new_task_queue = [] { return new httplib::ThreadPool{threads}; };
    server.set_tcp_nodelay(true);
    server.set_read_timeout(timeout);
    server.set_write_timeout(timeout);
    // The body of a refused request is never read, and must not be taken for a second request.
    server.set_keep_alive_max_count(1);
    // Browsers open spare connections, and stopping the server waits for them to time out.
    server.set_keep_alive_timeout(1);
    // The default is SO_REUSEPORT, under which two servers would split one port's requests.
    server.set_socket_options([](int socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
    server.set_error_handler(
        httplib::Server::Handler{[](const Request& request, Response& response) {
            // cpp-httplib answers with a bare 400 if it has a request line and cannot read the
            // headers.
            if (response.status == 400 && response.body.empty() && !request.path.empty()) {
                refuse(response, 431, "the request's headers are too long, or did not end");
            }
        }});
}

httplib::Server::Handler answer_with(const Server::Handler& handler) {
    return [handler](const Request& request, Response& response) {
        try {
            std::string reply;
            cli::check_usage([&] { reply = handler(Query{request.params}); });
            response.set_content(reply, "application/octet-stream");
        } catch (const UsageError& error) {
            refuse(response, 400, error.what());
        } catch (const std::exception& error) {
            refuse(response, 500, error.what());
        }
    };
}

}  // namespace

void ServeOptions::declare(cli::Command& command, const std::string& help) {
    command.flag("--serve", help, is_on);
    command.option(
        {"--host", "ADDRESS",
         "Address to serve on; 0.0.0.0 lets anyone on the network in (default: 127.0.0.1)"},
        host, cli::parse_text);
    command.option(
        {"--port", "N",
         "Port to serve on; 0 picks a free port (default: 8642, or a free port if that is busy)"},
        port, cli::count_between(0, 65535));
}

void ServeOptions::check() const {
    if (!is_on && (host || port)) {
        throw UsageError("--host and --port say where to --serve; give that too");
    }
    if (host && host->empty()) {
        throw UsageError("--host is empty; give an address, such as 127.0.0.1 or 0.0.0.0");
    }
    if (is_on && !cli::team().is_single_rank()) {
        throw UsageError("--serve runs in one process; use twiddle");
    }
}

const std::string& Query::text(const std::string& name) const {
    if (parameters_.count(name) != 1) {
        throw UsageError(fmt::format("'{}' must be given once", name));
    }
    return parameters_.find(name)->second;
}

double Query::number(const std::string& name, double lowest, double highest) const {
    const double value = cli::parse_number(text(name));
    if (value < lowest || value > highest) {
        throw UsageError(fmt::format("'{}' must be from {:g} to {:g}", name, lowest, highest));
    }
    return value;
}

std::size_t Query::whole(const std::string& name, std::size_t lowest, std::size_t highest) const {
    return cli::count_between(lowest, highest)(text(name));
}

std::string pack(const cli::Json& header, std::string_view arrays) {
    static_assert(std::endian::native == std::endian::little);
    std::string json = cli::to_line(header);
    json.resize((json.size() + 3) / 4 * 4, ' ');
    const auto length = static_cast<std::uint32_t>(json.size());
    return (std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + json)
        .append(arrays);
}

std::string shell_word(const std::string& word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view{"_-+=.,/:@%"}.find(static_cast<char>(letter)) != std::string::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
        return word;
    }
    // Control characters and broken UTF-8 would not survive the page, so they go as escapes.
    const bool is_text = cli::printable(word) == word;
    std::string quoted = is_text ? "'" : "$'";
    for (const char letter : word) {
        if (!is_text && !is_plain(static_cast<unsigned char>(letter))) {
            quoted += fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
        } else {
            quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
        }
    }
    return quoted + "'";
}

cli::Json palette(std::size_t colors, ColorMap map) {
    cli::Json list = cli::Json::array();
    for (std::size_t index = 0; index < colors; ++index) {
        list.push_back(
            color_at(map, (static_cast<double>(index) + 0.5) / static_cast<double>(colors)));
    }
    return list;
}

struct Server::State {
    std::string host;
    int port = 0;
    httplib::Server server;
    std::future<void> listener;
};

Server::Server(const ServeOptions& options, const std::string& page)
    : state_(std::make_unique<State>()) {
    const std::string& host = state_->host = options.host.value_or("127.0.0.1");
    httplib::Server& server = state_->server;
    configure_connections(server);
    int& port = state_->port = static_cast<int>(options.port.value_or(usual_port));
    if (port == 0 || !server.bind_to_port(host.c_str(), port)) {
        port = options.port.value_or(0) == 0 ? server.bind_to_any_port(host.c_str()) : -1;
    }
    if (port < 0) {
        throw Error(fmt::format(
            "cannot listen on {}{}; check that it is this machine's, and try another --port", host,
            options.port ? fmt::format(", port {}", *options.port) : ""));
    }
    server.set_default_headers(
        {{"Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"},
         {"X-Content-Type-Options", "nosniff"},
         {"Cache-Control", "no-store"},
         // A page that outlives its server reloads when this changes.
         {"Twiddle-Run", std::to_string(std::random_device{}())}});
    server.set_pre_routing_handler([host, page](const Request& request, Response& response) {
        using Outcome = httplib::Server::HandlerResponse;
        // Many ranges would multiply the size of a response, so every response is sent whole.
        const_cast<Request&>(request).ranges.clear();
        if (!admit(request, response, host)) {
            return Outcome::Handled;
        }
        const auto file = std::ranges::find_if(files(), [&](const auto& entry) {
            return "/" + entry.first == (request.path == "/" ? "/" + page : request.path);
        });
        if (file == files().end() || request.method != "GET") {
            return Outcome::Unhandled;
        }
        const std::string kind = cli::kind_of(file->first);
        const std::string type = kind == "svg" ? "image/svg+xml"
                                               : fmt::format("text/{}; charset=utf-8",
                                                             kind == "js" ? "javascript" : kind);
        response.set_content(std::string{file->second}, type.c_str());
        return Outcome::Handled;
    });
}

Server::~Server() {
    // A stop that comes before the listener has started is lost, so it waits for that.
    std::future<void>& listener = state_->listener;
    while (listener.valid() &&
           listener.wait_for(std::chrono::milliseconds{1}) != std::future_status::ready) {
        if (state_->server.is_running()) {
            state_->server.stop();
            listener.wait();
        }
    }
}

void Server::on_get(const std::string& path, const Handler& handler) {
    state_->server.Get(path, answer_with(handler));
}

void Server::on_post(const std::string& path, const Handler& handler) {
    state_->server.Post(path, answer_with(handler));
}

void Server::start() {
    cli::stop_on_signals();
    cli::outlive_closed_output();
    state_->listener =
        std::async(std::launch::async, [this] { state_->server.listen_after_bind(); });
    cli::inform(fmt::format("serving {} until Ctrl-C", url()));
}

std::string Server::url() const {
    const std::string& host = state_->host;
    return fmt::format("http://{}:{}/",
                       host.find(':') != std::string::npos ? "[" + host + "]" : host, state_->port);
}

void Server::wait_for_stop() {
    while (!cli::stop_requested()) {
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
}

}  // namespace twiddle::web

// NOLINTEND(readability-redundant-string-cstr)
