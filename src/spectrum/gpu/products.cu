// The fused spectrum with products. A team takes a run of consecutive frames, so that its registers
// hold the max, sum and min of one row of the waterfall at a time, and a byte for when each max
// came.
//
// A block counts persistence in shared memory, in 16 bits, for the levels around those of its first
// frame. Only the rare level outside them goes straight to memory.
//
// The kind of sample is chosen at run time, so that there is one kernel for each size.
#include <algorithm>

#include "core/sizes.hpp"
#include "spectrum/engine.hpp"
#include "spectrum/gpu/fused.cuh"
#include "spectrum/gpu/products.hpp"
#include "spectrum/gpu/publish.cuh"

namespace twiddle::gpu {
namespace {

/// Each needs every register that it can have.
constexpr int resident_threads = 256;

template <int Size>
using ProductLayout = detail::RowLayout<Size, detail::RowLayout<Size>::points, resident_threads>;

template <int Size>
class ProductStages : public detail::PlainStages<ProductLayout<Size>> {
public:
    using Arguments = ProductArguments;
    using Layout = ProductLayout<Size>;
    static constexpr int points = Layout::points;
    static constexpr int min_blocks = std::max(1, resident_threads / Layout::block_threads);

    __device__ explicit ProductStages(const Arguments& arguments)
        : arguments_(arguments),
          targets_(arguments.targets),
          first_((blockIdx.x * Layout::teams + Layout::team()) * arguments.run) {
        clear();
        for (int word = threadIdx.x; word < table_words(); word += Layout::block_threads) {
            table()[word] = 0;
        }
    }

    __device__ void load(std::size_t /*row*/, Complex<float> (&data)[points]) const {
        const bool is_complex = arguments_.format.is_complex;
        if (arguments_.format.component == Component::i16) {
            is_complex ? read<std::int16_t, true>(data) : read<std::int16_t, false>(data);
        } else if (arguments_.format.component == Component::f32) {
            is_complex ? read<float, true>(data) : read<float, false>(data);
        } else {
            read<std::int8_t, true>(data);
        }
        if (arguments_.detrend) {
            detrend(data);
        }
        const float4* const window =
            reinterpret_cast<const float4*>(arguments_.fused.window) + Layout::thread();
#pragma unroll
        for (int point = 0; point < points; point += 4) {
            const float4 four = __ldg(window + point / 4 * Layout::team_threads);
            const float weights[] = {four.x, four.y, four.z, four.w};
#pragma unroll
            for (int index = 0; index < 4; ++index) {
                data[point + index].re *= weights[index];
                data[point + index].im *= weights[index];
            }
        }
    }

    /// Every thread of the block comes here as often as every other.
    __device__ void store(std::size_t /*row*/, const Complex<float> (&data)[points],
                          bool /*valid*/) {
        float power[points];
#pragma unroll
        for (int point = 0; point < points; ++point) {
            power[point] = detail::squared_magnitude(data[point]);
        }
        if (step_ == 0 && arguments_.shared_levels != 0) {
            place_table(power);
        }
        const unsigned frame = first_ + step_;
        // A NaN or an infinity reaches every bin, so the threads agree without a vote.
        if (frame < arguments_.frames && isfinite(data[0].re + data[0].im)) {
            gather(power);
            if (targets_.counts != nullptr) {
                count(power);
            }
        } else if (frame < arguments_.frames && Layout::thread() == 0) {
            atomicAdd(arguments_.fused.totals.skipped_frames, 1ULL);
        }
        const std::size_t row = targets_.row_of(arguments_.first_slot + frame);
        ++step_;
        if (gathered_ != 0 && (step_ == arguments_.run ||
                               targets_.row_of(arguments_.first_slot + frame + 1) != row)) {
            publish(row);
        }
    }

    __device__ void finish() const {
        __syncthreads();
        for (int word = threadIdx.x; word < table_words(); word += Layout::block_threads) {
            const unsigned pair = table()[word];
            const int level = lowest_shared_ + word / Size * 2;
            add_count(level, word % Size, pair & 0xFFFF);
            add_count(level + 1, word % Size, pair >> 16);
        }
    }

private:
    /// The counts of two levels in each word, by level and then by bin, and after them a spare pair
    /// and a word for the lowest level.
    __device__ static unsigned* table() {
        return reinterpret_cast<unsigned*>(detail::shared_values() +
                                           Layout::teams * Layout::Fft::scratch_size);
    }
    [[nodiscard]] __device__ int table_words() const { return arguments_.shared_levels / 2 * Size; }

    [[nodiscard]] __device__ bool has_bin(int point) const {
        return point < points / 2 || Layout::index(point) < targets_.bins;
    }

    template <class Stored, bool IsComplex>
    __device__ void read(Complex<float> (&data)[points]) const {
        using Sample = RawSample<Stored, IsComplex>;
        const auto start = [&](unsigned frame) {
            return reinterpret_cast<const typename Sample::Word*>(arguments_.fused.samples) +
                   min(frame, arguments_.frames - 1) * arguments_.fused.hop;
        };
        const auto* const mine = detail::opaque(start(first_ + step_) + Layout::thread());
#pragma unroll
        for (int point = 0; point < points; ++point) {
            data[point] = Sample::decode(__ldg(mine + point * Layout::team_threads),
                                         arguments_.fused.unsigned_bytes);
        }
        prefetch_frame<Layout>(start(first_ + step_ + 1));
    }

    /// A team wider than a warp is the whole block, and adds up its warps in the FFT's scratch.
    __device__ static void detrend(Complex<float> (&data)[points]) {
        constexpr int warps = Layout::team_threads / detail::warp_size;
        Complex<float> sum{0, 0};
#pragma unroll
        for (const Complex<float>& sample : data) {
            sum = {sum.re + sample.re, sum.im + sample.im};
        }
#pragma unroll
        for (int distance = (warps > 0 ? detail::warp_size : Layout::team_threads) / 2;
             distance > 0; distance /= 2) {
            sum = {sum.re + __shfl_xor_sync(~0U, sum.re, distance),
                   sum.im + __shfl_xor_sync(~0U, sum.im, distance)};
        }
        if constexpr (warps > 1) {
            __syncthreads();
            if (threadIdx.x % detail::warp_size == 0) {
                Layout::scratch()[threadIdx.x / detail::warp_size] = sum;
            }
            __syncthreads();
            sum = {0, 0};
            for (int warp = 0; warp < warps; ++warp) {
                sum = {sum.re + Layout::scratch()[warp].re, sum.im + Layout::scratch()[warp].im};
            }
        }
#pragma unroll
        for (Complex<float>& sample : data) {
            sample = {sample.re - sum.re / Size, sample.im - sum.im / Size};
        }
    }

    __device__ void gather(const float (&power)[points]) {
#pragma unroll
        for (int point = 0; point < points; ++point) {
            if (power[point] > max_[point] || gathered_ == 0) {
                constexpr unsigned keep = 0x3210;
                const int shift = point % 4 * 4;
                max_[point] = power[point];
                max_step_[point / 4] =
                    __byte_perm(max_step_[point / 4], step_, (keep & ~(0xF << shift)) | 4 << shift);
            }
            sum_[point] += power[point];
            min_[point] = fminf(min_[point], power[point]);
        }
        ++gathered_;
    }

    __device__ void place_table(const float (&power)[points]) {
        unsigned& lowest = table()[table_words() + Size];
        if (threadIdx.x == 0) {
            int sum = 0;
#pragma unroll
            for (const float each : power) {
                sum += level_of(targets_, each);
            }
            // Noise reaches further under its mean than over it.
            lowest = max(sum / points - arguments_.shared_levels * 5 / 8, 0);
        }
        __syncthreads();
        lowest_shared_ = static_cast<int>(lowest);
    }

    /// It has no branch for each point: levels outside the table go to a spare pair, and are then
    /// looked for again.
    __device__ void count(float (&power)[points]) const {
        power[0] *= targets_.weight(Layout::index(0));
        power[points / 2] *= targets_.weight(Layout::index(points / 2));
        const auto levels = static_cast<unsigned>(arguments_.shared_levels);
        unsigned farthest = 0;
        if (levels != 0) {
            unsigned* const column = table() + Layout::thread();
#pragma unroll
            for (int point = 0; point < points; ++point) {
                const unsigned within =
                    min(static_cast<unsigned>(level_of(targets_, power[point]) - lowest_shared_),
                        levels);
                atomicAdd(column + within / 2 * Size + point * Layout::team_threads,
                          1 + within % 2 * 0xFFFF);
                farthest = max(farthest, within);
            }
        }
        if (farthest == levels) {
#pragma unroll
            for (int point = 0; point < points; ++point) {
                asm volatile("" : "+f"(power[point]));  // so that the levels above are not kept
                const int level = level_of(targets_, power[point]);
                if (static_cast<unsigned>(level - lowest_shared_) >= levels) {
                    add_count(level, Layout::index(point), 1);
                }
            }
        }
    }

    __device__ void add_count(int level, int bin, unsigned frames) const {
        if (frames != 0 && bin < targets_.bins) {
            atomicAdd(targets_.counts + level * targets_.bins + bin, detail::Count{frames});
        }
    }

    __device__ void publish(std::size_t row) {
        // Hidden from the optimiser, which would otherwise keep every address in a register.
        int thread = Layout::thread();
        asm volatile("" : "+r"(thread));
#pragma unroll
        for (int point = 0; point < points; ++point) {
            const unsigned step = max_step_[point / 4] >> (point % 4 * 8) & 0xFF;
            if (has_bin(point)) {
                publish_bin(
                    arguments_.fused.totals, targets_, row, thread + point * Layout::team_threads,
                    {max_[point], sum_[point], min_[point], arguments_.first_slot + first_ + step});
            }
        }
        if (thread == 0) {
            publish_frames(targets_, row, gathered_);
        }
        clear();
    }

    __device__ void clear() {
#pragma unroll
        for (int point = 0; point < points; ++point) {
            sum_[point] = 0;
            min_[point] = INFINITY;
        }
        gathered_ = 0;
    }

    const Arguments& arguments_;
    const detail::ProductTargets& targets_;
    unsigned first_;
    unsigned step_ = 0;
    unsigned gathered_ = 0;
    int lowest_shared_ = 0;
    float max_[points]{};
    float sum_[points];
    float min_[points];
    unsigned max_step_[points / 4]{};
};

}  // namespace

std::optional<ProductKernel> ProductKernel::find(std::size_t size, const GpuBackend& backend) {
    const std::size_t limit = backend.shared_memory_limit();
    std::optional<ProductKernel> found = for_power_of_two<64, 16384>(size, [&](auto constant) {
        using Stages = ProductStages<decltype(constant)::value>;
        using Layout = typename Stages::Layout;
        constexpr std::size_t reserved = 1024 + sizeof(unsigned);
        const std::size_t share = limit / Stages::min_blocks - reserved;
        ProductKernel kernel;
        kernel.function_ = reinterpret_cast<const void*>(detail::row_kernel<Stages>);
        kernel.team_threads_ = Layout::team_threads;
        kernel.teams_ = Layout::teams;
        kernel.resident_blocks_ = Stages::min_blocks * backend.info().processors;
        kernel.scratch_bytes_ = Layout::shared_bytes;
        kernel.spare_bytes_ = share - std::min(share, Layout::shared_bytes);
        return kernel;
    });
    if (!found || found->scratch_bytes_ > limit) {
        return std::nullopt;
    }
    const CurrentDevice current{backend.index()};
    const RelaxedCapture relaxed;
    check(cudaFuncSetAttribute(found->function_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(limit)),
          "load the spectrum kernel");
    return found;
}

std::size_t ProductKernel::max_frames() const {
    static_assert(detail::float_sum_frames <= 256, "a frame's place in its run must fit a byte");
    return detail::float_sum_frames * teams_ * resident_blocks_;
}

void ProductKernel::launch(StreamQueue& queue, ProductArguments arguments) const {
    // Shorter runs would spend most of their time publishing.
    constexpr std::size_t least_run = 8;
    constexpr std::size_t most_shared_levels = 64;
    const std::size_t run = std::max(detail::divide_up(arguments.frames, teams_ * resident_blocks_),
                                     std::min<std::size_t>(least_run, arguments.frames));
    const std::size_t blocks = detail::divide_up(arguments.frames, run * teams_);
    const std::size_t pair_bytes = arguments.targets.size * sizeof(unsigned);
    const std::size_t room = std::max<std::size_t>(spare_bytes_ / pair_bytes, 1) - 1;
    const std::size_t pairs =
        std::min({room, most_shared_levels / 2, detail::divide_up(arguments.targets.levels, 2)});
    const std::size_t table_bytes = pairs == 0 ? 0 : (pairs + 1) * pair_bytes + sizeof(unsigned);
    arguments.run = run;
    arguments.shared_levels = static_cast<int>(2 * pairs);
    std::size_t rows = blocks * teams_ * run;
    queue.submit("spectrum", [&](cudaStream_t stream) {
        void* parameters[] = {&arguments, &rows};
        return cudaLaunchKernel(function_, blocks, teams_ * team_threads_, parameters,
                                scratch_bytes_ + table_bytes, stream);
    });
}

}  // namespace twiddle::gpu
