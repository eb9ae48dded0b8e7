#include "core/cpu_backend.hpp"

#include <hwy/targets.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "core/sizes.hpp"
#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle::detail {
namespace {

class ReachedFence final : public Fence {
public:
    void place() override {}
    bool reached() override { return true; }
    void wait() override {}
};

/// CPU work is done by the time its call returns, so there is never anything to wait for.
class ImmediateQueue final : public Queue {
public:
    void copy(void* target, const void* source, std::size_t bytes) override {
        if (bytes != 0) {
            std::memcpy(target, source, bytes);
        }
    }
    void fill(void* target, unsigned char value, std::size_t bytes) override {
        if (bytes != 0) {
            std::memset(target, value, bytes);
        }
    }
    void follow(Queue& /*other*/) override {}
    void wait() override {}
    void drain() noexcept override {}
    void detach() noexcept override {}
    std::unique_ptr<Fence> make_fence() override { return std::make_unique<ReachedFence>(); }
};

std::size_t physical_memory() {
    static const auto bytes =
        static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return bytes;
}

std::string read_processor_name() {
    std::ifstream file{"/proc/cpuinfo"};
    for (std::string line; std::getline(file, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos) {
            return line.substr(colon + 2);
        }
    }
    return "CPU";
}

DeviceInfo describe_cpu(unsigned threads) {
    static const std::string name = read_processor_name();
    // Highway gives the better target the lower bit, and calls AVX-512 "AVX3".
    const std::int64_t targets = HWY_TARGETS == HWY_STATIC_TARGET
                                     ? HWY_STATIC_TARGET
                                     : hwy::SupportedTargets() & HWY_TARGETS;
    const std::string target = hwy::TargetName(targets & -targets);
    return {
        .id = "cpu",
        .name = name,
        .architecture = target.starts_with("AVX3") ? "AVX-512" : target.substr(0, target.find('_')),
        .memory = physical_memory(),
        .processors = threads};
}

}  // namespace

constexpr std::size_t huge_page = 2 * mebibyte;

void advise_huge_pages(void* address, std::size_t bytes) {
    if (std::align(huge_page, huge_page, address, bytes) != nullptr) {
        madvise(address, bytes, MADV_HUGEPAGE);
    }
}

Memory allocate_host(std::size_t bytes) {
    // Long transforms stride across their work area, and huge pages spare them the TLB misses.
    const std::size_t alignment = bytes >= huge_page ? huge_page : memory_alignment;
    void* address = nullptr;
    if (bytes > physical_memory() ||
        posix_memalign(&address, alignment, std::max<std::size_t>(bytes, 1)) != 0) {
        throw MemoryError(concat("cannot allocate ", describe_bytes(bytes), " on a machine with ",
                                 describe_bytes(physical_memory()),
                                 " of memory; use a smaller size"));
    }
    advise_huge_pages(address, bytes);
    return {static_cast<std::byte*>(address), [](std::byte* memory) { std::free(memory); }};
}

unsigned available_cores() {
    cpu_set_t cores;
    const bool known = sched_getaffinity(0, sizeof(cores), &cores) == 0;
    const unsigned count =
        known ? static_cast<unsigned>(CPU_COUNT(&cores)) : std::thread::hardware_concurrency();
    return std::clamp(count, 1U, Device::max_threads);
}

CpuBackend::CpuBackend(unsigned threads) : Backend(describe_cpu(threads)), pool_(threads) {}

std::shared_ptr<Queue> CpuBackend::make_queue(CudaStream stream) {
    if (stream != nullptr) {
        throw ArgumentError("a plan on the CPU cannot take a CUDA stream; leave the stream unset");
    }
    return std::make_shared<ImmediateQueue>();
}

}  // namespace twiddle::detail
