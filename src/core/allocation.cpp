#include "core/allocation.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

/// Orders the follower after the queue, and returns whether it could.
bool hands_over(Queue& queue, Queue& follower) noexcept {
    try {
        follower.follow(queue);
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace

bool Allocation::Use::conflicts(std::size_t first, std::size_t last, Access other) const {
    return begin < last && first < end && (access == Access::write || other == Access::write);
}

Allocation::Allocation(std::shared_ptr<Backend> backend, Memory memory)
    : backend_(std::move(backend)), memory_(std::move(memory)) {
    constexpr std::size_t usual_queues = 8;
    uses_.reserve(usual_queues);
}

Allocation::Allocation(std::shared_ptr<Backend> backend, std::byte* borrowed,
                       std::shared_ptr<Queue> home)
    : Allocation(std::move(backend), Memory{borrowed, [](std::byte* /*address*/) {}}) {
    is_borrowed_ = true;
    home_ = std::move(home);
}

Allocation::~Allocation() {
    for (const Use& use : uses_) {
        const auto queue = use.queue.lock();
        if (queue && !(is_borrowed_ && queue->is_done()) &&
            !(home_ && hands_over(*queue, *home_))) {
            queue->drain();
        }
    }
    if (home_) {
        home_->detach();
    }
}

void Allocation::order(const std::shared_ptr<Queue>& queue, std::size_t begin, std::size_t end,
                       Access access) {
    const std::scoped_lock lock{mutex_};
    if (home_) {
        queue->follow(*home_);
    }
    const bool ordered_already = latest_.queue.lock() == queue && latest_.begin <= begin &&
                                 end <= latest_.end && access <= latest_.access;
    if (ordered_already) {
        return;
    }
    std::erase_if(uses_, [](const Use& use) { return use.queue.expired(); });
    bool known = false;
    for (Use& use : uses_) {
        const auto other = use.queue.lock();
        if (other == queue) {
            use = {queue, std::min(use.begin, begin), std::max(use.end, end),
                   std::max(use.access, access)};
            known = true;
        } else if (other && use.conflicts(begin, end, access)) {
            queue->follow(*other);
        }
    }
    latest_ = {queue, begin, end, access};
    if (!known) {
        uses_.push_back(latest_);
    }
}

void Allocation::wait(std::size_t begin, std::size_t end, Access access) {
    std::unique_lock lock{mutex_};
    const std::vector<Use> uses = uses_;
    lock.unlock();
    if (home_) {
        home_->wait();
    }
    for (const Use& use : uses) {
        const auto queue = use.queue.lock();
        if (queue && use.conflicts(begin, end, access)) {
            queue->wait();
        }
    }
}

void check_device(const Region& region, const Backend& backend) {
    if (!region.allocation) {
        if (region.bytes() != 0) {
            throw StateError("this buffer or view was moved from");
        }
        return;
    }
    const std::string& home = region.allocation->backend().info().id;
    if (home != backend.info().id) {
        throw ArgumentError(concat("the data is on ", home, " but is used on ", backend.info().id,
                                   "; download it and upload it there"));
    }
}

bool overlap(const Region& first, const Region& second) {
    const std::less<const std::byte*> before;
    return before(first.address(), second.address() + second.bytes()) &&
           before(second.address(), first.address() + first.bytes());
}

std::byte* acquire(const Region& region, const std::shared_ptr<Queue>& queue, Access access) {
    if (region.allocation) {
        region.allocation->order(queue, region.offset, region.offset + region.bytes(), access);
    }
    return region.address();
}

}  // namespace twiddle::detail
