#include <cstdlib>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "harness.hpp"
#include "numbers.hpp"
#include "twiddle/device.hpp"
#include "twiddle/output_file.hpp"

namespace twiddle::bench {
namespace {

std::string describe_machine(const DeviceList& list) {
    std::string text;
    for (const DeviceInfo& device : list.devices) {
        text += (text.empty() ? "" : "; ") + device.name + " (" + device.architecture + ")";
    }
    return text;
}

std::string to_json(const Suite& suite, const DeviceList& list) {
    const char* const commit = std::getenv("TWIDDLE_COMMIT");
    cli::Json json{{"commit", commit != nullptr ? commit : "unknown"},
                   {"machine", describe_machine(list)},
                   {"cases", cli::Json::array()}};
    for (const auto& [name, result] : suite.results()) {
        cli::Json& entry = json["cases"].emplace_back(cli::Json{{"case", name},
                                                                {"ours", result.ours},
                                                                {"peer", result.peer},
                                                                {"unit", "ms"},
                                                                {"ratio", result.ratio()},
                                                                {"note", result.note}});
        if (result.limit) {
            entry["share_of_limit"] = *result.limit / result.ours;
        }
    }
    return cli::to_line(json);
}

int run(const std::string& filter, const std::optional<std::string>& json_path) {
    std::optional<OutputFile> json;
    if (json_path) {
        json.emplace(*json_path);
    }
    const DeviceList list = list_devices();
    cli::print(describe_machine(list) + "\n");
    Suite suite{filter};
    if (list.devices.size() == 1) {
        cli::warn(list.gpu_problem);
    } else {
#ifdef TWIDDLE_HAS_CUDA
        for (const auto cases :
             {gpu_spectrum, gpu_products, gpu_file, gpu_fft, gpu_dsp, gpu_banks, gpu_pipeline,
              gpu_stream, gpu_ofdm, gpu_render, gpu_power, commands}) {
            cases(suite);
        }
#ifdef TWIDDLE_HAS_PEERS
        gpu_fused_peer(suite);
        gpu_vkfft(suite);
#endif
#endif
    }
    for (const auto cases : {cpu_spectrum, cpu_spectrum_grid, cpu_fft, cpu_dsp, cpu_extract,
                             cpu_ofdm, cpu_wifi, cpu_render, ranks}) {
        cases(suite);
    }
#ifdef TWIDDLE_HAS_PEERS
    cpu_best_peer(suite);
#endif
    if (suite.results().empty()) {
        throw cli::UsageError("no case that can run here has '" + filter + "' in its name");
    }
    if (json) {
        json->write(to_json(suite, list));
        json->commit();
    }
    return 0;
}

}  // namespace
}  // namespace twiddle::bench

int main(int argc, char** argv) {
    using namespace twiddle::cli;
    std::string filter;
    std::optional<std::string> json;
    return run_program(
        "twiddle-bench", "Times Twiddle beside its peers.", argc, argv, [&](Command& program) {
            program.option({"FILTER", "", "Run the cases whose names hold this text"}, filter,
                           parse_text);
            program.option({"--json", "FILE", "Also write the results here"}, json, parse_text);
            program.on_run([&] { return twiddle::bench::run(filter, json); });
        });
}
