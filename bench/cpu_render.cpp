#include <atomic>
#include <thread>

#include "splat.hpp"

namespace twiddle::bench {
namespace {

TWIDDLE_EVERY_WIDTH void splat_all(std::span<const FlatParticle> particles,
                                   const float* __restrict table, float* __restrict image) {
    for (const FlatParticle& particle : particles) {
        splat(particle, table, [&](int pixel, float mass) { image[pixel] += mass; });
    }
}

/// Each of the peer's threads has an image of its own, and takes particles as it is free.
Result image() {
    constexpr std::size_t batch = 1000;
    const Device device = Device::cpu();
    const Particles halo = make_halo(1000 * batch);
    const std::vector<FlatParticle> flat = flatten(halo, halo_view);
    const std::vector<float> table = splat_table();
    Renderer renderer{device, halo};
    Image ours;
    std::vector<std::vector<float>> images(device.info().processors);
    const Result result = race(
        wall_time, [&] { ours = renderer.image(halo_view); },
        [&] {
            std::atomic<std::size_t> next = 0;
            std::vector<std::jthread> threads;
            for (std::vector<float>& own : images) {
                threads.emplace_back([&] {
                    own.assign(halo_view.rows * halo_view.columns, 0);
                    for (std::size_t first = 0; (first = next.fetch_add(batch)) < flat.size();) {
                        splat_all(std::span{flat}.subspan(first, batch), table.data(), own.data());
                    }
                });
            }
            threads.clear();
            for (const std::vector<float>& own : std::span{images}.subspan(1)) {
                std::ranges::transform(own, images[0], images[0].begin(), std::plus{});
            }
        },
        5);
    require_same_image(ours.pixels, images[0]);
    return result;
}

}  // namespace

void cpu_render(Suite& suite) {
    suite.add("cpu/render/image", image);
}

}  // namespace twiddle::bench
