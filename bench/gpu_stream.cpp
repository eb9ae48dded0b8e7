// Blocks of real rows of 8192 samples, from pinned host memory to pinned host memory.
#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "core/backend.hpp"
#include "gpu_support.hpp"
#include "twiddle/channel.hpp"

namespace twiddle::bench {
namespace {

using gpu::check;

constexpr std::size_t length = 8192;
constexpr std::size_t reference_rows = 8;

/// The plain way: one stream, with a pinned buffer and a device buffer for each side.
class PeerLane {
public:
    PeerLane(const Device& device, std::size_t rows)
        : in_bytes_(rows * length * 4),
          out_bytes_(rows * (length / 2 + 1) * 8),
          host_in_(device.backend()->allocate_pinned(in_bytes_)),
          host_out_(device.backend()->allocate_pinned(out_bytes_)),
          in_(device.backend()->allocate(in_bytes_)),
          out_(device.backend()->allocate(out_bytes_)) {
        fill_random(input());
    }

    [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
    [[nodiscard]] std::span<float> input() const {
        return {detail::as<float>(host_in_), in_bytes_ / 4};
    }
    [[nodiscard]] std::span<float> output() const {
        return {detail::as<float>(host_out_), out_bytes_ / 4};
    }

    /// With no plan, the two copies alone.
    void start(const CufftPlan* plan) const {
        check(
            cudaMemcpyAsync(in_.get(), host_in_.get(), in_bytes_, cudaMemcpyHostToDevice, stream()),
            "copy");
        if (plan != nullptr) {
            plan->run(in_.get(), out_.get());
        }
        check(cudaMemcpyAsync(host_out_.get(), out_.get(), out_bytes_, cudaMemcpyDeviceToHost,
                              stream()),
              "copy");
    }
    void wait() const { check(cudaStreamSynchronize(stream()), "wait"); }

private:
    std::size_t in_bytes_;
    std::size_t out_bytes_;
    detail::Memory host_in_;
    detail::Memory host_out_;
    detail::Memory in_;
    detail::Memory out_;
    gpu::Stream stream_ = gpu::make_stream();
};

/// Puts the same data in every slot, and checks the answers against cuFFT's.
void fill_and_check(RealChannel& channel, const PeerLane& lane, const CufftPlan& plan) {
    lane.start(&plan);
    lane.wait();
    for (std::size_t slot = 0; slot < channel.slots(); ++slot) {
        channel.submit(lane.input());
    }
    while (const auto result = channel.receive()) {
        const std::span bins{reinterpret_cast<const float*>(result->data().data()),
                             lane.output().size()};
        require_agreement(distance(bins, lane.output()), 2e-6);
    }
}

/// Runs `work(thread)` on each of several threads at once.
void in_parallel(std::size_t threads, const std::function<void(std::size_t)>& work) {
    std::vector<std::future<void>> running(threads);
    for (std::size_t thread = 0; thread < threads; ++thread) {
        running[thread] = std::async(std::launch::async, work, thread);
    }
    std::ranges::for_each(running, &std::future<void>::get);
}

/// A channel and its peer for each thread.
struct Pairs {
    Pairs(std::size_t threads, std::size_t rows) {
        const Device device = Device::gpu();
        lanes.reserve(threads);
        for (std::size_t thread = 0; thread < threads; ++thread) {
            const PeerLane& lane = lanes.emplace_back(device, rows);
            plans.push_back(
                std::make_unique<CufftPlan>(Shape{length}, CUFFT_R2C, rows, lane.stream()));
            channels.emplace_back(device, FftChannelOptions{.shape = {length}, .rows = rows});
            fill_and_check(channels.back(), lane, *plans.back());
        }
    }

    std::vector<PeerLane> lanes;
    std::vector<std::unique_ptr<CufftPlan>> plans;
    std::vector<RealChannel> channels;
};

/// Each thread has one block in flight, and sends the next as soon as it is back.
Result latency(std::size_t threads) {
    constexpr std::size_t turns = 10;
    constexpr std::size_t blocks = 200;
    Pairs pairs{threads, reference_rows};
    std::vector<double> ours(threads * turns * blocks);
    std::vector<double> peer(ours.size());
    for (std::size_t turn = 0; turn < turns; ++turn) {
        const auto time = [&](std::vector<double>& times,
                              const std::function<void(std::size_t)>& trip) {
            in_parallel(threads, [&](std::size_t thread) {
                for (std::size_t block = 0; block < blocks; ++block) {
                    times[(turn * threads + thread) * blocks + block] =
                        wall_time([&] { trip(thread); });
                }
            });
        };
        time(ours, [&](std::size_t thread) {
            RealChannel& channel = pairs.channels[thread];
            channel.submit(channel.acquire().value());
            channel.receive();
        });
        time(peer, [&](std::size_t thread) {
            pairs.lanes[thread].start(pairs.plans[thread].get());
            pairs.lanes[thread].wait();
        });
    }
    return {percentile(ours, 0.5),
            percentile(peer, 0.5),
            {},
            fmt::format("99th percentile {:.3g} against {:.3g}", percentile(ours, 0.99),
                        percentile(peer, 0.99))};
}

Result throughput(std::size_t rows) {
    constexpr std::size_t threads = 8;
    constexpr std::size_t bytes_each = std::size_t{1} << 28;
    const std::size_t blocks = bytes_each / (rows * length * 4);
    Pairs pairs{threads, rows};
    const auto ours = [&](std::size_t thread) {
        RealChannel& channel = pairs.channels[thread];
        for (std::size_t block = 0; block < blocks + channel.slots(); ++block) {
            if (block >= channel.slots()) {
                channel.receive();
            }
            if (block < blocks) {
                channel.submit(channel.acquire().value());
            }
        }
    };
    const auto copies = [&](std::size_t thread) {
        for (std::size_t block = 0; block < blocks; ++block) {
            pairs.lanes[thread].start(nullptr);
        }
        pairs.lanes[thread].wait();
    };
    Result result = race(
        wall_time, [&] { in_parallel(threads, ours); }, [&] { in_parallel(threads, copies); }, 5);
    result.note = fmt::format("{:.1f} GB/s each way", threads * bytes_each / result.ours / 1e6);
    return result;
}

}  // namespace

void gpu_stream(Suite& suite) {
    suite.add("gpu/stream/latency", [] { return latency(1); });
    suite.add("gpu/stream/latency/2", [] { return latency(2); });
    suite.add("gpu/stream/latency/16", [] { return latency(16); });
    suite.add("gpu/stream/throughput", [] { return throughput(128); });
    suite.add("gpu/stream/throughput/8x8192", [] { return throughput(reference_rows); });
}

}  // namespace twiddle::bench
