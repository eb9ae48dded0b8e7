#include "common_options.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <thread>

#include "console.hpp"
#include "numbers.hpp"
#include "team.hpp"
#include "twiddle/cuda_libraries.hpp"

namespace twiddle::cli {

void DeviceOptions::declare(Command& command) {
    command.option(
        {"--device", "NAME", "Device to run on: auto, cpu, gpu or gpu:N (default: auto)"}, name,
        parse_text);
    command.option({"--threads", "N", "Number of CPU threads (default: one per core)"}, threads,
                   count_between(1, Device::max_threads));
}

unsigned DeviceOptions::thread_count() const {
    return threads != 0 ? static_cast<unsigned>(threads)
                        : std::max(Device::cpu().info().processors / team().ranks_on_cores, 1U);
}

Device DeviceOptions::open(double single_thread_seconds,
                           const std::function<void(std::stop_token)>& meanwhile) const {
    // What a process takes to start an H100, load its kernels and let go of it.
    constexpr double gpu_start_seconds = 0.5;
    Device device = Device::cpu(thread_count());
    const auto workers = static_cast<double>(thread_count() * team().share.count);
    if (name == "auto" && single_thread_seconds / workers < gpu_start_seconds) {
        return device;
    }
    const std::jthread helper =
        meanwhile && name != "cpu" ? std::jthread{meanwhile} : std::jthread{};
    if ((name == "auto" || name == "gpu") && !team().is_single_rank() && Device::count_gpus() > 1) {
        return Device::gpu(static_cast<int>(team().rank_on_node) % Device::count_gpus());
    }
    check_usage([&] { device = Device::parse(name, thread_count()); });
    if (const std::string problem = name == "auto" && !device.is_gpu() ? unusable_gpu() : "";
        !problem.empty()) {
        static std::once_flag warned;
        std::call_once(warned, [&] { warn("running on the CPU, since " + problem); });
    }
    return device;
}

Device DeviceOptions::open_with_cufft(double single_thread_seconds) const {
    Device device = open(single_thread_seconds);
    if (name == "auto" && device.is_gpu() && !has_cufft()) {
        warn("running on the CPU, since this job needs cuFFT on a card, and that was not found");
        return Device::cpu(thread_count());
    }
    return device;
}

void InputOptions::declare(Command& command) {
    command.option(
        {"--format", "TYPE", "Sample type of the input, such as cu8, ci16, cf32 or ri16_be"},
        recording.format, parse_format);
    command.option({"--channels", "N", "Number of input channels, interleaved sample by sample"},
                   recording.channels, count_between(1, RecordingOptions::max_channels));
    command.option(
        {"--dataset", "NAME", "Array to read from an HDF5 or MATLAB file (default: the longest)"},
        recording.dataset, parse_text);
    command.flag("--iq", "Read pairs of real numbers as I and Q", iq);
    command.flag("--swap-iq", "Exchange I and Q, which mirrors the spectrum", recording.swap_iq);
    command.option(
        {"--full-scale", "N", "Stored value that means 0 dBFS, such as 2048 for 12 bits"},
        recording.full_scale, parse_positive);
    command.option({"--zero", "N", "Stored value that means zero, such as 127.4 or 128"},
                   recording.zero, parse_number);
    command.option(
        {"--rate", "HZ", "Sample rate of the input, such as 2.4M (default: as the input states)"},
        recording.sample_rate, parse_positive);
    command.option(
        {"--center", "HZ",
         "Centre frequency of the input, such as 433.92M (default: as the input states)"},
        recording.center, parse_number);
    command.option(
        {"--gain", "DB", "Gain of a radio input such as soapy:driver=rtlsdr (default: automatic)"},
        recording.gain, parse_number);
    command.option(
        {"--start", "TIME", "Skip this much time at the start, such as 1.5 or 100ms (default: 0)"},
        recording.start, parse_seconds);
    command.option({"--duration", "TIME", "Read at most this much time (default: all)"},
                   recording.duration, parse_seconds);
}

Recording InputOptions::open(const std::string& path) const {
    if (iq && real) {
        throw UsageError("--iq and --real contradict each other; give one of them");
    }
    if (recording.duration == 0) {
        throw UsageError("--duration must be more than zero");
    }
    RecordingOptions options = recording;
    if (iq || real) {
        options.iq = iq;
    }
    Recording opened{path, options};
    for (const std::string& warning : opened.info().warnings) {
        warn(warning);
    }
    return opened;
}

void declare_json(Command& command, bool& json) {
    command.flag("--json", "Print one JSON object in place of the summary", json);
}

void add_overflows(Json& json, std::span<const Overflow> overflows) {
    json["overflows"] = overflows.size();
    json["lost_seconds"] = seconds_lost(overflows);
}

std::string describe(const DeviceInfo& device) {
    const std::string own =
        device.id != "cpu" ? fmt::format("{} ({})", device.id, device.name)
                           : fmt::format("cpu ({} thread{}, {})", device.processors,
                                         device.processors == 1 ? "" : "s", device.architecture);
    return team().is_single_rank()
               ? own
               : fmt::format("{} ranks, the first of them on {}", team().share.count, own);
}

}  // namespace twiddle::cli
