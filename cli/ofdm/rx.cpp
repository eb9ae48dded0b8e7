#include <algorithm>
#include <nlohmann/json.hpp>

#include "common_options.hpp"
#include "console.hpp"
#include "numbers.hpp"
#include "ofdm/jobs.hpp"
#include "ofdm/options.hpp"
#include "ofdm/pictures.hpp"
#include "ofdm/report.hpp"
#include "outputs.hpp"
#include "subcommands.hpp"
#include "twiddle/ofdm_file.hpp"

namespace twiddle::cli {
namespace {

class RxJob {
public:
    void declare(Command& command) {
        command.option(
            {"INPUT", "", "A recording from 'twiddle ofdm tx', or a capture or stream of packets",
             true},
            path_, parse_text);
        command.repeated(
            {"-o,--output", "FILE",
             "Write the payload, or the constellation if FILE is a .png or .svg; may be repeated"},
            output_paths_, parse_text);
        command.repeated(
            {"--payload", "FILE",
             "Write the payload to this file, whatever its extension; - is standard output"},
            payload_paths_, parse_text);
        command.flag("--packets",
                     "Search for packets; the layout comes from the options or from the metadata",
                     packets_);
        waveform_.declare_layout(command);
        input_.declare(command);
        device_.declare(command);
        declare_json(command, json_);
    }

    int run() {
        sort_outputs();
        if (waveform_.is_given() && !packets_) {
            throw UsageError(
                "a layout is given only with --packets; a plain stream has its own in its "
                "metadata");
        }
        Outputs outputs{output_paths_, {path_}};
        input_.recording.stereo_is_iq = true;
        Recording recording = input_.open(path_);
        const RecordingInfo& info = recording.info();
        const std::optional<OfdmTransmission> sent = stated(info);
        // Reading the samples takes longer than the CPU does to demodulate them.
        const Device device = device_.open(0);
        outputs.protect(info.files);
        if (!output_paths_.empty()) {
            outlive_closed_output();
        }
        OfdmReception got = receive(device, recording, sent, outputs);
        if (got.packets && !info.sample_rate) {
            got.packets->offset *= waveform_.sample_rate().value_or(1);
        }
        const bool is_empty = got.packets && got.packets->received == 0;
        if (!is_empty) {
            std::for_each(first_picture(outputs), outputs.files().end(), [&](OutputFile& file) {
                file.write(draw_constellation({path_, got.sent.modem, got.points, got.evm},
                                              kind_of(file.path())));
            });
            outputs.commit();
        }
        warn_of(got, recording);
        warn_of_unsaved_picture();
        if (!to_standard_output_) {
            print(json_      ? to_line(to_json(device, got))
                  : is_empty ? ""
                             : summary(device, got, info.sample_rate || waveform_.sample_rate()) +
                                   outputs.summary());
        }
        if (got.packets && !got.intact && !was_stopped_by_output()) {
            throw FileError(describe_loss(got));
        }
        return 0;
    }

private:
    static constexpr std::size_t start_bytes = 8;

    /// What the metadata says, unless the options take its place.
    [[nodiscard]] std::optional<OfdmTransmission> stated(const RecordingInfo& info) const {
        if (packets_ && (waveform_.is_given() || !info.extensions.contains("ofdm"))) {
            return std::nullopt;
        }
        OfdmTransmission sent = OfdmTransmission::read(info);
        if (packets_ && !sent.packets) {
            throw FileError("'" + info.name + "' was sent without packets; leave out --packets");
        }
        return sent;
    }

    [[nodiscard]] std::deque<OutputFile>::iterator first_picture(Outputs& outputs) const {
        return outputs.files().begin() + static_cast<std::ptrdiff_t>(payload_paths_.size());
    }

    OfdmReception receive(const Device& device, Recording& recording,
                          const std::optional<OfdmTransmission>& sent, Outputs& outputs) {
        const bool is_plain = sent && !sent->packets;
        if (!recording.info().samples) {
            stop_on_signals();
        }
        ProgressBar bar{is_plain ? sent->payload_bytes : recording.info().samples,
                        is_plain ? "B" : "S"};
        OfdmReceiveOptions options;
        options.on_payload = [&](std::span<const std::uint8_t> piece) {
            std::for_each(outputs.files().begin(), first_picture(outputs),
                          [&](OutputFile& file) { file.write(std::as_bytes(piece)); });
            if (to_standard_output_) {
                print({reinterpret_cast<const char*>(piece.data()), piece.size()});
            }
            bar.advance(is_plain ? piece.size() : 0);
            payload_start_.append(reinterpret_cast<const char*>(piece.data()),
                                  std::min(piece.size(), start_bytes - payload_start_.size()));
            // After a signal, the packets that wait behind a lost one are still to be written.
            return is_plain ? !stop_requested() : !was_stopped_by_output();
        };
        options.progress = [&bar, shown = std::uint64_t{0}](std::uint64_t samples) mutable {
            bar.advance(samples - std::exchange(shown, samples));
            return !stop_requested();
        };
        if (!sent) {
            options.packet_layout = waveform_.layout();
        }
        return receive_ofdm(device, recording, options);
    }

    static void warn_of(const OfdmReception& got, const Recording& recording) {
        if (!got.packets) {
            if (!got.intact && !stop_requested()) {
                warn("the payload's checksum is not the one that was sent, so it has bit errors");
            }
            return;
        }
        std::ranges::for_each(recording.stream_warnings(got.packets->samples), warn);
        if (got.packets->foreign != 0) {
            warn(std::to_string(got.packets->foreign) +
                 " packet(s) of another payload were left out; choose a part with --start and "
                 "--duration");
        }
    }

    void warn_of_unsaved_picture() const {
        const bool is_picture = payload_start_.starts_with("\x89PNG") ||
                                payload_start_.starts_with("<svg") ||
                                payload_start_.starts_with("<?xml");
        if (is_picture && payload_paths_.empty() && !to_standard_output_ &&
            !output_paths_.empty()) {
            warn(
                "the payload was not saved, since -o takes a .png or .svg for the constellation; "
                "give --payload FILE");
        }
    }

    /// Leaves the payloads' paths first among the outputs, and then the pictures'.
    void sort_outputs() {
        std::vector<std::string> pictures;
        for (const std::string& path : output_paths_) {
            const bool is_picture = kind_of(path) == "png" || kind_of(path) == "svg";
            (is_picture ? pictures : payload_paths_).push_back(path);
        }
        to_standard_output_ = std::erase(payload_paths_, "-") != 0;
        if (to_standard_output_ && json_) {
            throw UsageError("the payload and --json cannot share standard output; name a file");
        }
        output_paths_ = payload_paths_;
        output_paths_.insert(output_paths_.end(), pictures.begin(), pictures.end());
    }

    std::string path_;
    std::vector<std::string> output_paths_;
    std::vector<std::string> payload_paths_;
    bool packets_ = false;
    WaveformOptions waveform_;
    InputOptions input_;
    DeviceOptions device_;
    bool json_ = false;
    bool to_standard_output_ = false;
    std::string payload_start_;
};

}  // namespace

void attach_rx(Command command) {
    attach<RxJob>(command);
}

}  // namespace twiddle::cli
