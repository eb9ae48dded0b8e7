// Cuts each piece of work into launches of a few milliseconds, and sorts with CUB.
#include <algorithm>
#include <bit>
#include <cub/device/device_radix_sort.cuh>

#include "render/gpu/kernels.hpp"
#include "render/gpu/run_steps.cuh"

namespace twiddle::render {
namespace {

using detail::as;

struct Number {
    __device__ void operator()(std::size_t index) const { numbers[index] = index; }
    std::uint32_t* numbers;
};

class GpuRenderer final : public RenderEngine {
public:
    GpuRenderer(std::size_t particles, detail::Backend& backend, gpu::StreamQueue& queue)
        : count_(particles),
          backend_(gpu::gpu_backend(backend)),
          queue_(queue),
          numbers_(backend.allocate(particles * sizeof(std::uint32_t))),
          keys_(backend.allocate(particles * sizeof(Key))),
          order_(backend.allocate(particles * sizeof(std::uint32_t))) {
        const gpu::CurrentDevice current{queue.device()};
        load_cub(queue);
        gpu::check(radix_sort(nullptr, 32, queue.stream()), "plan a sort");
        work_ = backend.allocate(work_bytes_);
        gpu::for_each_index(queue_, "number particles", count_,
                            Number{as<std::uint32_t>(numbers_)});
    }

    void for_each(int rows, int columns, const Step& step, int cost) override {
        run_steps(queue_, rows, columns, step, cost);
    }

    Splats sort(const Key* keys, const Splat* splats, int bins) override {
        const auto bits = static_cast<int>(std::bit_width(Key::of(bins, 0, 0).word));
        queue_.submit("sort particles",
                      [&](cudaStream_t stream) { return radix_sort(keys, bits, stream); });
        return {as<Key>(keys_), as<std::uint32_t>(order_), splats, count_};
    }

    void spread(const Splats& splats, const Grids& grids) override {
        in_parts(splats, launch_splats,
                 [&](const Splats& part) { launch_spread(queue_, part, grids); });
    }

    void deposit(const Splats& splats, int bin, const MassTable& masses,
                 const Canvas& canvas) override {
        in_parts(splats, launch_splats, [&](const Splats& part) {
            launch_deposit(backend_, queue_, part, bin, masses, canvas);
        });
    }

    void sum(const Splats& splats, const DirectSum& terms) override {
        constexpr std::size_t launch_terms = std::size_t{1} << 33;
        const std::size_t bins = std::size_t{1} * (terms.max_kx + 32) * (terms.max_ky + 32);
        in_parts(splats, launch_terms / bins,
                 [&](const Splats& part) { launch_sum(queue_, part, terms); });
    }

    void add_weighted(const WeightedSplat& splat) override { launch_weighted(queue_, splat); }

private:
    static constexpr std::size_t launch_splats = std::size_t{1} << 23;

    template <class Launch>
    static void in_parts(const Splats& splats, std::size_t each, const Launch& launch) {
        for (std::size_t first = 0; first < splats.count; first += each) {
            launch(splats.part(first, std::min(each, splats.count - first)));
        }
    }

    /// Until there is a work area, it only finds the size of one.
    cudaError_t radix_sort(const Key* keys, int bits, cudaStream_t stream) {
        return cub::DeviceRadixSort::SortPairs(
            work_.get(), work_bytes_, reinterpret_cast<const std::uint32_t*>(keys),
            as<std::uint32_t>(keys_), as<std::uint32_t>(numbers_), as<std::uint32_t>(order_),
            static_cast<int>(count_), 0, bits, stream);
    }

    std::size_t count_;
    const gpu::GpuBackend& backend_;
    gpu::StreamQueue& queue_;
    detail::Memory numbers_;
    detail::Memory keys_;
    detail::Memory order_;
    detail::Memory work_;
    std::size_t work_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RenderEngine> make_gpu_renderer(std::size_t particles, detail::Backend& backend,
                                                detail::Queue& queue) {
    return std::make_unique<GpuRenderer>(particles, backend, gpu::stream_queue(queue));
}

}  // namespace twiddle::render
