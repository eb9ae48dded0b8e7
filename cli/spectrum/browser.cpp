#include "spectrum/browser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "numbers.hpp"

namespace twiddle::cli {
namespace {

constexpr std::uint64_t max_points = std::uint64_t{1} << 34;
constexpr std::size_t max_boxes = 4096;

Viewport viewport_of(const web::Query& query, std::size_t channel) {
    constexpr double largest = 1e19;
    return {query.whole("first", 0, web::max_whole),
            query.whole("samples", 1, web::max_whole),
            {query.number("low", -largest, largest), query.number("high", -largest, largest)},
            channel};
}

std::string cancelled() {
    return web::pack({{"cancelled", true}});
}

/// In 64ths of a decibel, which takes half the bytes. The lowest number stands for no level.
std::vector<std::int16_t> quantize(const std::vector<float>& levels) {
    using Limits = std::numeric_limits<std::int16_t>;
    std::vector<std::int16_t> steps(levels.size());
    std::ranges::transform(levels, steps.begin(), [](float level) {
        const float step = std::clamp<float>(64 * level, -Limits::max(), Limits::max());
        return std::isnan(level) ? Limits::min()
                                 : static_cast<std::int16_t>(step + std::copysign(0.5F, step));
    });
    return steps;
}

/// The shortest time that gives this number of samples.
std::string time_word(std::uint64_t samples, double rate) {
    const auto count = static_cast<double>(samples);
    for (int digits = 0; digits <= 12; ++digits) {
        std::string word = fmt::format("{:.{}f}", count / rate, digits);
        if (std::round(parse_seconds(word) * rate) == count) {
            return word;
        }
    }
    return fmt::format("{}", count / rate);
}

/// Such as 433.92M, or 0.25.
std::string frequency_word(double hertz) {
    const Prefix prefix{std::clamp(std::abs(hertz), 1.0, 1e9)};
    const std::string word = fmt::format("{:.15g}", hertz / prefix.factor + 0.0);
    return word + std::string{prefix.symbol};
}

/// Its edges are rounded inwards, by under a thousandth of its width.
std::string band_word(const Band& band) {
    const double step = std::pow(10, std::floor(std::log10(band.high - band.low)) - 3);
    return frequency_word(std::ceil(band.low / step) * step) + ":" +
           frequency_word(std::floor(band.high / step) * step);
}

/// The options that say what the file is, as the user gave them.
std::vector<std::string> input_words(const InputOptions& input) {
    const RecordingOptions& given = input.recording;
    std::vector<std::string> words;
    const auto add = [&](bool is_given, std::string word) {
        if (is_given) {
            words.push_back(std::move(word));
        }
    };
    add(given.format.has_value(), "--format=" + to_string(given.format.value_or(Format::cf32)));
    add(given.channels.has_value(), fmt::format("--channels={}", given.channels.value_or(1)));
    add(!given.dataset.empty(), "--dataset=" + given.dataset);
    add(input.iq, "--iq");
    add(input.real, "--real");
    add(given.swap_iq, "--swap-iq");
    add(given.full_scale.has_value(), fmt::format("--full-scale={}", given.full_scale.value_or(1)));
    add(given.zero.has_value(), fmt::format("--zero={}", given.zero.value_or(0)));
    add(given.sample_rate.has_value(), fmt::format("--rate={}", given.sample_rate.value_or(1)));
    add(given.center.has_value(), fmt::format("--center={}", given.center.value_or(0)));
    return words;
}

}  // namespace

/// One request's turn to compute. A newer request of the same viewer cancels it, and so does the
/// end of the program.
class Browser::Turn {
public:
    Turn(Browser& browser, const web::Query& query)
        : options{.spectrum = browser.report_.options,
                  .max_points = query.whole("points", 1, max_points),
                  .threads = browser.threads_,
                  .is_cancelled = [this] { return is_cancelled(); }},
          browser_(browser),
          viewer_(query.whole("viewer", 0, web::max_whole)) {
        const std::scoped_lock lock{browser.mutex_};
        if (Turn* const older = std::exchange(browser.newest_[viewer_], this)) {
            older->is_stale_ = true;
        }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
        if (has_begun_) {
            browser_.turns_.release();
        }
        const std::scoped_lock lock{browser_.mutex_};
        if (!is_stale_) {
            browser_.newest_.erase(viewer_);
        }
    }

    /// Returns false if it is cancelled first.
    bool wait() {
        while (!has_begun_ && !is_cancelled()) {
            has_begun_ = browser_.turns_.try_acquire_for(std::chrono::milliseconds{20});
        }
        return has_begun_;
    }

    [[nodiscard]] bool is_cancelled() const { return is_stale_ || stop_requested(); }

    ViewportOptions options;

private:
    Browser& browser_;
    std::size_t viewer_;
    std::atomic<bool> is_stale_ = false;
    bool has_begun_ = false;
};

Json Browser::describe(const Recording& recording) {
    if (!recording.is_seekable()) {
        return nullptr;
    }
    const Viewport whole = whole_viewport(recording);
    return {{"samples", whole.samples},
            {"skipped_samples", recording.info().skipped_samples},
            {"low", whole.band.low},
            {"high", whole.band.high},
            {"max_fft_size", ViewportOptions::max_zoomed_fft_size},
            {"max_points", max_points}};
}

std::string Browser::viewport(const Recording& recording, std::size_t channel,
                              const web::Query& query) {
    Turn turn{*this, query};
    turn.options.rows = query.whole("rows", 1, ViewportOptions::max_side);
    turn.options.columns = query.whole("columns", 1, ViewportOptions::max_side);
    turn.options.use_mean = query.whole("mean", 0, 1) == 1;
    if (query.has("fft")) {
        turn.options.fft_size =
            query.whole("fft", SpectrumOptions::min_fft_size, ViewportOptions::max_zoomed_fft_size);
    }
    const Viewport wanted = viewport_of(query, channel);
    const auto found =
        turn.wait() ? analyze_viewport(recording, wanted, turn.options) : std::nullopt;
    if (!found) {
        return cancelled();
    }
    std::string arrays;
    web::append(arrays, found->max);
    web::append(arrays, found->mean);
    web::append(arrays, quantize(found->waterfall));
    return web::pack({{"first", found->covered.first_sample},
                      {"samples", found->covered.samples},
                      {"low", found->covered.band.low},
                      {"high", found->covered.band.high},
                      {"rows", found->rows},
                      {"columns", found->columns},
                      {"fft_size", found->fft_size},
                      {"hop", found->hop},
                      {"resolution_bandwidth", found->resolution_bandwidth},
                      {"share", found->share},
                      {"complete", found->is_complete},
                      {"skipped_frames", found->skipped_frames}},
                     arrays);
}

std::string Browser::bursts(const Recording& recording, std::size_t channel,
                            const web::Query& query) {
    Turn turn{*this, query};
    const Viewport wanted = viewport_of(query, channel);
    auto found = turn.wait()
                     ? find_viewport_bursts(recording, wanted, turn.options, report_.detection)
                     : std::nullopt;
    if (!found) {
        return turn.is_cancelled() ? cancelled() : web::pack({{"bursts", nullptr}});
    }
    std::vector<DetectedBurst>& bursts = found->bursts;
    const std::size_t count = bursts.size();
    if (count > max_boxes) {
        // Those in view come first, and the strongest of them.
        std::ranges::sort(bursts, std::greater{}, [&](const DetectedBurst& burst) {
            return std::pair{burst.first_sample < wanted.first_sample + wanted.samples &&
                                 burst.first_sample + burst.samples > wanted.first_sample &&
                                 burst.band.low < wanted.band.high &&
                                 burst.band.high > wanted.band.low,
                             burst.snr};
        });
        bursts.resize(max_boxes);
    }
    Json list = Json::array();
    for (const DetectedBurst& burst : bursts) {
        list.push_back({{"first", burst.first_sample},
                        {"samples", burst.samples},
                        {"low", burst.band.low},
                        {"high", burst.band.high},
                        {"power", burst.power},
                        {"snr", burst.snr}});
    }
    return web::pack({{"first", found->first_sample},
                      {"samples", found->samples},
                      {"left_out", count - bursts.size()},
                      {"bursts", list}});
}

std::string Browser::extract(const Recording& recording, std::size_t channel,
                             const web::Query& query) {
    const Viewport selection = viewport_of(query, channel);
    const std::optional<Band> band = tunable_band(recording, selection);
    const RecordingInfo& info = recording.info();
    const double rate = info.sample_rate.value();
    const std::uint64_t first = info.skipped_samples + selection.first_sample;
    const bool is_piped = info.name == "standard input";

    std::vector<std::string> words = input_words(input_);
    words.insert(words.begin(), is_piped                     ? "-"
                                : info.name.starts_with('-') ? "./" + info.name
                                                             : info.name);
    if (info.channels > 1) {
        words.push_back(fmt::format("--channel={}", channel));
    }
    words.push_back("--start=" + time_word(first, rate));
    words.push_back("--duration=" + time_word(selection.samples, rate));
    if (band) {
        words.push_back("--band=" + band_word(*band));
    }
    // The name has the first sample, so that one cut does not replace another, or the input.
    const std::string stem = is_piped ? "cut" : std::filesystem::path{info.name}.stem().string();
    words.push_back(fmt::format("--output={}-{}.sigmf-data", stem, first));

    std::string command = "twiddle extract";
    for (const std::string& word : words) {
        command += " " + web::shell_word(word);
    }
    return web::pack({{"command", command}});
}

}  // namespace twiddle::cli
