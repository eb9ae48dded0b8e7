#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "ofdm/jobs.hpp"
#include "ofdm/options.hpp"
#include "ofdm/pictures.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"

namespace twiddle::cli {
namespace {

/// Such as 0.5, -0.2j or 0.5-0.2j.
std::complex<double> parse_tap(const std::string& text) {
    if (!text.ends_with('j') && !text.ends_with('i')) {
        return parse_number(text);
    }
    std::size_t sign = text.find_last_of("+-");
    if (sign != std::string::npos && sign > 0 && text[sign - 1] == 'e') {
        sign = text.find_last_of("+-", sign - 1);
    }
    sign = sign == std::string::npos ? 0 : sign;
    return {sign == 0 ? 0 : parse_number(text.substr(0, sign)),
            parse_number(text.substr(sign, text.size() - 1 - sign))};
}

LinkOptions parse_channel(const std::string& text) {
    const std::string name = lower_case(text);
    if (name == "awgn" || name == "rayleigh") {
        return {.fading = name == "awgn" ? Fading::none : Fading::rayleigh};
    }
    constexpr std::string_view start = "taps:";
    if (!name.starts_with(start)) {
        throw UsageError(
            fmt::format("'{}' is not awgn, rayleigh, or taps such as taps:1,0,0.5-0.2j", text));
    }
    LinkOptions options{.fading = Fading::multipath};
    for (const std::string& tap : split_at(name.substr(start.size()), ',')) {
        options.taps.push_back(parse_tap(tap));
    }
    return options;
}

class BerJob : SharedJob {
public:
    void declare(Command& command) {
        constexpr std::size_t most_points = 1000;
        constexpr std::size_t most_bits = std::size_t{1} << 60;
        command.option(
            {"--modulation", "LIST",
             "Modulations: one or more of bpsk, qpsk, 16qam, 64qam and 256qam (default: qpsk)"},
            modulations_, [](const std::string& text) {
                std::vector<Modulation> list;
                std::ranges::transform(split_at(text, ','), std::back_inserter(list),
                                       parse_modulation);
                return list;
            });
        command.option({"--ebn0", "LIST",
                        "Eb/N0 values in dB, such as 6,10 or FIRST:STEP:LAST (default: 0:2:12)"},
                       ebn0_,
                       [](const std::string& text) { return parse_series(text, most_points); });
        command.option(
            {"--channel", "KIND",
             "Channel model: awgn, rayleigh, or taps as in taps:1,0,0.5-0.2j (default: awgn)"},
            link_, parse_channel);
        command.option(
            {"--errors", "N", "Stop each point after this many bit errors (default: 1000)"},
            errors_, count_between(1, most_bits));
        command.option({"--bits", "N", "Stop each point after this many bits (default: 1G)"}, bits_,
                       count_between(1, most_bits));
        command.option(
            {"--seed", "N", "Random seed for the bits, the fading and the noise (default: 1)"},
            seed_, parse_count);
        command.repeated({"-o,--output", "FILE",
                          "Write the error rates to a .png, .svg, .json or .csv; may be repeated"},
                         output_paths_, output_of_kind({"png", "svg", "json", "csv"}));
        waveform_.declare(command);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        link_.layout = waveform_.layout();
        link_.seed = seed_;
        link_.share = team().share;
        double samples = 0;
        for (const Modulation modulation : modulations_) {
            link_.constellation = waveform_.constellation(modulation);
            curves_.push_back({link_, {}});
            check_usage([&] { samples += expected_samples(link_); });
        }
        Outputs outputs{output_paths_, {}};
        // A simulation costs about three times what a receiver does.
        const Device device = device_.open(3 * samples / modem_samples_per_second);
        stop_on_signals();
        if (!output_paths_.empty()) {
            outlive_closed_output();
        }
        print(json_ ? ""
                    : fmt::format("{}, on {}\n{:<10} {:>6} {:>15} {:>10} {:>10}  {:<22} {:>9}\n",
                                  describe(link_), describe(device.info()), "modulation", "Eb/N0",
                                  "bits", "errors", "BER", "95% interval", "theory"));
        const Stopwatch stopwatch;
        for (BerCurve& curve : curves_) {
            simulate(device, curve);
        }
        seconds_ = stopwatch.seconds();
        for (OutputFile& file : outputs.files()) {
            const std::string kind = kind_of(file.path());
            file.write(kind == "json"  ? to_json(device)
                       : kind == "csv" ? to_csv()
                                       : draw_ber(curves_, kind));
        }
        outputs.commit();
        print(json_ ? to_json(device) : outputs.summary());
        return 0;
    }

private:
    [[nodiscard]] StopRule stop_rule() const { return {errors_, bits_}; }

    [[nodiscard]] double expected_bits(const LinkOptions& link, double ebn0) const {
        return std::min(static_cast<double>(errors_) / std::max(theoretical_ber(link, ebn0), 1e-30),
                        static_cast<double>(bits_));
    }

    [[nodiscard]] double expected_samples(const LinkOptions& link) const {
        double bits = 0;
        for (const double ebn0 : ebn0_) {
            bits += expected_bits(link, ebn0);
        }
        return bits * static_cast<double>(link.layout.fft_size) /
               static_cast<double>(link.constellation.bits() * link.layout.data.size());
    }

    void simulate(const Device& device, BerCurve& curve) const {
        LinkSimulator simulator{device, curve.link};
        for (auto ebn0 = ebn0_.begin(); ebn0 != ebn0_.end() && !link_.share.any(stop_requested());
             ++ebn0) {
            const BerPoint& point = curve.points.emplace_back([&] {
                ProgressBar bar{static_cast<std::uint64_t>(expected_bits(curve.link, *ebn0)),
                                "bit"};
                std::uint64_t shown = 0;
                return simulator.run(*ebn0, stop_rule(), [&](const BerPoint& so_far) {
                    bar.advance(so_far.bits - std::exchange(shown, so_far.bits));
                    return !stop_requested();
                });
            }());
            print(json_ ? ""
                        : fmt::format(
                              "{:<10} {:>6g} {:>15} {:>10} {:>10.3e}  {:.3e} to {:.3e} {:>9.3e}\n",
                              to_string(curve.link.constellation.modulation), point.ebn0_db,
                              point.bits, point.errors, point.ber(), point.confidence().low,
                              point.confidence().high, theoretical_ber(curve.link, *ebn0)));
        }
    }

    [[nodiscard]] Json points() const {
        Json all = Json::array();
        for (const BerCurve& curve : curves_) {
            for (const BerPoint& point : curve.points) {
                all.push_back({{"modulation", to_string(curve.link.constellation.modulation)},
                               {"ebn0_db", point.ebn0_db},
                               {"bits", point.bits},
                               {"errors", point.errors},
                               {"ber", point.ber()},
                               {"low", point.confidence().low},
                               {"high", point.confidence().high},
                               {"theory", theoretical_ber(curve.link, point.ebn0_db)}});
            }
        }
        return all;
    }

    [[nodiscard]] std::string to_json(const Device& device) const {
        Json result = json_result(device.info().id);
        result.update({{"seed", seed_},
                       {"seconds", seconds_},
                       {"interrupted", stop_requested()},
                       {"points", points()}});
        return to_line(result);
    }

    [[nodiscard]] std::string to_csv() const {
        std::string text = "modulation,ebn0_db,bits,errors,ber,low,high,theory\n";
        for (const Json& point : points()) {
            for (const Json& value : point) {
                text += (value.is_string() ? value.get<std::string>() : value.dump()) + ",";
            }
            text.back() = '\n';
        }
        return text;
    }

    std::vector<Modulation> modulations_{Modulation::qpsk};
    std::vector<double> ebn0_{0, 2, 4, 6, 8, 10, 12};
    LinkOptions link_;
    std::uint64_t errors_ = StopRule{}.errors;
    std::uint64_t bits_ = StopRule{}.bits;
    std::uint64_t seed_ = 1;
    std::vector<std::string> output_paths_;
    WaveformOptions waveform_;
    DeviceOptions device_;
    bool json_ = false;
    std::vector<BerCurve> curves_;
    double seconds_ = 0;
};

}  // namespace

void attach_ber(Command command) {
    attach<BerJob>(command);
}

}  // namespace twiddle::cli
