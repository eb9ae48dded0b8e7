#pragma once

#include <httplib.h>

#include <atomic>
#include <future>
#include <list>

namespace twiddle::web {

/// cpp-httplib's server, with bounds. By itself it takes in a request of any length, and a few idle
/// clients can hold all its threads. Here each connection has a thread, and a request is handed
/// over only once it is whole and known to be short. No request has a body.
class BoundedServer : public httplib::Server {
public:
    static constexpr std::size_t max_connections = 64;
    static constexpr std::size_t max_request_bytes = 16384;

    BoundedServer();
    /// It must have stopped listening.
    ~BoundedServer() override;

private:
    bool process_and_close_socket(socket_t socket) override;
    void converse(socket_t socket);
    [[nodiscard]] std::string respond(const std::string& request, bool& is_last);
    /// Returns false if the client has kept it waiting too long, or the server is ending.
    [[nodiscard]] bool await(socket_t socket, short event,
                             std::chrono::steady_clock::time_point since) const;
    [[nodiscard]] bool send_all(socket_t socket, std::string_view bytes) const;

    std::atomic<bool> ending_ = false;
    std::list<std::future<void>> connections_;  // used by the one thread of the task queue
};

}  // namespace twiddle::web
