#include "core/text.hpp"
#include "jobs/signal/piece_reader.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using namespace jobs;
using detail::concat;
using detail::quote;

class Search final : public Consumer {
public:
    Search(Correlator& correlator, PieceReader& reader, std::size_t channel, std::uint64_t end)
        : Consumer({{0, end, {}}}), correlator_(correlator), reader_(reader), channel_(channel) {}

    void begin(const Run& /*run*/) override {}
    void take(std::span<const std::byte> samples) override {
        correlator_.push(reader_.on_device(samples, channel_));
    }
    void end_run() override {}
    void close() override {}

private:
    Correlator& correlator_;
    PieceReader& reader_;
    std::size_t channel_;
};

}  // namespace

RecordingCorrelation correlate(const Device& device, Recording& recording, const Table& templates,
                               const CorrelateOptions& options) {
    const RecordingInfo& info = recording.info();
    const std::size_t channel = choose_channels(info, options.reading, false).front();
    PieceReader reader{device, recording, options.reading, true};
    CorrelatorOptions search = options.search;
    if (!info.sample_rate && (search.doppler.low != 0 || search.doppler.high != 0)) {
        throw ArgumentError(
            concat("`doppler` needs the sample rate of ", quote(info.name), "; give `sample_rate`"));
    }
    search.format = reader.format();
    search.corrections = reader.corrections();
    search.sample_rate = info.sample_rate.value_or(1);
    const std::size_t length = templates.shape().extents().back();
    search.check_length(length, info.samples.value_or(no_end));
    // A piece then takes about as long whatever the search, and `progress` is called often.
    const std::size_t filters = templates.values().size() / length * search.doppler.count();
    reader.limit_pieces((device.is_gpu() ? std::size_t{1} << 34 : std::size_t{1} << 27) / filters);

    Correlator correlator{device, templates, search};
    Search consumer{correlator, reader, channel, info.samples.value_or(no_end)};
    reader.feed(consumer);
    RecordingCorrelation result;
    result.was_stopped = reader.was_stopped();
    if (result.was_stopped && info.samples) {
        return result;
    }
    static_cast<Correlation&>(result) = correlator.finish();
    if (info.captures.size() > 1) {
        result.warnings.push_back(concat(quote(info.name), " has ", info.captures.size(),
                                         " captures, which are searched as if they were one"));
    }
    return result;
}

}  // namespace twiddle
