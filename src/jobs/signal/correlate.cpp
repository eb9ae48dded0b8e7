#include <cmath>

#include "core/text.hpp"
#include "jobs/signal/piece_reader.hpp"
#include "twiddle/detail/sample_types.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using namespace jobs;
using detail::concat;
using detail::quote;

class Search final : public Consumer {
public:
    /// `period` is the length of the templates if they are integrated, and else zero.
    Search(Correlator& correlator, PieceReader& reader, const RecordingInfo& info,
           std::size_t channel, std::size_t period)
        : Consumer({{0, info.samples.value_or(no_end), {}}}),
          correlator_(correlator),
          reader_(reader),
          info_(info),
          channel_(channel),
          period_(period) {}

    /// When integrating, silence stands in for an overflow. It is longer than a template, and puts
    /// the next samples at their true place in the period.
    void begin(const Run& run) override {
        if (run.first == 0 || period_ == 0) {
            return;
        }
        const double step = info_.elapsed(run.first) - info_.elapsed(run.first - 1);
        const double lost = std::max(std::round(step * info_.sample_rate.value_or(1)) - 1, 0.0);
        push_silence(period_ +
                     static_cast<std::size_t>(std::fmod(lost, static_cast<double>(period_))));
    }
    void take(std::span<const std::byte> samples) override {
        correlator_.push(reader_.on_device(samples, channel_));
    }
    void end_run() override {}
    void close() override {}

    /// The samples of silence that it has put in.
    [[nodiscard]] std::uint64_t silence() const { return silence_; }

private:
    void push_silence(std::size_t samples) {
        constexpr std::size_t block = 4096;
        const Format& format = reader_.format();
        const auto [full_scale, zero] = detail::usual_levels(format);
        const std::vector<double> numbers(
            block * info_.channels * format.components(),
            (reader_.corrections().zero.value_or(zero) - zero) / full_scale);
        std::vector<std::byte> stored(numbers.size() * format.component_bytes());
        encode_samples(format, numbers, stored);
        for (std::size_t done = 0; done < samples; done += block) {
            take(std::span{stored}.first(std::min(block, samples - done) * stored.size() / block));
        }
        silence_ += samples;
    }

    Correlator& correlator_;
    PieceReader& reader_;
    const RecordingInfo& info_;
    std::size_t channel_;
    std::size_t period_;
    std::uint64_t silence_ = 0;
};

void drop_broken_matches(const Recording& recording, std::size_t length, Correlation& result) {
    const std::size_t dropped = std::erase_if(result.matches, [&](const Match& match) {
        return recording.next_overflow(match.sample) < match.sample + length;
    });
    if (dropped != 0) {
        result.warnings.push_back(concat(dropped, " match(es) span an overflow, and are left out"));
    }
}

}  // namespace

RecordingCorrelation correlate(const Device& device, Recording& recording, const Table& templates,
                               const CorrelateOptions& options) {
    const RecordingInfo& info = recording.info();
    const std::size_t channel = choose_channels(info, options.reading, false).front();
    PieceReader reader{device, recording, options.reading, true};
    CorrelatorOptions search = options.search;
    if (!info.sample_rate && (search.doppler.low != 0 || search.doppler.high != 0)) {
        throw ArgumentError(concat("`doppler` needs the sample rate of ", quote(info.name),
                                   "; give `sample_rate`"));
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
    Search consumer{correlator, reader, info, channel, search.integrate ? length : 0};
    reader.feed(consumer);
    RecordingCorrelation result;
    result.interrupted = reader.interrupted();
    if (result.interrupted && info.samples) {
        return result;
    }
    static_cast<Correlation&>(result) = correlator.finish();
    reader.report_stream(result);
    if (search.integrate) {
        result.samples -= consumer.silence();
        result.periods -= std::min(consumer.silence() / length, result.periods - 1);
    } else {
        drop_broken_matches(recording, length, result);
    }
    if (info.captures.size() > 1) {
        result.warnings.push_back(concat(quote(info.name), " has ", info.captures.size(),
                                         " captures, which are searched as if they were one"));
    }
    return result;
}

}  // namespace twiddle
