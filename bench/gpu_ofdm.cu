// The peers are chains of kernels around cuFFT. Each is written for its one constellation, with a
// thread for two carriers and 16-byte accesses.
#include <curand_kernel.h>

#include <string>

#include "gpu_support.hpp"
#include "twiddle/link.hpp"
#include "twiddle/modem.hpp"

namespace twiddle::bench {
namespace {

using Sample = Modem::Sample;

constexpr unsigned threads = 256;
constexpr unsigned rounds = 2;  // of each thread, so that two accesses are in flight
constexpr unsigned pairs = gpu_samples / 2;
constexpr unsigned blocks = pairs / threads / rounds;
constexpr unsigned size = 1024;
constexpr unsigned prefix = 72;
constexpr unsigned symbols = gpu_samples / size;
constexpr unsigned pitch = size + prefix;

__device__ unsigned pair_of(unsigned round) {
    return (blockIdx.x * rounds + round) * threads + threadIdx.x;
}

template <int Bits>
__global__ void map_kernel(const std::uint8_t* __restrict__ bytes, float4* __restrict__ bins,
                           float scale) {
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned pair = pair_of(round);
        const unsigned word = Bits == 4 ? bytes[pair] : bytes[pair / 2] >> (pair % 2 * 4);
        const auto level = [&](int axis) {
            const unsigned bits = word >> (axis * Bits / 2);
            const float size_of = Bits == 2 || (bits & 2) != 0 ? scale : 3 * scale;
            return (bits & 1) != 0 ? size_of : -size_of;
        };
        bins[pair] = make_float4(level(0), level(1), level(2), level(3));
    }
}

/// With 16-QAM it equalises first, to levels of -3, -1, 1 and 3.
template <int Bits>
__global__ void demap_kernel(const float4* __restrict__ bins, const float4* __restrict__ weights,
                             std::uint8_t* __restrict__ bytes) {
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned pair = pair_of(round);
        const float4 two = bins[pair];
        if constexpr (Bits == 4) {
            const float4 by = weights[pair % (size / 2)];
            const auto slice = [](float level) { return (level > 0) | (fabsf(level) < 2) << 1; };
            bytes[pair] =
                slice(two.x * by.x - two.y * by.y) | slice(two.x * by.y + two.y * by.x) << 2 |
                slice(two.z * by.z - two.w * by.w) << 4 | slice(two.z * by.w + two.w * by.z) << 6;
        } else {
            const unsigned own =
                (two.x > 0) | (two.y > 0) << 1 | (two.z > 0) << 2 | (two.w > 0) << 3;
            const unsigned next = __shfl_down_sync(~0U, own, 1);
            if (pair % 2 == 0) {
                bytes[pair / 2] = own | next << 4;
            }
        }
    }
}

/// Copies each symbol into the stream, with its prefix.
__global__ void prefix_kernel(const float4* __restrict__ bodies, float4* __restrict__ samples) {
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned pair = pair_of(round);
        const unsigned within = pair % (size / 2);
        float4* const target = samples + pair / (size / 2) * (pitch / 2) + prefix / 2 + within;
        const float4 two = bodies[pair];
        *target = two;
        if (within >= (size - prefix) / 2) {
            *(target - size / 2) = two;
        }
    }
}

/// For symbols that cuFFT has written in their places. A block for each.
__global__ void prefix_only_kernel(float4* samples) {
    float4* const start = samples + blockIdx.x * (pitch / 2) + threadIdx.x;
    *start = start[size / 2];
}

/// It leaves out the prefixes, which the receiver drops.
__global__ void noise_kernel(float4* samples, float deviation) {
#pragma unroll
    for (unsigned round = 0; round < rounds; ++round) {
        const unsigned pair = pair_of(round);
        float4& two = samples[pair / (size / 2) * (pitch / 2) + prefix / 2 + pair % (size / 2)];
        const uint4 words = curand_Philox4x32_10({pair, 0, 0, 0}, {1, 2});
        const float2 first = _curand_box_muller(words.x, words.y);
        const float2 second = _curand_box_muller(words.z, words.w);
        two = make_float4(two.x + first.x * deviation, two.y + first.y * deviation,
                          two.z + second.x * deviation, two.w + second.y * deviation);
    }
}

__global__ void count_kernel(const uint4* sent, const uint4* received, unsigned* errors) {
    const uint4 first = sent[blockIdx.x * threads + threadIdx.x];
    const uint4 second = received[blockIdx.x * threads + threadIdx.x];
    unsigned count = __popc(first.x ^ second.x) + __popc(first.y ^ second.y) +
                     __popc(first.z ^ second.z) + __popc(first.w ^ second.w);
    for (int distance = 16; distance > 0; distance /= 2) {
        count += __shfl_xor_sync(~0U, count, distance);
    }
    if (threadIdx.x % 32 == 0 && count != 0) {
        atomicAdd(errors, count);
    }
}

View<std::uint8_t> as_bytes(const Card& card, const Buffer<std::byte>& buffer, const Shape& shape) {
    return card.device().wrap(pointer<std::uint8_t>(buffer), shape);
}

Result with_rate(Result result) {
    result.note =
        std::to_string(static_cast<int>(gpu_samples / result.ours / 1e6)) + " G carriers/s";
    return result;
}

Result loopback(const Card& card, bool spread) {
    constexpr std::size_t side = 128;
    const Device& device = card.device();
    const Shape shape{side, gpu_samples / 4 / side};
    const auto random = card.random_bytes(shape.size());
    const View<std::uint8_t> sent = as_bytes(card, random, shape);
    const auto ours = device.allocate<std::uint8_t>(shape);
    const auto theirs = device.allocate<std::uint8_t>(shape);
    const auto work = device.allocate<float4>({pairs});
    const Shape transform = spread ? Shape{side, side} : Shape{side};
    const CufftPlan plan{transform, CUFFT_C2C, gpu_samples / transform.size(), card.stream()};
    Modem modem{device, {OfdmLayout::plain(side), {}, side, spread, card.stream()}};
    const Result result = race(
        card.timer(), [&] { modem.loopback(sent, ours); },
        [&] {
            map_kernel<2><<<blocks, threads, 0, card.stream()>>>(pointer<std::uint8_t>(sent),
                                                                 pointer<float4>(work), 1);
            plan.run(work.address(), work.address(), CUFFT_INVERSE);
            plan.run(work.address(), work.address());
            demap_kernel<2><<<blocks, threads, 0, card.stream()>>>(pointer<float4>(work), nullptr,
                                                                   pointer<std::uint8_t>(theirs));
        });
    const std::vector<std::uint8_t> bytes = device.download(sent);
    require_agreement(device.download(ours) == bytes && device.download(theirs) == bytes ? 0 : 1,
                      0);
    return with_rate(result);
}

/// 16-QAM on 1024 carriers.
class QamRace {
public:
    explicit QamRace(const Card& card) : card_(card) {}

    /// A chain for one fixed prefix can have cuFFT write the symbols in their places.
    Result modulate(bool in_their_places) {
        const auto ours = device_.allocate<Sample>({symbols * pitch});
        const Work strided = [&] {
            map();
            to_stream_.run(work_.address(), pointer<Sample>(samples_) + prefix, CUFFT_INVERSE);
            prefix_only_kernel<<<symbols, prefix / 2, 0, stream_>>>(pointer<float4>(samples_));
        };
        Result result = race(
            card_.timer(), [&] { modem_.modulate(sent_, ours); },
            in_their_places ? strided : [&] { transmit(); });
        require_agreement(card_.distance(ours.address(), samples_.address(), 2 * ours.size()),
                          1e-6);
        result.limit = card_.memory_time(sent_.size() + ours.size_bytes());
        return with_rate(result);
    }

    Result demodulate() {
        const auto ours = device_.allocate<std::uint8_t>(sent_.shape());
        transmit();
        Result result =
            race(card_.timer(), [&] { modem_.demodulate(samples_, ours); }, [&] { receive(); });
        const std::vector<std::uint8_t> bytes = device_.download(sent_);
        require_agreement(
            device_.download(ours) == bytes && device_.download(received_) == bytes ? 0 : 1, 0);
        result.limit = card_.memory_time(sent_.size() + work_.size_bytes());
        return with_rate(result);
    }

    /// Both sides wait for their count, so both are timed by the clock. The peer's bits are free.
    Result error_rate() {
        constexpr double ebn0_db = 10;
        const LinkOptions options{.layout = layout_, .constellation = {Modulation::qam16}};
        LinkSimulator simulator{device_, options};
        const auto count = device_.allocate<unsigned>({1});
        BerPoint ours;
        unsigned theirs = 0;
        const Result result = race(
            wall_time, [&] { ours = simulator.run(ebn0_db, {~0ULL, 4 * gpu_samples}); },
            [&] {
                cudaMemsetAsync(count.address(), 0, sizeof(theirs), stream_);
                transmit();
                noise_kernel<<<blocks, threads, 0, stream_>>>(pointer<float4>(samples_),
                                                              std::sqrt(1.0F / 80));
                receive();
                count_kernel<<<sent_.size() / 16 / threads, threads, 0, stream_>>>(
                    pointer<uint4>(sent_), pointer<uint4>(received_), pointer<unsigned>(count));
                cudaMemcpyAsync(&theirs, count.address(), sizeof(theirs), cudaMemcpyDefault,
                                stream_);
                card_.wait();
            });
        require_agreement(std::abs(static_cast<double>(ours.errors) / theirs - 1), 6e-3);
        return with_rate(result);
    }

private:
    void map() const {
        map_kernel<4><<<blocks, threads, 0, stream_>>>(
            pointer<std::uint8_t>(sent_), pointer<float4>(work_), 1 / std::sqrt(10.0F * size));
    }

    void transmit() const {
        map();
        in_place_.run(work_.address(), work_.address(), CUFFT_INVERSE);
        prefix_kernel<<<blocks, threads, 0, stream_>>>(pointer<float4>(work_),
                                                       pointer<float4>(samples_));
    }

    void receive() const {
        from_stream_.run(pointer<Sample>(samples_) + prefix, work_.address());
        demap_kernel<4><<<blocks, threads, 0, stream_>>>(
            pointer<float4>(work_), pointer<float4>(weights_), pointer<std::uint8_t>(received_));
    }

    const Card& card_;
    const Device& device_ = card_.device();
    cudaStream_t stream_ = card_.stream();
    OfdmLayout layout_ = OfdmLayout::plain(size, prefix);
    Buffer<std::byte> random_ = card_.random_bytes(pairs);
    View<std::uint8_t> sent_ = as_bytes(card_, random_, {pairs});
    Buffer<std::uint8_t> received_ = device_.allocate<std::uint8_t>({pairs});
    Buffer<Sample> work_ = device_.allocate<Sample>({gpu_samples});
    Buffer<Sample> samples_ = device_.allocate<Sample>({symbols * pitch});
    Buffer<Sample> weights_ =
        device_.upload(std::span<const Sample>{std::vector<Sample>(size, std::sqrt(10.0F / size))});
    CufftPlan in_place_{{size}, CUFFT_C2C, symbols, stream_};
    CufftPlan to_stream_{{size}, CUFFT_C2C, symbols, stream_, {size, pitch}};
    CufftPlan from_stream_{{size}, CUFFT_C2C, symbols, stream_, {pitch, size}};
    Modem modem_{device_, {layout_, {Modulation::qam16}, 1, false, stream_}};
};

}  // namespace

void gpu_ofdm(Suite& suite) {
    const Card card;
    suite.add("gpu/ofdm/loopback/128x128", [&] { return loopback(card, true); });
    suite.add("gpu/ofdm/loopback/128x128/independent", [&] { return loopback(card, false); });
    suite.add("gpu/ofdm/modulate/1024", [&] { return QamRace{card}.modulate(false); });
    suite.add("gpu/ofdm/modulate/1024/strided", [&] { return QamRace{card}.modulate(true); });
    suite.add("gpu/ofdm/demodulate/1024", [&] { return QamRace{card}.demodulate(); });
    suite.add("gpu/ofdm/ber/1024", [&] { return QamRace{card}.error_rate(); });
}

}  // namespace twiddle::bench
