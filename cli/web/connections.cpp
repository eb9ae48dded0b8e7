#include "web/connections.hpp"

#include <poll.h>

#include <limits>

namespace twiddle::web {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds patience{10};

}  // namespace

BoundedServer::BoundedServer() {
    new_task_queue = [] { return new httplib::ThreadPool{1}; };
    set_tcp_nodelay(true);
    set_keep_alive_timeout(patience.count());
    set_keep_alive_max_count(std::numeric_limits<int>::max());
    // The default is SO_REUSEPORT, under which two servers would split one port's requests.
    set_socket_options([](socket_t socket) {
        const int yes = 1;
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
    });
}

BoundedServer::~BoundedServer() {
    ending_ = true;
    connections_.clear();
}

bool BoundedServer::process_and_close_socket(socket_t socket) {
    std::erase_if(connections_, [](const std::future<void>& connection) {
        return connection.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
    });
    if (connections_.size() == max_connections) {
        close(socket);
        return false;
    }
    connections_.push_back(std::async(std::launch::async, [this, socket] {
        const std::shared_ptr<void> closer{nullptr, [socket](void* /*none*/) { close(socket); }};
        converse(socket);
    }));
    return true;
}

void BoundedServer::converse(socket_t socket) {
    constexpr std::string_view blank_line = "\r\n\r\n";
    std::string received;
    for (bool is_last = false; !is_last;) {
        const Clock::time_point start = Clock::now();
        while (received.find(blank_line) == std::string::npos) {
            const std::size_t held = received.size();
            if (held == max_request_bytes) {
                (void)send_all(socket,
                               "HTTP/1.1 431 Request Too Long\r\nConnection: close\r\n\r\n");
                return;
            }
            received.resize(max_request_bytes);
            const ssize_t count = await(socket, POLLIN, start)
                                      ? recv(socket, &received[held], received.size() - held, 0)
                                      : 0;
            if (count <= 0) {
                return;
            }
            received.resize(held + static_cast<std::size_t>(count));
        }
        const std::size_t length = received.find(blank_line) + blank_line.size();
        if (!send_all(socket, respond(received.substr(0, length), is_last))) {
            return;
        }
        received.erase(0, length);
    }
}

std::string BoundedServer::respond(const std::string& request, bool& is_last) {
    // The response lands in the same buffer, after the request.
    httplib::detail::BufferStream stream;
    stream.write(request.data(), request.size());
    // Ranges could multiply a response, and compression would slow it.
    const std::function<void(httplib::Request&)> simplify = [](httplib::Request& parsed) {
        parsed.ranges.clear();
        parsed.headers.erase("Accept-Encoding");
    };
    // Later versions of the library also want the addresses of the two ends.
    [&](auto& server) {
        if constexpr (requires { server.process_request(stream, false, is_last, simplify); }) {
            server.process_request(stream, false, is_last, simplify);
        } else {
            server.process_request(stream, "", 0, "", 0, false, is_last, simplify);
        }
    }(*this);
    std::string response = stream.get_buffer().substr(request.size());
    is_last = is_last || !response.starts_with("HTTP/1.1 200");
    return response;
}

bool BoundedServer::await(socket_t socket, short event, Clock::time_point since) const {
    constexpr int milliseconds = 100;
    pollfd request{socket, event, 0};
    while (!ending_ && Clock::now() - since < patience) {
        if (poll(&request, 1, milliseconds) > 0) {
            return true;
        }
    }
    return false;
}

bool BoundedServer::send_all(socket_t socket, std::string_view bytes) const {
    while (!bytes.empty() && await(socket, POLLOUT, Clock::now())) {
        const ssize_t count =
            ::send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN && errno != EINTR) {
            return false;
        }
        bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return bytes.empty();
}

}  // namespace twiddle::web
