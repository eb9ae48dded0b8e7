#include <deque>

#include "core/sizes.hpp"
#include "jobs/signal/piece_reader.hpp"
#include "jobs/signal/sample_sink.hpp"

namespace twiddle {
namespace {

using namespace jobs;
using detail::concat;
using Sample = std::complex<float>;

class Splitter final : public Consumer {
public:
    Splitter(const Device& device, ChannelizerOptions bank, const Destination& destination,
             PieceReader& reader)
        : Consumer(runs_of(destination.input)),
          device_(device),
          bank_(std::move(bank)),
          input_(destination.input),
          channel_(choose_channels(input_, destination.reading, false).front()),
          reader_(reader),
          sinks_(open_sinks(destination)),
          outputs_(device) {}

    void begin(const Run& run) override {
        bank_.first_sample = input_.skipped_samples + run.first;
        channelizer_.emplace(device_, bank_);
        for (std::size_t place = 0; place < sinks_.size(); ++place) {
            std::optional<double> center = run.center;
            if (input_.sample_rate && sinks_.size() == bank_.picked()) {
                center = run.center.value_or(0) +
                         bank_.frequency_of(bank_.channel_at(place), *input_.sample_rate);
            }
            sinks_[place].begin_capture(run.first, center);
        }
    }

    void take(std::span<const std::byte> samples) override {
        const View<const std::byte> view = reader_.on_device(samples, channel_);
        write(view.size() / bank_.format.sample_bytes(),
              [&](const View<Sample>& rows) { return channelizer_.value().push(view, rows); });
    }

    void end_run() override {
        write(0, [&](const View<Sample>& rows) { return channelizer_.value().flush(rows); });
    }

    void close() override {
        for (std::size_t place = 0; place < sinks_.size(); ++place) {
            sinks_[place].close(concat("Channel ", bank_.channel_at(place), " of ", bank_.into));
        }
    }

private:
    [[nodiscard]] std::deque<SampleSink> open_sinks(const Destination& destination) {
        const std::filesystem::path& path = destination.output.path;
        const bool is_array = detail::lower_case(path.extension().string()) == ".npy";
        const bool is_one_file =
            names_a_stream(path) || is_array || (bank_.picked() == 1 && !names_a_folder(path));
        if (!is_one_file && bank_.picked() > ChannelizeOptions::max_files) {
            throw ArgumentError(concat("at most ", ChannelizeOptions::max_files,
                                       " channels can each have a recording; choose them with "
                                       "`pick`, or write them all to a .npy array"));
        }
        RecordingInfo info;
        info.channels = is_one_file ? bank_.picked() : 1;
        if (input_.sample_rate) {
            info.sample_rate = *input_.sample_rate / static_cast<double>(bank_.decimation());
        }
        info.samples = input_.samples.value_or(0) / bank_.decimation();
        std::deque<SampleSink> sinks;
        for (std::size_t place = 0; place < (is_one_file ? 1 : bank_.picked()); ++place) {
            const std::size_t channel = bank_.channel_at(place);
            sinks.emplace_back(destination,
                               is_one_file ? path : destination.numbered(channel, bank_.into - 1),
                               channel, info);
        }
        if (!is_one_file) {
            folder_.make(path);
        }
        for (SampleSink& sink : sinks) {
            sink.open();
        }
        return sinks;
    }

    template <class Write>
    void write(std::size_t samples, const Write& write_rows) {
        const std::size_t picked = bank_.picked();
        const std::span<const Sample> rows =
            outputs_.from(channelizer_.value().max_rows(samples) * picked,
                          [&](const View<Sample>& view) { return write_rows(view) * picked; });
        if (sinks_.size() == 1) {
            sinks_.front().write(rows);
            return;
        }
        std::vector<Sample> column(rows.size() / picked);
        for (std::size_t place = 0; place < picked; ++place) {
            for (std::size_t row = 0; row < column.size(); ++row) {
                column[row] = rows[row * picked + place];
            }
            sinks_[place].write(std::span<const Sample>{column});
        }
    }

    const Device& device_;
    ChannelizerOptions bank_;
    const RecordingInfo& input_;
    std::size_t channel_;
    PieceReader& reader_;
    OutputFolder folder_;
    std::deque<SampleSink> sinks_;  // one for all the channels, or one for each
    std::optional<Channelizer> channelizer_;
    Outputs<Sample> outputs_;
};

}  // namespace

Extraction channelize(const Device& device, Recording& recording,
                      const ChannelizeOptions& options) {
    Extraction result;
    const Destination destination{recording.info(), options.output, options.reading, result};
    PieceReader reader{device, recording, options.reading, true};
    ChannelizerOptions bank = options.bank;
    bank.format = reader.format();
    bank.corrections = reader.corrections();
    bank.validate();
    Splitter splitter{device, std::move(bank), destination, reader};
    reader.feed(splitter);
    result.samples = reader.samples_read();
    result.interrupted = reader.interrupted();
    reader.report_stream(result);
    destination.conclude();
    return result;
}

}  // namespace twiddle
