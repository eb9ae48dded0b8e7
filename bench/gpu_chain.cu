#include <algorithm>
#include <cstdint>
#include <numeric>

#include "gpu_chain.hpp"
#include "twiddle/detail/stages/stage.hpp"

namespace twiddle::bench {
namespace {

constexpr unsigned threads = 128;

template <class T, int Count>
struct alignas(sizeof(T) * Count < 16 ? sizeof(T) * Count : 16) Vector {
    T values[Count];
};

struct Conversion {
    const void* stored;
    const float* window;
    float* frames;
    detail::stages::Divisor frame_tasks;
    detail::stages::Divisor channel_groups;
    unsigned hop_tasks;
    unsigned tasks;  // in each channel
    bool swaps;
};

template <class Stored, bool Reversed>
__device__ float decode(Stored number) {
    if constexpr (Reversed) {
        return static_cast<Stored>(__byte_perm(number, 0, 0x01));
    } else {
        return std::is_unsigned_v<Stored> ? number - 127.5F : number;
    }
}

/// A task is `Along` neighbouring samples of one channel, or one sample of `Across` channels. A
/// warp takes consecutive tasks, and the next warp the same of the next channels.
template <class Stored, bool Reversed, int Parts, int Along, int Across>
__global__ void convert_kernel(const Conversion job) {
    constexpr unsigned rounds = Across == 1 ? 4 / Along * (3 - Parts) : 1;
    const unsigned groups = job.channel_groups.value();
    const unsigned warp = (blockIdx.x * threads + threadIdx.x) / 32;
    const unsigned group = job.channel_groups.remainder(warp);
    const unsigned first = job.channel_groups.quotient(warp) * 32 * rounds + threadIdx.x % 32;
    Vector<Stored, Parts * Along * Across> stored[rounds];
    Vector<float, Along> weights[rounds];
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned task = min(first + 32 * round, job.tasks - 1);
        const unsigned within = job.frame_tasks.remainder(task);
        stored[round] = static_cast<const std::decay_t<decltype(*stored)>*>(
            job.stored)[(job.frame_tasks.quotient(task) * job.hop_tasks + within) * groups + group];
        weights[round] = reinterpret_cast<const Vector<float, Along>*>(job.window)[within];
    }
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
#pragma unroll
        for (int channel = 0; channel < Across; ++channel) {
            Vector<float, Parts * Along> out;
#pragma unroll
            for (int number = 0; number < Parts * Along; ++number) {
                const Stored* const own = stored[round].values + channel * Parts;
                out.values[number] =
                    decode<Stored, Reversed>(job.swaps ? own[number ^ (Parts - 1)] : own[number]) *
                    weights[round].values[number / Parts];
            }
            reinterpret_cast<decltype(out)*>(job.frames)[(group * Across + channel) * job.tasks +
                                                         min(first + 32 * round, job.tasks - 1)] =
                out;
        }
    }
}

template <class Stored, bool Reversed, int Parts>
void convert(const GridCell& cell, std::size_t hop, std::size_t frames, Conversion job,
             cudaStream_t stream) {
    const auto launch = [&]<int Along, int Across> {
        constexpr unsigned rounds = Across == 1 ? 4 / Along * (3 - Parts) : 1;
        job.frame_tasks = detail::stages::Divisor{cell.size / Along};
        job.channel_groups = detail::stages::Divisor{cell.channels / Across};
        job.hop_tasks = hop / Along;
        job.tasks = frames * cell.size / Along;
        const unsigned warps = ((job.tasks - 1) / (32 * rounds) + 1) * cell.channels / Across;
        convert_kernel<Stored, Reversed, Parts, Along, Across>
            <<<(warps - 1) / (threads / 32) + 1, threads, 0, stream>>>(job);
    };
    if (cell.channels != 1) {
        launch.template operator()<1, 4>();
    } else if (cell.size % 2 == 0 && hop % 2 == 0) {
        launch.template operator()<2, 1>();
    } else {
        launch.template operator()<1, 1>();
    }
}

/// A thread for each two values of a row, a row of blocks for each share of the rows, and a layer
/// of blocks for each channel.
template <bool AllTraces>
__global__ void reduce_kernel(const float4* bins, std::size_t pairs, std::size_t rows, float weight,
                              float* traces) {
    const unsigned pair = blockIdx.x * threads + threadIdx.x;
    if (pair >= pairs) {
        return;
    }
    float max[2] = {0, 0};
    float min[2] = {INFINITY, INFINITY};
    float sum[2] = {0, 0};
    const float4* const column = bins + blockIdx.z * rows * pairs + pair;
#pragma unroll 8
    for (std::size_t row = blockIdx.y; row < rows; row += gridDim.y) {
        const float4 two = column[row * pairs];
        const float power[2] = {two.x * two.x + two.y * two.y, two.z * two.z + two.w * two.w};
        for (int side = 0; side < 2; ++side) {
            max[side] = fmaxf(max[side], power[side]);
            min[side] = fminf(min[side], power[side]);
            sum[side] += power[side];
        }
    }
    const std::size_t pitch = 2 * pairs * gridDim.z;
    for (int side = 0; side < 2; ++side) {
        float* const first = traces + 2 * (blockIdx.z * pairs + pair) + side;
        atomicMax(reinterpret_cast<int*>(first), __float_as_int(max[side]));
        if constexpr (AllTraces) {
            atomicAdd(first + pitch, sum[side] * weight);
            atomicMin(reinterpret_cast<int*>(first + 2 * pitch), __float_as_int(min[side]));
        }
    }
}

/// A row has an even number of values, and enough of them to fill a block.
std::size_t frames_side_by_side(std::size_t bins) {
    const std::size_t frames = (2 * threads - 1) / bins + 1;
    return frames + frames * bins % 2;
}

Buffer<std::byte> make_input(const Card& card, const Format& format, std::size_t samples) {
    Buffer<std::byte> bytes = card.random_bytes(samples * format.sample_bytes());
    if (format.is_float()) {
        const Buffer<float> floats = card.random_floats(bytes.size() / sizeof(float));
        gpu::check(cudaMemcpyAsync(bytes.address(), floats.address(), bytes.size(),
                                   cudaMemcpyDeviceToDevice, card.stream()),
                   "copy the samples");
        card.wait();
    }
    return bytes;
}

Buffer<float> make_window(const Device& device, const GridCell& cell) {
    std::vector<float> window = hann_for_int16(cell.size);
    for (float& value : window) {
        value = static_cast<float>(value * cell.window_gain());
    }
    return device.upload(std::span<const float>{window});
}

Buffer<float> make_traces(const Device& device, std::size_t values) {
    std::vector<float> traces(2 * values, 0);
    traces.resize(3 * values, INFINITY);
    return device.upload(std::span<const float>{traces});
}

}  // namespace

SpectrumChain::SpectrumChain(const Card& card, const GridCell& cell, TraceSet traces,
                             std::size_t samples)
    : card_(card),
      cell_(cell),
      set_(traces),
      hop_(traces == TraceSet::all ? cell.hop() : cell.size),
      side_by_side_(frames_side_by_side(cell.bins())),
      frames_((1 + (samples / cell.channels - cell.size) / hop_) / side_by_side_ * side_by_side_),
      input_(make_input(card, cell.format, (cell.size + (frames_ - 1) * hop_) * cell.channels)),
      window_(make_window(card.device(), cell)),
      samples_(card.device().allocate<float>(
          {cell.format.is_complex ? 1 : cell.channels * frames_ * cell.size})),
      bins_(card.device().allocate<float2>({cell.channels, frames_, cell.bins()})),
      traces_(make_traces(card.device(), cell.channels * side_by_side_ * cell.bins())),
      plan_({cell.size}, cell.format.is_complex ? CUFFT_C2C : CUFFT_R2C, cell.channels * frames_,
            card.stream()) {}

SpectrumOptions SpectrumChain::options() const {
    return {.format = cell_.format,
            .fft_size = cell_.size,
            .overlap = set_ == TraceSet::all ? 0.5 : 0,
            .traces = set_,
            .stream = card_.stream(),
            .corrections = cell_.corrections(),
            .channels = cell_.channels};
}

const float4* SpectrumChain::transform() const {
    const Format& format = cell_.format;
    float* const frames = format.is_complex ? pointer<float>(bins_) : pointer<float>(samples_);
    const auto convert_all = format.component == Component::u8 ? convert<std::uint8_t, false, 2>
                             : format.big_endian               ? convert<std::int16_t, true, 2>
                             : !format.is_float()              ? convert<std::int16_t, false, 2>
                             : format.is_complex               ? convert<float, false, 2>
                                                               : convert<float, false, 1>;
    convert_all(cell_, hop_, frames_,
                {input_.address(), pointer<float>(window_), frames, {}, {}, 0, 0, cell_.swaps()},
                card_.stream());
    plan_.run(frames, bins_.address());
    return pointer<float4>(bins_);
}

const float4* SpectrumChain::run() const {
    const float4* const bins = transform();
    const std::size_t pairs = side_by_side_ * cell_.bins() / 2;
    const std::size_t rows = frames_ / side_by_side_;
    const auto columns = static_cast<unsigned>((pairs - 1) / threads + 1);
    const auto shares = static_cast<unsigned>(
        std::clamp<std::size_t>(16 * card_.device().info().processors / (columns * cell_.channels),
                                1, (rows - 1) / 16 + 1));
    (set_ == TraceSet::all ? reduce_kernel<true> : reduce_kernel<false>)<<<
        dim3{columns, shares, static_cast<unsigned>(cell_.channels)}, threads, 0, card_.stream()>>>(
        bins, pairs, rows, 1 / static_cast<float>(frames_), pointer<float>(traces_));
    return bins;
}

/// In the FFT's order, and one-sided if the samples are real.
std::vector<float> SpectrumChain::fetch(std::size_t trace) const {
    card_.wait();
    const std::size_t bins = cell_.bins();
    const std::size_t row = side_by_side_ * bins;
    const std::vector<float> wide = card_.device().download(card_.device().wrap(
        pointer<float>(traces_) + ((trace + 1) * cell_.channels - 1) * row, {row}));
    std::vector<float> folded(wide.begin(), wide.begin() + static_cast<std::ptrdiff_t>(bins));
    for (std::size_t index = bins; index < row; ++index) {
        float& total = folded[index % bins];
        total = trace == 0   ? std::max(total, wide[index])
                : trace == 1 ? total + wide[index]
                             : std::min(total, wide[index]);
    }
    for (std::size_t bin = 0; bin < bins && !cell_.format.is_complex; ++bin) {
        folded[bin] *= 2 * bin % cell_.size != 0 ? 2 : 1;
    }
    return folded;
}

void SpectrumChain::require_same(const Traces& ours) const {
    const auto distance_of = [&](const std::vector<double>& mine, std::size_t trace) {
        return cell_.format.is_complex
                   ? trace_distance(mine, fetch(trace))
                   : distance(std::vector<float>(mine.begin(), mine.end()), fetch(trace));
    };
    require_agreement(distance_of(ours.max, 0), 1e-5);
    if (set_ == TraceSet::all) {
        require_agreement(distance_of(ours.mean, 1), 1e-5);
        // A minimum is a near cancellation, so it is compared on the scale of the mean.
        const auto sum = [](const auto& all) { return std::reduce(all.begin(), all.end()); };
        require_agreement(distance_of(ours.min, 2) * sum(ours.min) / sum(ours.mean), 1e-5);
    }
}

Result race_chain(const Card& card, const GridCell& cell, TraceSet traces, std::size_t samples,
                  int rounds) {
    const SpectrumChain chain{card, cell, traces, samples};
    Spectrum spectrum{card.device(), chain.options()};
    const Work ours = [&] { spectrum.push(chain.input()); };
    ours();
    chain.run();
    chain.require_same(spectrum.traces_of(cell.channels - 1));
    Result result = race(card.timer(), ours, [&] { chain.run(); }, rounds);
    result.limit = card.memory_time(chain.input().size());
    result.note =
        detail::concat(std::lround(static_cast<double>(samples) / result.ours / 1e6), " GS/s");
    return result;
}

}  // namespace twiddle::bench
