#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "ofdm/jobs.hpp"
#include "ofdm/options.hpp"
#include "subcommands.hpp"
#include "twiddle/modem.hpp"

namespace twiddle::cli {
namespace {

class LoopbackJob {
public:
    void declare(Command& command) {
        command.option({"--channels", "N", "Number of parallel channels (default: 128)"},
                       options_.channels, count_between(1, ModemOptions::max_carriers));
        command.flag("--2d", "Use one 2-D transform for each block of channels x carriers",
                     options_.spread);
        command.option(
            {"--symbols", "N", "Symbols per channel (default: enough for 2^24 carriers in all)"},
            symbols_, count_between(1, max_carriers));
        declare_modulation(command, modulation_);
        waveform_.declare(command);
        command.option({"--seed", "N", "Random seed for the bits (default: 1)"}, seed_,
                       parse_count);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        options_.layout = waveform_.layout();
        options_.constellation = waveform_.constellation(modulation_);
        const std::size_t block = options_.channels * options_.layout.fft_size;
        const std::size_t symbols = symbols_.value_or(std::max<std::size_t>((1 << 24) / block, 1));
        if (block > ModemOptions::max_carriers || symbols > max_carriers / block) {
            throw UsageError(
                "channels x carriers may be at most 2^26, and times the symbols at most 2^30");
        }
        const Device device =
            device_.open(2 * static_cast<double>(block * symbols) / modem_samples_per_second);
        Modem modem{device, options_};
        const Shape shape{options_.channels, (symbols * modem.bits_per_symbol() + 7) / 8};
        std::vector<std::uint8_t> bytes(shape.size());
        std::ranges::generate(
            bytes, std::independent_bits_engine<std::mt19937_64, 8, std::uint64_t>{seed_});
        const auto sent = device.upload(std::span{bytes}, shape);
        const auto received = device.allocate<std::uint8_t>(shape);
        if (device.is_gpu()) {
            // The first call loads its kernels.
            const auto scrap = device.allocate<std::uint8_t>(shape);
            modem.loopback(sent, scrap);
        }
        const Stopwatch stopwatch;
        modem.loopback(sent, received);
        device.wait(received);
        const double seconds = stopwatch.seconds();

        const std::uint64_t errors = std::transform_reduce(
            bytes.begin(), bytes.end(), device.download(received).begin(), std::uint64_t{0},
            std::plus{}, [](unsigned first, unsigned second) {
                return static_cast<std::uint64_t>(std::popcount(first ^ second));
            });
        report(device, 8 * bytes.size(), errors, seconds);
        return errors == 0 ? 0 : 1;
    }

private:
    static constexpr std::size_t max_carriers = std::size_t{1} << 30;

    void report(const Device& device, std::uint64_t bits, std::uint64_t errors,
                double seconds) const {
        const double rate = static_cast<double>(bits) / seconds;
        Json result = json_result(device.info().id);
        result.update(
            {{"bits", bits}, {"errors", errors}, {"seconds", seconds}, {"bits_per_second", rate}});
        print(json_ ? to_line(result)
                    : fmt::format(
                          "{} {} channels of {} on {}\n{} errors in {} bits, at {}\nRan on {}\n",
                          options_.channels, options_.spread ? "spread" : "independent",
                          to_string(modulation_), describe(options_.layout), errors, bits,
                          with_unit(rate, "bit/s"), describe(device.info())));
        if (errors != 0) {
            report_error("bits came back wrong with no noise; run 'twiddle check'");
        }
    }

    ModemOptions options_{.channels = 128};
    std::optional<std::size_t> symbols_;
    Modulation modulation_ = Modulation::qpsk;
    WaveformOptions waveform_;
    std::uint64_t seed_ = 1;
    DeviceOptions device_;
    bool json_ = false;
};

}  // namespace

void attach_loopback(Command command) {
    attach<LoopbackJob>(command);
}

}  // namespace twiddle::cli
