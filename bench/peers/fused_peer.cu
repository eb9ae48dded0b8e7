// The max-hold against one kernel around cuFFTDx's block FFT, as an expert would fuse it by hand.
#define CUFFTDX_DISABLE_CUTLASS_DEPENDENCY
#include <algorithm>
#include <cufftdx.hpp>

#include "gpu_support.hpp"
#include "twiddle/spectrum.hpp"

namespace twiddle::bench {
namespace {

template <unsigned Size, unsigned Points>
using BlockFft =
    decltype(cufftdx::Block() + cufftdx::Size<Size>() + cufftdx::Type<cufftdx::fft_type::c2c>() +
             cufftdx::Direction<cufftdx::fft_direction::forward>() + cufftdx::Precision<float>() +
             cufftdx::ElementsPerThread<Points>() +
             cufftdx::FFTsPerBlock<std::max(128 * Points / Size, 1U)>() + cufftdx::SM<900>());

/// The blocks stay for the whole launch, and each thread keeps its bins' maxima in registers.
template <class Fft>
__global__ void __launch_bounds__(Fft::max_threads_per_block)
    fused_kernel(const short2* samples, const float* window, unsigned frames, float* max) {
    extern __shared__ __align__(16) unsigned char scratch[];
    using Value = typename Fft::value_type;
    constexpr unsigned size = cufftdx::size_of<Fft>::value;
    constexpr unsigned points = Fft::elements_per_thread;
    float held[points] = {};
    for (unsigned frame = blockIdx.x * Fft::ffts_per_block + threadIdx.y; frame < frames;
         frame += gridDim.x * Fft::ffts_per_block) {
        Value data[Fft::storage_size];
        const short2* const mine = samples + std::size_t{frame} * size + threadIdx.x;
#pragma unroll
        for (unsigned point = 0; point < points; ++point) {
            const short2 sample = mine[point * Fft::stride];
            const float weight = window[threadIdx.x + point * Fft::stride];
            data[point] = Value{sample.x * weight, sample.y * weight};
        }
        __syncthreads();
        Fft().execute(data, reinterpret_cast<Value*>(scratch));
#pragma unroll
        for (unsigned point = 0; point < points; ++point) {
            held[point] =
                fmaxf(held[point], data[point].x * data[point].x + data[point].y * data[point].y);
        }
    }
#pragma unroll
    for (unsigned point = 0; point < points; ++point) {
        atomicMax(reinterpret_cast<int*>(max) + threadIdx.x + point * Fft::stride,
                  __float_as_int(held[point]));
    }
}

template <unsigned Size, unsigned Points>
Result against_fused(const Card& card) {
    using Fft = BlockFft<Size, Points>;
    const Device& device = card.device();
    const auto stored = card.random_bytes(4 * gpu_samples);
    const auto window = device.upload(std::span<const float>{hann_for_int16(Size)});
    const auto max = device.allocate<float>({Size});
    int blocks = 0;
    cudaFuncSetAttribute(fused_kernel<Fft>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                         Fft::shared_memory_size);
    gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(
                   &blocks, fused_kernel<Fft>, Fft::max_threads_per_block, Fft::shared_memory_size),
               "load cuFFTDx's kernel");
    const Work peer = [&] {
        fused_kernel<Fft>
            <<<blocks * device.info().processors, Fft::block_dim, Fft::shared_memory_size,
               card.stream()>>>(pointer<short2>(stored), pointer<float>(window), gpu_samples / Size,
                                pointer<float>(max));
    };
    Spectrum spectrum{device,
                      {.format = Format::ci16,
                       .fft_size = Size,
                       .overlap = 0,
                       .traces = TraceSet::max,
                       .stream = card.stream()}};
    Result result = race(card.timer(), [&] { spectrum.push(stored); }, peer, 25);
    require_agreement(trace_distance(spectrum.traces().max, device.download(max)), 1e-5);
    result.note = std::to_string(Points) + " points for each thread";
    return result;
}

}  // namespace

void gpu_fused_peer(Suite& suite) {
    suite.add("gpu/spectrum/fused-peer", [&] {
        const Card card;
        Lowest lowest;
        const auto add = [&]<unsigned Size> {
            const Result best = std::ranges::min(against_fused<Size, 16>(card),
                                                 against_fused<Size, Size == 256 ? 8 : 32>(card),
                                                 {}, &Result::peer);
            suite.record("gpu/spectrum/cufftdx/" + std::to_string(Size),
                         lowest.offer(best, std::to_string(Size)));
        };
        add.operator()<256>();
        add.operator()<1024>();
        add.operator()<4096>();
        add.operator()<16384>();
        return lowest.result();
    });
}

}  // namespace twiddle::bench
