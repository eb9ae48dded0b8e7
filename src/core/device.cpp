#include "twiddle/device.hpp"

#include <utility>

#include "core/allocation.hpp"
#include "core/backend.hpp"
#include "core/cpu_backend.hpp"
#include "core/profiler.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

using detail::Access;
using detail::concat;
using detail::Region;

namespace {

Region whole(const std::shared_ptr<detail::Backend>& backend, detail::Memory memory,
             const Shape& shape, std::size_t element) {
    return {std::make_shared<detail::Allocation>(backend, std::move(memory)), 0, element, shape};
}

void check_same_size(std::size_t host_bytes, const Shape& shape, std::size_t element) {
    if (host_bytes / element != shape.size()) {
        throw ArgumentError(concat("host data of shape [", host_bytes / element,
                                   "] and device data of shape ", to_string(shape),
                                   " differ in size"));
    }
}

void wait_until_free(const Region& region, const detail::Backend& backend, Access access) {
    detail::check_device(region, backend);
    if (region.allocation) {
        region.allocation->wait(region.offset, region.offset + region.bytes(), access);
    }
}

void copy_now(detail::Backend& backend, void* target, const void* source, std::size_t bytes) {
    const auto queue = backend.make_queue(nullptr);
    queue->copy(target, source, bytes);
    queue->wait();
}

/// Calls `take(device)` for each usable GPU until it returns false. Returns the last problem met.
template <class Take>
std::string visit_gpus(const Take& take) {
    std::string problem;
    int count = 1;
    for (int index = 0; index < count; ++index) {
        try {
            count = detail::count_gpus();
            if (!take(Device::gpu(index))) {
                break;
            }
        } catch (const Error& error) {
            problem = error.what();
        }
    }
    return problem;
}

}  // namespace

DeviceList list_devices() {
    DeviceList list{{Device::cpu().info()}, {}};
    list.gpu_problem = visit_gpus([&](const Device& gpu) {
        list.devices.push_back(gpu.info());
        return true;
    });
    return list;
}

std::string unusable_gpu() {
    bool is_usable = false;
    const std::string problem = visit_gpus([&](const Device& /*gpu*/) {
        is_usable = true;
        return false;
    });
    return !is_usable && detail::has_card() ? problem : "";
}

Device::Device(std::shared_ptr<detail::Backend> backend) : backend_(std::move(backend)) {}

Device Device::cpu(unsigned threads) {
    if (threads > max_threads) {
        throw ArgumentError(concat(threads, " threads are too many; the most is ", max_threads));
    }
    return Device{
        std::make_shared<detail::CpuBackend>(threads != 0 ? threads : detail::available_cores())};
}

Device Device::gpu(int index) {
    const int count = detail::count_gpus();
    if (index < 0 || index >= count) {
        throw DeviceError(
            concat("there is no gpu:", index, "; this machine's last card is gpu:", count - 1));
    }
    return Device{detail::open_gpu(index)};
}

Device Device::best(unsigned threads) {
    Device choice = cpu(threads);
    visit_gpus([&](const Device& gpu) {
        choice = gpu;
        return false;
    });
    return choice;
}

int Device::count_gpus() {
    try {
        return detail::count_gpus();
    } catch (const DeviceError&) {
        return 0;
    }
}

Device Device::parse(std::string_view name, unsigned threads) {
    constexpr std::string_view numbered = "gpu:";
    if (name == "auto") {
        return best(threads);
    }
    if (name == "cpu") {
        return cpu(threads);
    }
    if (name == "gpu") {
        return gpu(0);
    }
    if (name.starts_with(numbered)) {
        if (const auto index = detail::to_number<int>(name.substr(numbered.size()))) {
            return gpu(*index);
        }
    }
    throw ArgumentError(
        concat("unknown device ", detail::quote(name), "; use auto, cpu, gpu or gpu:N"));
}

const DeviceInfo& Device::info() const {
    return backend_->info();
}

bool Device::is_gpu() const {
    return backend_->is_gpu();
}

Region Device::allocate_zeros(const Shape& shape, std::size_t element) const {
    const std::size_t bytes = detail::checked_product(shape.size(), element);
    Region region = whole(backend_, backend_->allocate(bytes), shape, element);
    const auto queue = backend_->make_queue(nullptr);
    queue->fill(region.address(), 0, bytes);
    queue->wait();
    return region;
}

Region Device::allocate_copy(std::span<const std::byte> host, const Shape& shape,
                             std::size_t element) const {
    const detail::ProfilerRange range;
    check_same_size(host.size(), shape, element);
    return whole(backend_, backend_->upload(host), shape, element);
}

Region Device::borrow(const void* address, const Shape& shape, std::size_t element,
                      std::optional<CudaStream> stream) const {
    const std::size_t bytes = detail::checked_product(shape.size(), element);
    if (bytes != 0) {
        if (address == nullptr) {
            throw ArgumentError("cannot wrap a null pointer");
        }
        backend_->check_ownership(address, bytes);
        // std::complex asks for half of what a card needs, and a fault there ends its context.
        if (is_gpu() && (element == 8 || element == 16) &&
            reinterpret_cast<std::uintptr_t>(address) % element != 0) {
            throw ArgumentError(concat("the memory to wrap must be aligned to its elements of ",
                                       element, " bytes"));
        }
    }
    // The view's element type keeps const memory from being written.
    auto* const data = static_cast<std::byte*>(const_cast<void*>(address));
    auto home =
        stream ? backend_->make_queue(*stream != nullptr ? *stream : backend_->default_stream())
               : nullptr;
    return {std::make_shared<detail::Allocation>(backend_, data, std::move(home)), 0, element,
            shape};
}

void Device::write(std::span<const std::byte> host, const Region& target) const {
    const detail::ProfilerRange range;
    check_same_size(host.size(), target.shape, target.element_bytes);
    wait_until_free(target, *backend_, Access::write);
    copy_now(*backend_, target.address(), host.data(), host.size());
}

void Device::read(const Region& source, std::span<std::byte> host) const {
    const detail::ProfilerRange range;
    check_same_size(host.size(), source.shape, source.element_bytes);
    wait_until_free(source, *backend_, Access::read);
    copy_now(*backend_, host.data(), source.address(), host.size());
}

void Device::wait_for(const Region& region) const {
    wait_until_free(region, *backend_, Access::write);
}

}  // namespace twiddle
