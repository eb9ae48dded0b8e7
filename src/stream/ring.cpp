#include "stream/ring.hpp"

#include <algorithm>
#include <utility>

#include "core/sizes.hpp"

namespace twiddle::detail {

Ring::Ring(std::shared_ptr<Backend> backend, const RingOptions& options, const MakeProcessor& make)
    : backend_(std::move(backend)),
      when_full_(options.when_full),
      work_(backend_->make_queue(nullptr)),
      processor_(make(*backend_, *work_)),
      layout_(processor_->layout()) {
    if (options.slots > RingOptions::max_slots) {
        throw ArgumentError(
            concat("a ring has at most ", RingOptions::max_slots, " slots, not ", options.slots));
    }
    // Four keep the three steps busy while the user holds one. Small blocks get some slack too.
    constexpr std::size_t ring_bytes = 8 * mebibyte;
    const std::size_t usual = std::clamp<std::size_t>(
        ring_bytes / std::max(layout_.input_bytes, layout_.output_bytes), 4, 16);
    make_slots(options.slots != 0 ? options.slots : usual);
}

Ring::~Ring() {
    drain();
}

void Ring::make_slots(std::size_t count) {
    const std::size_t total = checked_product(
        count, checked_product(2, std::max(layout_.input_bytes, layout_.output_bytes)));
    if (total > backend_->info().memory) {
        throw MemoryError(concat("a ring of ", count, " slots needs ", describe_bytes(total),
                                 "; use smaller blocks"));
    }
    if (backend_->is_gpu() && !layout_.reads_host) {
        upload_ = backend_->make_queue(nullptr);
    }
    if (backend_->is_gpu() && !layout_.writes_host) {
        download_ = backend_->make_queue(nullptr);
    }
    slots_.resize(count);
    order_.resize(count);
    free_.reserve(count);
    for (Slot& slot : slots_) {
        slot.input = backend_->allocate_pinned(layout_.input_bytes);
        slot.output = backend_->allocate_pinned(layout_.output_bytes);
        std::fill_n(slot.input.get(), layout_.input_bytes, std::byte{0});
        if (upload_) {
            slot.device_input = backend_->allocate(layout_.input_bytes);
        }
        if (download_) {
            slot.device_output = backend_->allocate(layout_.output_bytes);
        }
        slot.done = last_queue().make_fence();
        free_.push_back(free_.size());
    }
}

void Ring::drain() noexcept {
    for (Queue* const queue : {upload_.get(), work_.get(), download_.get()}) {
        if (queue != nullptr) {
            queue->drain();
        }
    }
}

void Ring::check_open() const {
    if (is_closed_) {
        throw StateError("this channel is closed");
    }
    if (is_abandoned_) {
        throw StateError("this channel's receiver is gone, so nothing would read the block");
    }
}

std::optional<std::size_t> Ring::acquire() {
    std::unique_lock lock{mutex_};
    if (is_split_ && when_full_ == WhenFull::block) {
        changed_.wait(lock, [this] { return !free_.empty() || is_abandoned_ || is_closed_; });
    }
    check_open();
    if (free_.empty() && when_full_ == WhenFull::block) {
        throw StateError(concat("all ", size(),
                                " slots of this channel are in use, and waiting would never end; "
                                "receive and drop a result first, or split the channel"));
    }
    if (free_.empty()) {
        ++dropped_;
        follows_a_gap_ = true;
        return std::nullopt;
    }
    const std::size_t slot = free_.back();
    free_.pop_back();
    return slot;
}

void Ring::place_fence() {
    if (unfenced_ != nullptr) {
        unfenced_->done->place();
        unfenced_ = nullptr;
    }
}

void Ring::enqueue(Slot& slot, bool follows_a_gap) {
    place_fence();
    if (upload_) {
        upload_->copy(slot.device_input.get(), slot.input.get(), layout_.input_bytes);
        work_->follow(*upload_);
    }
    slot.frames =
        processor_->run((upload_ ? slot.device_input : slot.input).get(),
                        (download_ ? slot.device_output : slot.output).get(), follows_a_gap);
    if (download_) {
        download_->follow(*work_);
        download_->copy(slot.output.get(), slot.device_output.get(), layout_.output_bytes);
    }
    if (is_split_) {
        slot.done->place();
    } else {
        unfenced_ = &slot;
    }
}

void Ring::submit(std::size_t slot) {
    std::unique_lock lock{mutex_};
    check_open();
    lock.unlock();
    slots_[slot].submitted = Clock::now();
    try {
        enqueue(slots_[slot], std::exchange(follows_a_gap_, true));
    } catch (...) {
        drain();  // Part of the work may be using the slot.
        throw;
    }
    follows_a_gap_ = false;
    lock.lock();
    slots_[slot].index = submitted_ + dropped_;
    order_[submitted_++ % size()] = slot;
    changed_.notify_all();
}

bool Ring::finish(const Slot& slot, bool wait) {
    if (!wait) {
        place_fence();
        return slot.done->reached();
    }
    if (&slot == unfenced_) {
        last_queue().wait();
        unfenced_ = nullptr;
    } else {
        slot.done->wait();
    }
    return true;
}

std::optional<std::size_t> Ring::receive(bool wait) {
    std::unique_lock lock{mutex_};
    const auto in_flight = [this] { return latencies_.count() < submitted_; };
    if (wait && is_split_) {
        changed_.wait(lock, [&] { return in_flight() || is_closed_; });
    }
    if (!in_flight()) {
        return std::nullopt;
    }
    const std::size_t slot = order_[latencies_.count() % size()];
    lock.unlock();
    if (!finish(slots_[slot], wait)) {
        return std::nullopt;
    }
    lock.lock();
    latencies_.add(std::chrono::duration<double>(Clock::now() - slots_[slot].submitted).count());
    return slot;
}

void Ring::release(std::size_t slot) {
    const std::scoped_lock lock{mutex_};
    free_.push_back(slot);
    changed_.notify_all();
}

void Ring::split() {
    place_fence();
    const std::scoped_lock lock{mutex_};
    is_split_ = true;
}

void Ring::close() {
    const std::scoped_lock lock{mutex_};
    is_closed_ = true;
    changed_.notify_all();
}

void Ring::abandon() {
    const std::scoped_lock lock{mutex_};
    is_abandoned_ = true;
    changed_.notify_all();
}

std::span<std::byte> Ring::input(std::size_t slot) const {
    return {slots_[slot].input.get(), layout_.input_bytes};
}

std::span<std::byte> Ring::output(std::size_t slot) const {
    return {slots_[slot].output.get(), layout_.output_bytes};
}

Traces Ring::traces(std::size_t slot) const {
    return processor_->traces(slots_[slot].output.get(), slots_[slot].frames);
}

ChannelStats Ring::stats() {
    const std::scoped_lock lock{mutex_};
    return {submitted_,
            latencies_.count(),
            dropped_,
            latencies_.percentile(0.5),
            latencies_.percentile(0.99),
            latencies_.max()};
}

}  // namespace twiddle::detail
