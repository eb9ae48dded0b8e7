#include "core/gpu/gpu_backend.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>

#include "core/gpu/probe.hpp"
#include "core/gpu/stream_queue.hpp"
#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::gpu {

using detail::concat;
using detail::describe_bytes;
using detail::Memory;

namespace {

/// Freed memory up to this much, of each kind, is kept for the next plan.
constexpr std::uint64_t kept_bytes = 256 * detail::mebibyte;

/// Makes a newer card behave as the oldest that is supported, so that tests reach those paths.
bool act_as_oldest_card() {
    return detail::environment_flag("TWIDDLE_GPU_BASELINE");
}

DeviceInfo describe_gpu(int index, const cudaDeviceProp& properties) {
    return {.id = concat("gpu:", index),
            .name = properties.name,
            .architecture = concat("sm_", properties.major, properties.minor),
            .memory = properties.totalGlobalMem,
            .processors = static_cast<unsigned>(properties.multiProcessorCount)};
}

cudaMemPool_t make_pool(int index) {
    cudaMemPoolProps settings{};
    settings.allocType = cudaMemAllocationTypePinned;
    settings.location.type = cudaMemLocationTypeDevice;
    settings.location.id = index;
    cudaMemPool_t pool = nullptr;
    check(cudaMemPoolCreate(&pool, &settings), "create a memory pool");
    std::uint64_t threshold = kept_bytes;
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
          "set up a memory pool");
    return pool;
}

}  // namespace

GpuBackend::GpuBackend(int index, const cudaDeviceProp& properties)
    : Backend(describe_gpu(index, properties)),
      index_(index),
      shared_memory_limit_(properties.sharedMemPerBlockOptin) {
    const CurrentDevice current{index_};
    const RelaxedCapture relaxed;
    check(cudaSetDevice(index_), "start the card");
    const int compiled_for = kernel_architecture();
    if (10 * properties.major + properties.minor < 75) {
        throw DeviceError(
            concat(info().name, " (", info().architecture, ") is older than sm_75; use the CPU"));
    }
    if (compiled_for == 0) {
        throw DeviceError(concat(
            "this build has no code for ", info().name, " (", info().architecture,
            "); build it with CUDAARCHS=", properties.major, properties.minor, " or use the CPU"));
    }
    constexpr int first_with_clusters = 90;
    has_clusters_ = properties.clusterLaunch != 0 && compiled_for >= first_with_clusters;
    pool_stream_ = make_stream();
    if (properties.memoryPoolsSupported != 0) {
        pool_ = make_pool(index_);
    }
}

std::size_t GpuBackend::shared_memory_limit() const {
    constexpr std::size_t oldest_limit = 64 * detail::kibibyte;
    return act_as_oldest_card() ? oldest_limit : shared_memory_limit_;
}

bool GpuBackend::has_clusters() const {
    return has_clusters_ && !act_as_oldest_card();
}

Memory GpuBackend::allocate(std::size_t bytes) {
    const CurrentDevice current{index_};
    const RelaxedCapture relaxed;
    // Whole words, since atomic operations on a byte touch its word.
    const std::size_t size = detail::round_up(std::max<std::size_t>(bytes, 1), sizeof(unsigned));
    void* address = nullptr;
    cudaError_t status = cudaErrorMemoryAllocation;
    if (bytes <= info().memory) {
        status = pool_ != nullptr
                     ? cudaMallocFromPoolAsync(&address, size, pool_, pool_stream_.get())
                     : cudaMalloc(&address, size);
    }
    if (status != cudaSuccess) {
        check(status, concat("allocate ", describe_bytes(bytes), " of the ",
                             describe_bytes(info().memory), " on ", info().id));
    }
    Memory memory{static_cast<std::byte*>(address), [this](std::byte* block) { release(block); }};
    if (size != bytes) {
        check(cudaMemsetAsync(memory.get() + bytes, 0, size - bytes, pool_stream_.get()),
              "allocate memory");
    }
    check(cudaStreamSynchronize(pool_stream_.get()), "allocate memory");
    return memory;
}

Memory GpuBackend::upload(std::span<const std::byte> bytes) {
    const RelaxedCapture relaxed;
    return Backend::upload(bytes);
}

void GpuBackend::release(std::byte* address) noexcept {
    // These fail only on a card that has failed already, or while the process ends.
    const RelaxedCapture relaxed;
    if (pool_ != nullptr) {
        cudaFreeAsync(address, pool_stream_.get());
        cudaStreamSynchronize(pool_stream_.get());
    } else {
        cudaFree(address);
    }
}

Memory GpuBackend::allocate_pinned(std::size_t bytes) {
    constexpr std::size_t smallest = 4 * detail::kibibyte;
    // Eight sizes to an octave: few enough that blocks are reused, and at most 1/8 is wasted.
    const std::size_t size =
        detail::round_up(std::max(bytes, smallest), std::max(smallest, std::bit_floor(bytes) / 8));
    const auto give_back = [this, size](std::byte* block) { release_pinned(block, size); };
    {
        const std::scoped_lock lock{pinned_mutex_};
        const auto idle = std::ranges::find(idle_pinned_, size, std::ranges::size);
        if (idle != idle_pinned_.end()) {
            std::byte* const block = idle->data();
            idle_pinned_.erase(idle);
            idle_pinned_bytes_ -= size;
            return {block, give_back};
        }
    }
    const CurrentDevice current{index_};
    const RelaxedCapture relaxed;
    void* address = nullptr;
    check(cudaHostAlloc(&address, size, cudaHostAllocMapped),
          concat("pin ", describe_bytes(size), " of host memory"));
    return {static_cast<std::byte*>(address), give_back};
}

void GpuBackend::release_pinned(std::byte* address, std::size_t bytes) noexcept {
    const RelaxedCapture relaxed;
    if (bytes > kept_bytes) {
        cudaFreeHost(address);
        return;
    }
    // The oldest blocks make way, or the sizes of jobs long past would fill the store for good.
    std::unique_lock lock{pinned_mutex_};
    idle_pinned_.emplace_front(address, bytes);
    idle_pinned_bytes_ += bytes;
    while (idle_pinned_bytes_ > kept_bytes) {
        const std::span<std::byte> oldest = idle_pinned_.back();
        idle_pinned_.pop_back();
        idle_pinned_bytes_ -= oldest.size();
        lock.unlock();  // Freeing waits for the card.
        cudaFreeHost(oldest.data());
        lock.lock();
    }
}

void GpuBackend::check_ownership(const void* address, std::size_t bytes) {
    const CurrentDevice current{index_};
    const auto* const first = static_cast<const std::byte*>(address);
    for (const std::byte* const end : {first, first + (bytes - 1)}) {
        cudaPointerAttributes attributes{};
        check(cudaPointerGetAttributes(&attributes, end), "look up a pointer");
        if (attributes.type != cudaMemoryTypeManaged &&
            (attributes.type != cudaMemoryTypeDevice || attributes.device != index_)) {
            throw ArgumentError(concat("the ", bytes, " bytes to wrap are not device memory of ",
                                       info().id, "; use upload for host memory"));
        }
    }
}

std::shared_ptr<detail::Queue> GpuBackend::make_queue(CudaStream stream) {
    return std::make_shared<StreamQueue>(index_, stream);
}

}  // namespace twiddle::gpu

namespace twiddle::detail {

bool has_card() {
    int driver = 0;
    int count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        return false;
    }
    const cudaError_t status = cudaGetDeviceCount(&count);
    cudaGetLastError();
    return status != cudaErrorNoDevice && status != cudaErrorStubLibrary;
}

int count_gpus() {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) {
        throw DeviceError("no GPU is available: no NVIDIA driver is installed; use the CPU");
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver) {
        cudaGetLastError();
        throw DeviceError(
            concat("no GPU is available: the NVIDIA driver serves CUDA ", driver / 1000, '.',
                   driver % 1000 / 10, ", and this build needs CUDA ", CUDART_VERSION / 1000,
                   "; update the driver, build with an older toolkit, or use the CPU"));
    }
    if (status != cudaSuccess || count == 0) {
        cudaGetLastError();
        throw DeviceError(
            concat("no GPU is available: ",
                   cudaGetErrorString(status != cudaSuccess ? status : cudaErrorNoDevice),
                   "; use the CPU"));
    }
    return count;
}

std::shared_ptr<Backend> open_gpu(int index) {
    // Never destroyed: the CUDA runtime may be gone before static destructors run.
    static auto& cards = *new std::map<int, std::shared_ptr<Backend>>;
    static std::mutex mutex;
    const std::scoped_lock lock{mutex};
    std::shared_ptr<Backend>& card = cards[index];
    if (!card) {
        cudaDeviceProp properties{};
        gpu::check(cudaGetDeviceProperties(&properties, index), "read the card's properties");
        card = std::make_shared<gpu::GpuBackend>(index, properties);
    }
    return card;
}

}  // namespace twiddle::detail
