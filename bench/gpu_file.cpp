// The peer does no more than bring a cached file to the card, with all its buffers made beforehand.
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "core/cpu_backend.hpp"
#include "core/descriptor.hpp"
#include "core/staging.hpp"
#include "gpu_support.hpp"
#include "twiddle/analysis.hpp"

namespace twiddle::bench {
namespace {

constexpr std::size_t file_bytes = std::size_t{1} << 32;
constexpr std::size_t chunk_bytes = std::size_t{4} << 20;

/// Two pinned buffers, so that one is read into while the other is copied.
struct Reader {
    explicit Reader(detail::Backend& backend)
        : queue(backend.make_queue(nullptr)), staging(backend, *queue, chunk_bytes) {}

    void run(int file, std::atomic<std::size_t>& next) {
        for (auto offset = next.fetch_add(chunk_bytes); offset < file_bytes;
             offset = next.fetch_add(chunk_bytes)) {
            if (pread(file, staging.slot().data(), chunk_bytes, static_cast<off_t>(offset)) !=
                chunk_bytes) {
                throw std::runtime_error("cannot read the test file");
            }
            staging.send(chunk_bytes);
        }
        queue->wait();
    }

    std::shared_ptr<detail::Queue> queue;
    detail::Staging staging;
};

Result against_upload() {
    const Device device = Device::gpu();
    const detail::Descriptor file{memfd_create("twiddle-bench", 0)};
    const std::vector<std::byte> piece = random_bytes(4 * chunk_bytes);
    for (std::size_t offset = 0; offset < file_bytes; offset += piece.size()) {
        if (write(file.get(), piece.data(), piece.size()) != std::ssize(piece)) {
            throw std::runtime_error("cannot hold a 4 GiB test file in memory");
        }
    }
    std::vector<std::unique_ptr<Reader>> readers(std::min(detail::available_cores(), 16U));
    std::ranges::generate(readers, [&] { return std::make_unique<Reader>(*device.backend()); });
    const Work peer = [&] {
        std::atomic<std::size_t> next = 0;
        std::vector<std::future<void>> threads(readers.size());
        std::ranges::transform(readers, threads.begin(), [&](const auto& reader) {
            return std::async(std::launch::async, &Reader::run, reader.get(), file.get(),
                              std::ref(next));
        });
        std::ranges::for_each(threads, &std::future<void>::get);
    };
    Traces traces;
    const Work ours = [&] {
        Recording recording{fmt::format("/proc/self/fd/{}", file.get()), {.format = Format::ci16}};
        traces = analyze(device, recording).spectra.at(0).traces;
    };
    Result result = race(wall_time, ours, peer, 7);

    // The file repeats one piece, so two of them hold every frame that it has.
    Spectrum expected{Device::cpu(), {.format = Format::ci16}};
    expected.push(piece);
    expected.push(piece);
    const std::vector<double> max = expected.traces().max;
    require_agreement(distance(std::vector<float>(traces.max.begin(), traces.max.end()),
                               std::vector<float>(max.begin(), max.end())),
                      1e-5);
    result.note =
        fmt::format("{:.1f} GB/s, {} readers", file_bytes / result.ours / 1e6, readers.size());
    return result;
}

}  // namespace

void gpu_file(Suite& suite) {
    suite.add("gpu/spectrum/file", against_upload);
}

}  // namespace twiddle::bench
