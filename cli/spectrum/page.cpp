#include "spectrum/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common_options.hpp"

namespace twiddle::cli {
namespace {

constexpr std::size_t max_sources = 16;
constexpr std::size_t max_columns = 65536;

/// The latest max, and the held max, mean and min, of the bins between two shares of the band.
Json add_traces(std::string& arrays, const FeedState& state, double low, double high,
                std::size_t most_columns) {
    const std::size_t bins = state.held.max.size();
    const auto count = static_cast<double>(bins);
    // A bin more on each side lets a line run to the edges of the plot.
    const auto first = static_cast<std::size_t>(std::max(low * count - 1, 0.0));
    const std::size_t end = std::min(static_cast<std::size_t>(high * count) + 2, bins);
    const std::size_t columns = std::min(most_columns, end - first);
    web::append(arrays, decimate_trace(state.latest, &Traces::max, first, end, columns));
    for (const Trace trace : {&Traces::max, &Traces::mean, &Traces::min}) {
        web::append(arrays, decimate_trace(state.held, trace, first, end, columns));
    }
    return {{"columns", columns},
            {"low", static_cast<double>(first) / count},
            {"high", static_cast<double>(end) / count}};
}

Json add_rows(std::string& arrays, const FeedState& state, std::uint64_t known) {
    const std::size_t count = std::min<std::uint64_t>(state.row_count - known, state.rows.size());
    for (const FeedState::Row& row : std::span{state.rows}.last(count)) {
        web::append(arrays, *row);
    }
    return {{"count", count}, {"total", state.row_count}, {"columns", state.rows.back()->size()}};
}

/// The levels that have any light.
Json add_persistence(std::string& arrays, const FadingPersistence& persistence) {
    const std::size_t first =
        std::min(persistence.shades.find_first_not_of('\0'), persistence.shades.size() - 1) /
        persistence.columns;
    const std::size_t end = std::max(
        (persistence.shades.find_last_not_of('\0') + persistence.columns) / persistence.columns,
        first + 1);
    arrays.append(persistence.shades, first * persistence.columns,
                  (end - first) * persistence.columns);
    return {{"number", persistence.number},
            {"columns", persistence.columns},
            {"levels", end - first},
            {"low", persistence.low + static_cast<double>(first) * persistence.step},
            {"step", persistence.step}};
}

}  // namespace

SpectrumPage::SpectrumPage(const web::ServeOptions& options, const SpectrumReport& report,
                           std::span<const Recording> recordings, const InputOptions& input,
                           unsigned threads)
    : report_(report), browser_(report, input, threads), server_(options, "spectrum.html") {
    std::size_t channels = 0;
    for (std::size_t index = 0; index < recordings.size(); ++index) {
        const RecordingInfo& info = recordings[index].info();
        channels += info.channels;
        for (std::size_t channel = 0; channel < info.channels && sources_.size() < max_sources;
             ++channel) {
            sources_.emplace_back(index, channel, recordings[index]);
        }
    }
    if (channels > max_sources) {
        warn(fmt::format("the page offers the first {} of the {} channels", max_sources, channels));
    }
    server_.on_get("/setup", [this](const web::Query& /*query*/) { return setup(); });
    server_.on_get("/frame", std::bind_front(&SpectrumPage::frame, this));
    server_.on_post("/reset", [this](const web::Query& query) {
        source(query).feed.reset();
        return web::pack(Json::object());
    });
    for (const auto& [path, answer] : {std::pair{"/viewport", &Browser::viewport},
                                       {"/bursts", &Browser::bursts},
                                       {"/extract", &Browser::extract}}) {
        server_.on_get(path, [this, answer = answer](const web::Query& query) {
            const Source& chosen = source(query);
            return (browser_.*answer)(chosen.recording, chosen.channel, query);
        });
    }
    server_.start();
    if (std::ranges::any_of(sources_,
                            [](const Source& each) { return each.recording.is_seekable(); })) {
        inform(fmt::format("seek and zoom at {}browse.html", server_.url()));
    }
}

void SpectrumPage::add(std::size_t input, const Interval& interval) {
    for (Source& each : sources_) {
        const auto spectrum =
            std::ranges::find(interval.spectra, each.channel, &RecordingSpectrum::channel);
        if (each.input == input && spectrum != interval.spectra.end()) {
            each.feed.add(interval, *spectrum, seconds_at(each.info, interval.first_sample),
                          report_.trace != nullptr ? report_.trace : &Traces::max);
        }
    }
}

void SpectrumPage::end(std::size_t input, const std::string& why) {
    for (Source& each : sources_) {
        if (each.input == input) {
            each.ending = printable(why);
            each.has_ended = true;
        }
    }
}

SpectrumPage::Source& SpectrumPage::source(const web::Query& query) {
    return sources_[query.whole("source", 0, sources_.size() - 1)];
}

std::string SpectrumPage::setup() const {
    Json json{{"frames", describe_frames(report_.options)},
              {"device", describe(report_.device)},
              {"window", to_string(report_.options.window)},
              {"use_mean", report_.trace == &Traces::mean},
              {"palette", web::palette(256)}};
    if (report_.span) {
        json["span"] = {{"low", report_.span->low}, {"high", report_.span->high}};
    }
    for (const Source& each : sources_) {
        const std::string channel =
            each.info.channels > 1 ? fmt::format(", channel {}", each.channel) : "";
        json["sources"].push_back({{"name", printable(each.info.name) + channel},
                                   {"sample_rate", each.info.sample_rate.value()},
                                   {"level_unit", level_unit(report_, each.info)},
                                   {"extent", Browser::describe(each.recording)}});
    }
    return web::pack(json);
}

std::string SpectrumPage::frame(const web::Query& query) {
    Source& chosen = source(query);
    const std::uint64_t known_rows = query.whole("rows", 0, web::max_whole);
    const std::uint64_t known_persistence = query.whole("glow", 0, web::max_whole);
    const std::size_t columns = query.whole("columns", 1, max_columns);
    const double low = query.number("low", 0, 1);
    const double high = query.number("high", low, 1);

    Json json{{"ending", chosen.has_ended ? Json(chosen.ending) : Json()}};
    std::string arrays;
    if (const std::shared_ptr<const FeedState> state = chosen.feed.state_after(known_rows)) {
        const Band band = whole_band(state->held);
        json.update({{"time", state->time},
                     {"frames", state->held.frames},
                     {"skipped_frames", state->held.skipped_frames},
                     {"dropped", state->dropped},
                     {"low", band.low},
                     {"high", band.high},
                     {"bins", state->held.max.size()},
                     {"peaks", Json::array()}});
        for (const Peak& peak : find_peaks(state->held, report_.peaks)) {
            json["peaks"].push_back({{"frequency", peak.frequency}, {"level", peak.level}});
        }
        json["traces"] = add_traces(arrays, *state, low, high, columns);
        json["rows"] = add_rows(arrays, *state, known_rows);
        if (state->persistence && state->persistence->number != known_persistence) {
            json["glow"] = add_persistence(arrays, *state->persistence);
        }
    }
    return web::pack(json, arrays);
}

}  // namespace twiddle::cli
