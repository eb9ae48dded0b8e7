#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/backend.hpp"
#include "twiddle/view.hpp"

namespace twiddle::detail {

enum class Access : std::uint8_t { read, write };

/// The memory behind views, and the queues that have used it.
///
/// Each plan has its own queue, so this is what orders one plan's reads after another's writes.
/// Nothing is recorded on a stream until a second queue touches the same bytes, and so a plan that
/// runs again and again on one buffer pays nothing.
class Allocation {
public:
    Allocation(std::shared_ptr<Backend> backend, Memory memory);
    /// Borrowed memory may have a `home`: a queue on its owner's stream. Every use then follows the
    /// work that is on that stream, and at the end that stream, not the host, waits for the uses.
    Allocation(std::shared_ptr<Backend> backend, std::byte* borrowed, std::shared_ptr<Queue> home);
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation();

    [[nodiscard]] std::byte* data() const { return memory_.get(); }
    [[nodiscard]] const Backend& backend() const { return *backend_; }

    /// Orders the next work on `queue` after other queues' conflicting uses of [begin, end).
    void order(const std::shared_ptr<Queue>& queue, std::size_t begin, std::size_t end,
               Access access);
    /// Waits for the uses of [begin, end) that conflict with an `access` by the host.
    void wait(std::size_t begin, std::size_t end, Access access);

private:
    /// The span of all that one queue has touched.
    struct Use {
        std::weak_ptr<Queue> queue;
        std::size_t begin = 0;
        std::size_t end = 0;
        Access access = Access::read;

        [[nodiscard]] bool conflicts(std::size_t first, std::size_t last, Access other) const;
    };

    std::shared_ptr<Backend> backend_;
    Memory memory_;
    bool is_borrowed_ = false;
    std::shared_ptr<Queue> home_;
    std::mutex mutex_;
    std::vector<Use> uses_;
    Use latest_;
};

/// Throws ArgumentError unless the region lives on this device.
void check_device(const Region& region, const Backend& backend);

bool overlap(const Region& first, const Region& second);

/// The address of a region, for use by the next work on `queue`.
std::byte* acquire(const Region& region, const std::shared_ptr<Queue>& queue, Access access);

}  // namespace twiddle::detail
