#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/sizes.hpp"
#include "core/thread_pool.hpp"

namespace twiddle::detail {

/// Aligned, uninitialised host memory. Throws MemoryError.
Memory allocate_host(std::size_t bytes);

/// Asks for huge pages, with which a large array is filled several times as fast.
void advise_huge_pages(void* address, std::size_t bytes);

template <class T>
void reserve_in_huge_pages(std::vector<T>& values, std::size_t count) {
    values.reserve(count);
    advise_huge_pages(values.data(), count * sizeof(T));
}

/// An aligned array of zeros. Unlike a vector's, its elements can be loaded a vector at a time.
template <class T>
class HostArray {
public:
    explicit HostArray(std::size_t size = 0)
        : memory_(allocate_host(checked_product(size, sizeof(T)))), size_(size) {
        std::uninitialized_fill_n(data(), size, T{});
    }

    [[nodiscard]] T* data() const { return as<T>(memory_); }
    [[nodiscard]] std::span<T> span() const { return {data(), size_}; }

private:
    Memory memory_;
    std::size_t size_;
};

/// The cores that this process may run on.
unsigned available_cores();

class CpuBackend final : public Backend {
public:
    explicit CpuBackend(unsigned threads);

    [[nodiscard]] bool is_gpu() const override { return false; }
    Memory allocate(std::size_t bytes) override { return allocate_host(bytes); }
    Memory allocate_pinned(std::size_t bytes) override { return allocate_host(bytes); }
    void check_ownership(const void* /*address*/, std::size_t /*bytes*/) override {}
    std::shared_ptr<Queue> make_queue(CudaStream stream) override;

    ThreadPool& pool() { return pool_; }

private:
    ThreadPool pool_;
};

/// The threads of a back end that is known to be the CPU.
inline ThreadPool& pool_of(Backend& backend) {
    return dynamic_cast<CpuBackend&>(backend).pool();
}

}  // namespace twiddle::detail
