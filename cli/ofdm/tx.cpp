#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "ofdm/jobs.hpp"
#include "ofdm/options.hpp"
#include "ofdm/transmission.hpp"
#include "outputs.hpp"
#include "payload.hpp"
#include "subcommands.hpp"
#include "twiddle/checksum.hpp"
#include "twiddle/error.hpp"

namespace twiddle::cli {
namespace {

class TxJob {
public:
    void declare(Command& command) {
        command.option({"FILE", "", "Any file; - is standard input", true}, path_, parse_text);
        command.option({"-o,--output", "FILE", "The recording, NAME.sigmf-meta", true}, output_,
                       output_of_kind({"sigmf-meta", "sigmf-data"}));
        declare_modulation(command, modulation_);
        waveform_.declare(command);
        command.option({"--rate", "HZ", "Sample rate, for the metadata (1M, or the layout's)"},
                       rate_, parse_positive);
        command.option({"--center", "HZ", "Centre frequency, for the metadata"}, center_,
                       parse_number);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        sent_.modem = {waveform_.layout(), waveform_.constellation(modulation_)};
        Payload payload{path_};
        Outputs outputs{sigmf_pair(output_), {payload.path()}};
        // Writing the samples takes longer than the CPU does to make them.
        const Device device = device_.open(0);
        const std::uint64_t symbols = transmit(device, payload, outputs.files().front());

        RecordingInfo info;
        info.sample_rate = rate_.value_or(waveform_.sample_rate().value_or(1e6));
        info.captures = {{0, center_}};
        sent_.write(info);
        const std::string waveform =
            fmt::format("{} on {}", to_string(modulation_), describe(sent_.modem.layout));
        outputs.files().back().write(sigmf_metadata(info, waveform));
        outputs.commit();

        const std::uint64_t samples = sent_.modem.layout.samples_for(symbols);
        Json result = json_result(device.info().id);
        result.update({{"bytes", sent_.payload_bytes},
                       {"symbols", symbols},
                       {"samples", samples},
                       {"sample_rate", *info.sample_rate}});
        print(json_ ? to_line(result)
                    : fmt::format("{} bytes as {}\n{} symbols, {} samples at {}\nRan on {}\n{}",
                                  sent_.payload_bytes, waveform, symbols, samples,
                                  with_unit(*info.sample_rate, "S/s", 9), describe(device.info()),
                                  outputs.summary()));
        return 0;
    }

private:
    /// Returns the symbols. Even no bytes get one, since a recording cannot be empty.
    std::uint64_t transmit(const Device& device, Payload& payload, OutputFile& file) {
        Modem modem{device, sent_.modem};
        const OfdmLayout& layout = sent_.modem.layout;
        file.expect(
            Shape{modem.samples_for_bytes(payload.size().value_or(0)), sizeof(Modem::Sample)}
                .size());
        std::vector<std::uint8_t> room(piece_bytes(modem));
        std::vector<Modem::Sample> host(modem.symbols_for_bytes(room.size()) *
                                        (layout.fft_size + std::ranges::max(layout.prefixes)));
        const auto bytes = device.allocate<std::uint8_t>({room.size()});
        const auto samples = device.allocate<Modem::Sample>({host.size()});
        ProgressBar bar{payload.size(), "B"};
        std::uint64_t symbols = 0;
        for (bool more = true; more;) {
            const std::span piece = payload.read(room);
            more = piece.size() == room.size();
            const std::uint64_t count = std::max<std::uint64_t>(
                modem.symbols_for_bytes(piece.size()), symbols == 0 ? 1 : 0);
            const std::span waveform = std::span{host}.first(layout.samples_for(count, symbols));
            device.upload(piece, bytes.rows(0, piece.size()));
            modem.modulate(bytes.rows(0, piece.size()), samples.rows(0, waveform.size()), symbols);
            device.download(samples.rows(0, waveform.size()), waveform);
            file.write(std::as_bytes(waveform));
            sent_.crc32 = crc32(piece, sent_.crc32);
            sent_.payload_bytes += piece.size();
            symbols += count;
            bar.advance(piece.size());
        }
        return symbols;
    }

    std::string path_;
    std::string output_;
    Modulation modulation_ = Modulation::qpsk;
    WaveformOptions waveform_;
    std::optional<double> rate_;
    std::optional<double> center_;
    DeviceOptions device_;
    bool json_ = false;
    Transmission sent_;
};

}  // namespace

void attach_tx(Command command) {
    attach<TxJob>(command);
}

}  // namespace twiddle::cli
