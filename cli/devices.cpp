#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

/// Shortens the error that a request for the GPU would give.
std::string describe_problem(std::string_view problem) {
    constexpr std::string_view lead = "no GPU is available: ";
    return problem.starts_with(lead)
               ? fmt::format("none: {}",
                             problem.substr(0, problem.find("; use the CPU")).substr(lead.size()))
               : std::string{problem};
}

struct DevicesJob {
    bool json = false;

    void declare(Command& command) { declare_json(command, json); }

    [[nodiscard]] int run() const {
        const DeviceList list = list_devices();
        Json result = json_result(list.devices.at(list.devices.size() > 1 ? 1 : 0).id);
        std::string text;
        for (const DeviceInfo& device : list.devices) {
            result["devices"].push_back({{"id", device.id},
                                         {"name", device.name},
                                         {"architecture", device.architecture},
                                         {"memory", device.memory},
                                         {"processors", device.processors}});
            text += fmt::format("{:<6} {}, {}, {} {}, {:.1f} GiB\n", device.id, device.name,
                                device.architecture, device.processors,
                                device.id == "cpu" ? "threads" : "multiprocessors",
                                static_cast<double>(device.memory) / 0x1p30);
        }
        if (!list.gpu_problem.empty()) {
            result["gpu_problem"] = list.gpu_problem;
            text += fmt::format("{:<6} {}\n", "gpu", describe_problem(list.gpu_problem));
        }
        print(json ? to_line(result) : text);
        return 0;
    }
};

}  // namespace

void add_devices(Command& program) {
    attach<DevicesJob>(program.subcommand("devices",
                                          "List the CPU and the GPUs that Twiddle can run on",
                                          {"twiddle devices", "twiddle devices --json"}));
}

}  // namespace twiddle::cli
