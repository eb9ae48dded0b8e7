// Whole commands on large files in the page cache, by the clock. Each case times `--device auto`
// against the better of the CPU and the GPU.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <stdexcept>

#include "command.hpp"
#include "harness.hpp"
#include "twiddle/npy.hpp"

namespace twiddle::bench {
namespace {

void run_twiddle(const std::string& arguments) {
    const std::string line =
        fmt::format("'{}' {} >/dev/null", program("twiddle").string(), arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is what is timed
    if (std::system(line.c_str()) != 0) {
        throw std::runtime_error("this failed: " + line);
    }
}

Result on_each_device(const std::string& arguments) {
    constexpr int rounds = 3;
    std::map<std::string, std::vector<double>> times;
    for (int round = 0; round < rounds; ++round) {
        for (const char* const device : {"cpu", "gpu", "auto"}) {
            times[device].push_back(
                wall_time([&] { run_twiddle(arguments + " --device " + device); }));
        }
    }
    const double cpu = percentile(times["cpu"], 0.5);
    const double gpu = percentile(times["gpu"], 0.5);
    return {percentile(times["auto"], 0.5),
            std::min(cpu, gpu),
            {},
            fmt::format("CPU {:.2f} s, GPU {:.2f} s", cpu / 1e3, gpu / 1e3)};
}

}  // namespace

void commands(Suite& suite) {
    std::optional<NoiseFile> samples;
    const auto spectrum = [&] { return (samples ? *samples : samples.emplace(4)).spectrum(); };
    for (const auto& [name, flags] : {std::pair{"plain", ""},
                                      {"corrected", "--full-scale 2048 --swap-iq"},
                                      {"64x1000", "--channels 64 --fft 1000"},
                                      {"65536", "--fft 65536"},
                                      {"1048576", "--fft 1048576"},
                                      {"span", "--rate 20M --span 1M:1.01M --rbw 1"}}) {
        suite.add(fmt::format("command/spectrum/{}", name),
                  [&, options = flags] { return on_each_device(spectrum() + " " + options); });
    }
    suite.add("command/spectrum/mask", [&] {
        const NoiseFile mask{0, npy_header({'f', 4}, {0})};
        run_twiddle(fmt::format("{} -o '{}'", spectrum(), mask.path().string()));
        return on_each_device(
            fmt::format("{} --mask '{}' --margin 1", spectrum(), mask.path().string()));
    });
    samples.reset();
    for (const int size : {1024, 65536}) {
        suite.add(fmt::format("command/spectrum/bursts/{}", size), [&] {
            const NoiseFile demo{0};
            run_twiddle(fmt::format("generate demo --format ci16 --samples {} -o '{}'", 1 << 25,
                                    demo.path().string()));
            return on_each_device(fmt::format("{} --bursts --fft {}", demo.spectrum(), size));
        });
    }
    suite.add("command/fft", [] {
        const NoiseFile array{2, npy_header({'c', 8}, {262144, 1024})};
        const NoiseFile output{0, npy_header({'c', 8}, {0})};
        return on_each_device(
            fmt::format("fft '{}' -o '{}'", array.path().string(), output.path().string()));
    });
}

}  // namespace twiddle::bench
