#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "ofdm/jobs.hpp"
#include "ofdm/options.hpp"
#include "outputs.hpp"
#include "payload.hpp"
#include "signal_output.hpp"
#include "subcommands.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle::cli {
namespace {

class TxJob {
public:
    void declare(Command& command) {
        command.option({"FILE", "", "File to send; - is standard input", true}, path_, parse_text);
        command.option(
            {"-o,--output", "FILE",
             "Write a .sigmf-meta, or with --packets also .wav, .npy or raw; - is standard output",
             true},
            output_, parse_text);
        command.flag("--packets", "Send coded packets, which survive a real channel", packets_);
        declare_modulation(command, modulation_);
        command.option({"--code-rate", "RATE",
                        "Code rate of the packets: 1/2, 2/3, 3/4 or 5/6 (default: 1/2)"},
                       code_rate_, parse_code_rate);
        command.option({"--packet-bytes", "N",
                        "Payload bytes per packet (default: enough for about 128 symbols)"},
                       packet_bytes_, count_between(1, PacketOptions::max_bytes));
        command.option(
            {"--output-format", "TYPE",
             "Sample type to write with --packets (default: from the name, or else cf32)"},
            format_, parse_format);
        waveform_.declare(command);
        command.option(
            {"--rate", "HZ", "Sample rate to store in the metadata (default: 1M, or the layout's)"},
            rate_, parse_positive);
        command.option({"--center", "HZ", "Centre frequency to store in the metadata"}, center_,
                       parse_number);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        check_options();
        const ModemOptions modem{waveform_.layout(), waveform_.constellation(modulation_)};
        Payload payload{path_};
        info_.sample_rate = rate_.value_or(waveform_.sample_rate().value_or(1e6));
        info_.captures = {{0, center_}};
        // Writing the samples takes longer than the CPU does to make them.
        const Device device = device_.open(0);
        std::optional<ProgressBar> bar{std::in_place, payload.size(), "B"};
        const PayloadReader read = [&](std::span<std::uint8_t> buffer) {
            check_printed();
            const std::size_t count = stop_requested() ? 0 : payload.read(buffer).size();
            bar->advance(count);
            return count;
        };
        const OfdmTransmission sent = packets_ ? send_packets(device, modem, payload, read)
                                               : send_symbols(device, modem, payload, read);
        bar.reset();
        if (output_ != "-") {
            report(device, sent);
        }
        check_printed();
        return 0;
    }

private:
    void check_options() const {
        if (!packets_ && (code_rate_ || packet_bytes_ != 0 || format_)) {
            throw UsageError("--code-rate, --packet-bytes and --output-format need --packets");
        }
        if (!packets_ && !kind_of(output_).starts_with("sigmf-")) {
            throw UsageError(
                "the output must end in .sigmf-meta or .sigmf-data, unless it is of --packets");
        }
        refuse_json_with_pipe(output_, json_);
    }

    OfdmTransmission send_symbols(const Device& device, const ModemOptions& modem,
                                  const Payload& payload, const PayloadReader& read) {
        Outputs outputs{sigmf_pair(output_), {payload.path()}};
        OfdmTransmission sent =
            transmit_ofdm(device, modem, read, outputs.files().front(), payload.size().value_or(0));
        info_.samples = modem.layout.samples_for(sent.symbols());
        sent.write(info_);
        outputs.files().back().write(sigmf_metadata(info_, describe(sent)));
        outputs.commit();
        written_ = outputs.summary();
        return sent;
    }

    OfdmTransmission send_packets(const Device& device, const ModemOptions& modem,
                                  const Payload& payload, const PayloadReader& read) {
        const PacketOptions options{modem.layout, modem.constellation,
                                    code_rate_.value_or(CodeRate::half), packet_bytes_};
        check_usage([&] {
            info_.format = RecordingWriter::format_for(output_, format_, Format::cf32);
            info_.samples = PacketTransmitter{Device::cpu(1), options}.samples_for_bytes(
                payload.size().value_or(0));
        });
        SignalOutput output{output_, info_, payload.path()};
        std::uint64_t bytes = 0;
        OfdmTransmission sent = transmit_packets(device, options, read, info_.format,
                                                 [&](std::span<const std::byte> samples) {
                                                     bytes += samples.size();
                                                     output.write(samples);
                                                 });
        info_.samples = bytes / info_.stride();
        sent.write(info_);
        written_ = output.commit(info_, describe(sent));
        return sent;
    }

    void report(const Device& device, const OfdmTransmission& sent) const {
        Json result = json_result(device.info().id);
        result.update({{"bytes", sent.payload_bytes},
                       {"symbols", sent.symbols()},
                       {"samples", info_.samples.value()},
                       {"sample_rate", info_.sample_rate.value()}});
        std::string count = fmt::format("{} symbols", sent.symbols());
        if (sent.packets) {
            result.update({{"packets", sent.packet_count()},
                           {"packet_bytes", sent.packets->packet_bytes},
                           {"code_rate", to_string(sent.packets->code_rate)}});
            count = fmt::format("{} packets of up to {} bytes", sent.packet_count(),
                                sent.packets->packet_bytes);
        }
        print(json_ ? to_line(result)
                    : fmt::format("{} bytes as {}\n{}, {} samples at {}\nRan on {}\n{}",
                                  sent.payload_bytes, describe(sent), count, *info_.samples,
                                  with_unit(*info_.sample_rate, "S/s", 9), describe(device.info()),
                                  written_));
    }

    std::string path_;
    std::string output_;
    bool packets_ = false;
    Modulation modulation_ = Modulation::qpsk;
    std::optional<CodeRate> code_rate_;
    std::size_t packet_bytes_ = 0;
    std::optional<Format> format_;
    WaveformOptions waveform_;
    std::optional<double> rate_;
    std::optional<double> center_;
    DeviceOptions device_;
    bool json_ = false;

    RecordingInfo info_;
    std::string written_;  // the summary's line that names the files
};

}  // namespace

void attach_tx(Command command) {
    attach<TxJob>(command);
}

}  // namespace twiddle::cli
