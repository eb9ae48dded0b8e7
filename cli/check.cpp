#include "twiddle/check.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

struct CheckJob {
    DeviceOptions device;
    bool json = false;

    void declare(Command& command) {
        device.declare(command);
        declare_json(command, json);
    }

    /// With no device named, all of them.
    [[nodiscard]] std::vector<Device> devices() const {
        if (device.name != "auto") {
            return {device.open(0)};
        }
        std::vector<Device> all;
        for (const DeviceInfo& info : list_devices().devices) {
            all.push_back(DeviceOptions{info.id, device.threads}.open(0));
        }
        return all;
    }

    [[nodiscard]] int run() const {
        const std::vector<Device> chosen = devices();
        Json result = json_result(chosen.size() == 1 ? chosen.front().info().id : "all");
        int failures = 0;
        for (const Device& each : chosen) {
            std::string text = describe(each.info()) + "\n";
            for (const CheckResult& check : self_check(each)) {
                failures += check.passed() ? 0 : 1;
                const bool has_error = check.failure.empty() && std::isfinite(check.error);
                result["checks"].push_back({{"device", each.info().id},
                                            {"name", check.name},
                                            {"passed", check.passed()},
                                            {"error", has_error ? Json(check.error) : Json()},
                                            {"limit", check.limit},
                                            {"failure", check.failure}});
                text += fmt::format(
                    "  {:<4} {:<28} {}\n", check.passed() ? "ok" : "FAIL", check.name,
                    check.failure.empty()
                        ? fmt::format("error {:.1e}, limit {:.0e}", check.error, check.limit)
                        : check.failure);
            }
            print(json ? "" : text);
        }
        result["passed"] = failures == 0;
        print(json ? to_line(result) : failures == 0 ? "All checks passed.\n" : "");
        if (failures != 0) {
            report_error(
                fmt::format("{} check(s) failed; do not trust that device's results", failures));
        }
        return failures == 0 ? 0 : 1;
    }
};

}  // namespace

void add_check(Command& program) {
    attach<CheckJob>(program.subcommand("check", "Test each pipeline's accuracy on every device",
                                        {"twiddle check", "twiddle check --device gpu:1"}));
}

}  // namespace twiddle::cli
