// The matter power spectrum, from particles on the card to shells on the host.
#include <algorithm>
#include <array>
#include <complex>
#include <numbers>

#include "clusters.hpp"
#include "gpu_support.hpp"
#include "twiddle/power_spectrum.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned particles = 10'000'000;
constexpr int threads = 256;
constexpr int lanes = 2;
constexpr int side = 256;
constexpr int shells = side / 2;
constexpr int pitch = side / 2 + 1;
constexpr std::size_t cells = std::size_t{side} * side * side;
constexpr std::size_t bins = std::size_t{side} * side * pitch;

/// Cloud-in-cell, on a grid that is shifted by a part of a cell. With two lanes for each particle,
/// neighbours along x share one atomic request. That is 25% faster than one lane, and eight gain
/// no more.
__global__ void cloud_kernel(const float3* positions, float shift, float* grid) {
    const unsigned index = (blockIdx.x * threads + threadIdx.x) / lanes;
    if (index < particles) {
        const float3 position = positions[index];
        const float at[3]{position.x * side + shift, position.y * side + shift,
                          position.z * side + shift};
#pragma unroll
        for (int turn = 0; turn < 8; turn += lanes) {
            const int corner = turn + threadIdx.x % lanes;
            float weight = 1;
            int cell = 0;
#pragma unroll
            for (int axis = 2; axis >= 0; --axis) {
                const int first = static_cast<int>(at[axis]);
                const int is_next = corner >> axis & 1;
                weight *= is_next ? at[axis] - first : first + 1 - at[axis];
                cell = cell * side + (first + is_next) % side;
            }
            atomicAdd(grid + cell, weight);
        }
    }
}

/// Joins the two grids' bins, undoes the cloud, and sums the shells of a few rows in each block.
__global__ void shell_kernel(const float2* first, const float2* second, float* sums) {
    __shared__ float own[shells + 1];
    __shared__ float gains[pitch];
    if (threadIdx.x < pitch) {
        own[threadIdx.x] = 0;
        const float angle = std::numbers::pi_v<float> * threadIdx.x / side;
        gains[threadIdx.x] = threadIdx.x == 0 ? 1 : powf(angle / sinf(angle), 4);
    }
    __syncthreads();
    for (int bin = blockIdx.x * threads + threadIdx.x; bin < bins; bin += gridDim.x * threads) {
        const int kx = bin % pitch;
        const int ky = (bin / pitch + shells) % side - shells;
        const int kz = (bin / pitch / side + shells) % side - shells;
        const int shell = __float2int_rn(sqrtf(kx * kx + ky * ky + kz * kz));
        if (shell <= shells) {
            float2 turn;
            __sincosf(std::numbers::pi_v<float> / side * (kx + ky + kz), &turn.y, &turn.x);
            const float2 other = second[bin];
            const float re = first[bin].x + other.x * turn.x - other.y * turn.y;
            const float im = first[bin].y + other.x * turn.y + other.y * turn.x;
            atomicAdd(own + shell, (re * re + im * im) * gains[kx] * gains[abs(ky)] *
                                       gains[abs(kz)] * (kx == 0 || kx == shells ? 0.25F : 0.5F));
        }
    }
    __syncthreads();
    if (threadIdx.x <= shells) {
        atomicAdd(sums + threadIdx.x, own[threadIdx.x]);
    }
}

/// The order of a snapshot, whose code keeps its particles along a curve through the box.
void sort_along_a_curve(std::vector<float>& positions) {
    using Position = std::array<float, 3>;
    const std::span all{reinterpret_cast<Position*>(positions.data()), positions.size() / 3};
    std::vector<std::pair<unsigned, Position>> keyed;
    for (const Position& position : all) {
        unsigned key = 0;
        for (int bit = 0; bit < 30; ++bit) {
            key |= (static_cast<unsigned>(position[bit % 3] * 1024) >> bit / 3 & 1) << bit;
        }
        keyed.emplace_back(key, position);
    }
    std::sort(keyed.begin(), keyed.end());
    std::transform(keyed.begin(), keyed.end(), all.begin(),
                   [](const auto& each) { return each.second; });
}

Result power(const Card& card, bool is_ordered, double tolerance) {
    const Device& device = card.device();
    std::vector<float> host = clustered_positions(particles);
    if (is_ordered) {
        sort_along_a_curve(host);
    }
    const auto positions = device.upload(std::span<const float>{host}, {particles, 3});
    const auto grid = device.allocate<float>({cells});
    const auto spectra = device.allocate<std::complex<float>>({2 * bins});
    const auto sums = device.allocate<float>({shells + 1});
    const CufftPlan fft{{side, side, side}, CUFFT_R2C, 1, card.stream()};
    PowerEstimator estimator{device,
                             {.grid = side, .tolerance = tolerance, .stream = card.stream()}};
    PowerSpectrum ours;
    std::vector<float> theirs(shells + 1);
    Result result = race(
        wall_time, [&] { ours = estimator.measure(positions); },
        [&] {
            // One grid at a time, since more of it then stays in the L2 cache.
            for (const int half : {0, 1}) {
                cudaMemsetAsync(grid.address(), 0, grid.size_bytes(), card.stream());
                cloud_kernel<<<lanes * particles / threads + 1, threads, 0, card.stream()>>>(
                    pointer<float3>(positions), 0.5F * half, pointer<float>(grid));
                fft.run(grid.address(), pointer<float2>(spectra) + half * bins);
            }
            cudaMemsetAsync(sums.address(), 0, sums.size_bytes(), card.stream());
            shell_kernel<<<1056, threads, 0, card.stream()>>>(
                pointer<float2>(spectra), pointer<float2>(spectra) + bins, pointer<float>(sums));
            cudaMemcpyAsync(theirs.data(), sums.address(), sums.size_bytes(),
                            cudaMemcpyDeviceToHost, card.stream());
            card.wait();
        });
    // The peer still has aliases near the Nyquist frequency.
    for (std::size_t shell = 0; shell < shells; ++shell) {
        const double peer = theirs[shell + 1] / (1.0 * particles * particles * ours.modes[shell]);
        require_agreement(std::abs(peer / ours.power[shell] - 1), shell < shells / 2 ? 2e-3 : 3e-2);
    }
    return result;
}

}  // namespace

void gpu_power(Suite& suite) {
    const Card card;
    const double usual = PowerOptions{}.tolerance;
    suite.add("gpu/render/power", [&] { return power(card, false, usual); });
    suite.add("gpu/render/power/ordered", [&] { return power(card, true, usual); });
    suite.add("gpu/render/power/1e-4", [&] { return power(card, false, 1e-4); });
}

}  // namespace twiddle::bench
