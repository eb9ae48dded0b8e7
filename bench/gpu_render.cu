// Both sides leave their results on the card.
#include "gpu_support.hpp"
#include "splat.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned threads = 256;
constexpr Camera spectrum_view{.width = halo_view.width, .columns = 512, .rows = 512};
constexpr int side = spectrum_view.columns;
constexpr int pitch = side / 2 + 1;
constexpr int bins = side * pitch;

/// The cubic spline's transform, at a = pi / 2 times the cycles per radius.
__device__ float cubic_transform(float a) {
    float sine = 0;
    float cosine = 0;
    sincosf(a, &sine, &cosine);
    const float a2 = a * a;
    const float inverse = __fdividef(1, fmaxf(a, 1e-10F));
    const float sinc = a > 1e-10F ? sine * inverse : 1;
    const float ball =
        a < 1 ? 1 - a2 * (1 / 10.F - a2 * (1 / 280.F - a2 * (1 / 15120.F - a2 * (1 / 1330560.F))))
              : 3 * (sinc - cosine) * inverse * inverse;
    return sinc * sinc * sinc * ball;
}

/// A thread for each frequency of the half plane, with the particles staged in shared memory.
__global__ void direct_kernel(const FlatParticle* particles, unsigned count, double2* spectrum) {
    __shared__ FlatParticle stage[threads];
    const int bin = blockIdx.x * threads + threadIdx.x;
    const int row = bin / pitch;
    constexpr float step = 2 * std::numbers::pi_v<float> / side;
    const float kx = step * static_cast<float>(bin % pitch);
    const float ky = step * static_cast<float>(row < side / 2 ? row : row - side);
    const float quarter = hypotf(kx, ky) / 4;
    double2 total{0, 0};
    for (unsigned first = 0; first < count; first += threads) {
        __syncthreads();
        stage[threadIdx.x] = particles[first + threadIdx.x];
        stage[threadIdx.x].x -= side / 2.0F;
        stage[threadIdx.x].y -= side / 2.0F;
        __syncthreads();
        float2 sum{0, 0};
        for (const FlatParticle particle : stage) {
            float2 phase;
            sincosf(kx * particle.x + ky * particle.y, &phase.y, &phase.x);
            const float weight = particle.mass * cubic_transform(quarter * particle.radius);
            sum = {sum.x + weight * phase.x, sum.y - weight * phase.y};
        }
        total = {total.x + sum.x, total.y + sum.y};
    }
    spectrum[bin] = total;
}

__global__ void splat_kernel(const FlatParticle* particles, unsigned count,
                             const float* __restrict__ table, float* image) {
    const unsigned index = blockIdx.x * threads + threadIdx.x;
    if (index < count) {
        splat(particles[index], table,
              [&](int pixel, float mass) { atomicAdd(image + pixel, mass); });
    }
}

Result spectrum(const Card& card, RenderMethod method) {
    constexpr unsigned count = 1 << 20;
    static_assert(bins % threads == 0);
    const Device& device = card.device();
    const Particles halo = make_halo(count);
    const auto flat = device.upload(std::span<const FlatParticle>{flatten(halo, spectrum_view)});
    const auto ours = device.allocate<std::complex<double>>({side, pitch});
    const auto theirs = device.allocate<std::complex<double>>({side, pitch});
    Renderer renderer{device, halo, {.method = method, .stream = card.stream()}};
    const Result result = race(
        card.timer(), [&] { renderer.spectrum(spectrum_view, ours); },
        [&] {
            direct_kernel<<<bins / threads, threads, 0, card.stream()>>>(
                pointer<FlatParticle>(flat), count, pointer<double2>(theirs));
        },
        3);
    const auto as_floats = [&](const View<std::complex<double>>& view) {
        std::vector<float> parts;
        for (const std::complex<double> bin : device.download(view)) {
            parts.insert(parts.end(),
                         {static_cast<float>(bin.real()), static_cast<float>(bin.imag())});
        }
        return parts;
    };
    require_agreement(distance(as_floats(ours), as_floats(theirs)),
                      method == RenderMethod::direct ? 1e-5 : 1e-4);
    return result;
}

Result image(const Card& card, unsigned count) {
    const Device& device = card.device();
    const Particles halo = make_halo(count);
    const auto flat = device.upload(std::span<const FlatParticle>{flatten(halo, halo_view)});
    const auto table = device.upload(std::span<const float>{splat_table()});
    const auto ours = device.allocate<double>({halo_view.rows, halo_view.columns});
    const auto theirs = device.allocate<float>(ours.shape());
    Renderer renderer{device, halo, {.stream = card.stream()}};
    Result result = race(
        card.timer(), [&] { renderer.image(halo_view, ours); },
        [&] {
            cudaMemsetAsync(theirs.address(), 0, theirs.size_bytes(), card.stream());
            splat_kernel<<<count / threads + 1, threads, 0, card.stream()>>>(
                pointer<FlatParticle>(flat), count, pointer<float>(table), pointer<float>(theirs));
        },
        5);
    require_same_image(device.download(ours), device.download(theirs));

    // An orbit, with each frame brought to the host.
    Camera camera = halo_view;
    std::vector<double> times;
    for (int frame = 0; frame < 30; ++frame) {
        camera.rotation = camera.rotation.turned({0, 12, 0});
        times.push_back(wall_time([&] { static_cast<void>(renderer.image(camera)); }));
    }
    result.note =
        std::to_string(static_cast<int>(1e3 / percentile(times, 0.5))) + " frames/s to the host";
    return result;
}

}  // namespace

void gpu_render(Suite& suite) {
    const Card card;
    suite.add("gpu/render/direct", [&] { return spectrum(card, RenderMethod::direct); });
    suite.add("gpu/render/spectrum", [&] { return spectrum(card, RenderMethod::fourier); });
    suite.add("gpu/render/image", [&] { return image(card, 10'000'000); });
    suite.add("gpu/render/image/million", [&] { return image(card, 1'000'000); });
}

}  // namespace twiddle::bench
