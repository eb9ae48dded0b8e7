#include "twiddle/recording.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "core/exclusive.hpp"
#include "core/sizes.hpp"
#include "io/corrections.hpp"
#include "io/layout.hpp"
#include "io/stream_log.hpp"
#include "io/times.hpp"

namespace twiddle {
namespace {

namespace fs = std::filesystem;
using detail::alive;
using detail::concat;
using io::Layout;

void check(const RecordingOptions& options) {
    if (options.channels == 0 || options.channels > RecordingOptions::max_channels) {
        throw ArgumentError(
            concat("the number of channels must be from 1 to ", RecordingOptions::max_channels));
    }
    const auto is_positive = [](double number) { return std::isfinite(number) && number > 0; };
    if (!is_positive(options.full_scale.value_or(1)) || !std::isfinite(options.zero.value_or(0))) {
        throw ArgumentError(
            "the full scale must be more than zero, and it and the zero point finite");
    }
    if (!is_positive(options.duration.value_or(1)) || !std::isfinite(options.start) ||
        options.start < 0) {
        throw ArgumentError("the start must be at least zero, and the duration more than zero");
    }
    if (!std::isfinite(options.gain.value_or(0))) {
        throw ArgumentError("the gain must be finite");
    }
}

/// For samples that a program gives.
void check_layout(RecordingInfo& info, std::size_t bytes) {
    check({.channels = info.channels});
    info.captures.resize(std::max<std::size_t>(info.captures.size(), 1));
    if (bytes % info.stride() != 0 || info.captures.front().first_sample != 0 ||
        !std::ranges::is_sorted(info.captures, {}, &Capture::first_sample)) {
        throw ArgumentError(
            "a recording has whole samples, and its captures are in order from sample 0");
    }
}

/// Sets the format and the channels, with pairs of numbers joined or parted as asked.
void resolve_format(const Layout& layout, RecordingInfo& info) {
    if (!layout.format.value) {
        const bool lost_its_half = detail::lower_case(info.name).ends_with(".sigmf-data");
        throw FileError(concat("the sample type of ", layout.samples->name(), " is unknown",
                               lost_its_half ? ", since its .sigmf-meta file is missing" : "",
                               "; give it with `format`, such as `format=cu8`"));
    }
    info.format = *layout.format.value;
    info.format_origin = layout.format.origin;
    info.channels = layout.channels.value.value_or(1);
    if (layout.iq.value.value_or(info.format.is_complex) == info.format.is_complex) {
        return;
    }
    info.format.is_complex = !info.format.is_complex;
    info.format_origin = std::min(info.format_origin, layout.iq.origin);
    if (!info.format.is_complex) {
        info.channels *= 2;
    } else if (layout.channels.value && info.channels % 2 != 0) {
        throw FileError(
            concat(layout.samples->name(), " has ", info.channels,
                   " real channel(s), which do not pair up as I and Q; leave out `iq`"));
    } else {
        info.channels = std::max<std::size_t>(info.channels / 2, 1);
    }
}

/// A centre from elsewhere replaces the first, and the others move with it.
void resolve_captures(const Layout& layout, RecordingInfo& info) {
    info.captures = layout.captures.empty() ? std::vector<Capture>(1) : layout.captures;
    info.center_origin = layout.center.origin;
    if (!layout.center.value ||
        (layout.center.origin == Origin::metadata && !layout.captures.empty())) {
        return;
    }
    const auto tuned = std::ranges::find_if(
        info.captures, [](const Capture& capture) { return capture.center.has_value(); });
    const double first = tuned != info.captures.end() ? tuned->center.value_or(0) : 0;
    for (Capture& capture : info.captures) {
        capture.center = *layout.center.value + (capture.center.value_or(first) - first);
    }
}

/// Narrows the info to the part that is to be read, and returns the most samples in it.
std::uint64_t resolve_part(const RecordingOptions& options, const std::string& name,
                           RecordingInfo& info) {
    constexpr double longest = 0x1p50;
    if ((options.start != 0 || options.duration) && !info.sample_rate) {
        throw FileError(concat("a start or a duration needs the sample rate of ", name,
                               "; give `sample_rate`"));
    }
    const auto samples_in = [&](double seconds) {
        return static_cast<std::uint64_t>(
            std::min(std::round(seconds * std::abs(info.sample_rate.value_or(1))), longest));
    };
    const std::uint64_t first = samples_in(options.start);
    const auto most =
        options.duration ? samples_in(*options.duration) : static_cast<std::uint64_t>(longest);
    if (first != 0 && info.samples && first >= *info.samples) {
        throw FileError(concat(name, " lasts ",
                               static_cast<double>(*info.samples) / info.sample_rate.value_or(1),
                               " s, and so ends before the start at ", options.start, " s"));
    }
    info.skipped_samples = first;
    if (info.samples) {
        info.trailing_samples = *info.samples - first - std::min(*info.samples - first, most);
        info.samples = std::min(*info.samples - first, most);
    }
    std::vector<Capture>& captures = info.captures;
    captures.erase(captures.begin(),
                   std::ranges::upper_bound(captures, first, {}, &Capture::first_sample) - 1);
    std::erase_if(captures, [&](const Capture& capture) {
        return capture.first_sample > first && capture.first_sample - first >= most;
    });
    for (Capture& capture : captures) {
        capture.first_sample -= std::min(capture.first_sample, first);
    }
    return info.samples.value_or(most);
}

}  // namespace

std::string_view to_string(Origin origin) {
    constexpr std::array<std::string_view, 5> names{"option", "metadata", "header", "name",
                                                    "unknown"};
    return names.at(static_cast<std::size_t>(origin));
}

double RecordingInfo::elapsed(std::uint64_t sample) const {
    sample += skipped_samples;
    const auto after = std::ranges::upper_bound(timestamps, sample, {}, &Timestamp::sample);
    const Timestamp last = after != timestamps.begin() ? *std::prev(after) : Timestamp{};
    return last.elapsed + static_cast<double>(sample - last.sample) / sample_rate.value_or(1) +
           (log && sample_rate ? log->seconds_lost_before(sample) : 0);
}

std::optional<double> RecordingInfo::started_at() const {
    const std::optional<double> measured = log && start_time ? log->start_time() : std::nullopt;
    return measured ? measured : start_time;
}

std::optional<std::string> RecordingInfo::datetime(std::uint64_t sample) const {
    if (!start_time || (!sample_rate && skipped_samples + sample != 0)) {
        return std::nullopt;
    }
    return io::format_datetime(started_at().value_or(0) + elapsed(sample));
}

double seconds_lost(std::span<const Overflow> overflows) {
    double seconds = 0;
    for (const Overflow& overflow : overflows) {
        seconds += overflow.seconds;
    }
    return seconds;
}

struct Recording::State {
    static constexpr const char* name = "Recording";

    std::atomic_flag busy;
    RecordingInfo info;
    std::unique_ptr<io::Source> owned_source;  // null if another recording owns the source
    io::Source* source = nullptr;
    std::unique_ptr<SampleStream> stream;    // in place of a source
    std::shared_ptr<detail::StreamLog> log;  // the info's, for a stream or a radio
    Corrections corrections;
    std::unique_ptr<Recording> uncorrected;  // if there are corrections
    // In bytes of the source.
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::uint64_t position = 0;
    std::vector<std::byte> piece;  // it starts with the part of a sample that came last time
    std::size_t held = 0;

    /// Points it at so many samples of the source, after those that the info skips.
    void select(io::Source& samples, std::uint64_t count) {
        source = &samples;
        start = info.skipped_samples * info.stride();
        end = start + count * info.stride();
        position = info.samples ? start : 0;
    }

    std::optional<std::size_t> read_stream(std::span<std::byte> bytes,
                                           std::chrono::milliseconds timeout) {
        const std::optional<std::size_t> count = stream->read_next(bytes, timeout);
        for (const Overflow& overflow : stream->overflows(log->count())) {
            log->add({info.skipped_samples + overflow.sample, overflow.seconds});
        }
        return count;
    }

    template <class Real>
    bool append_next(Recording& recording, std::vector<Real>& numbers,
                     std::chrono::milliseconds timeout) {
        piece.resize(detail::round_up(detail::mebibyte, info.stride()));
        const auto count = recording.read_next(std::span{piece}.subspan(held), timeout);
        const std::size_t filled = held + count.value_or(0);
        held = filled % info.stride();
        const std::span whole = std::span{piece}.first(filled - held);
        const std::size_t more = whole.size() / info.format.component_bytes();
        numbers.resize(numbers.size() + more);
        decode_samples(info.format, whole, std::span{numbers}.last(more));
        std::shift_left(piece.data(), piece.data() + filled, std::ssize(whole));
        return count.has_value();
    }
};

Recording::Recording(const fs::path& path, const RecordingOptions& options)
    : state_(std::make_unique<State>()) {
    check(options);
    Layout layout = io::read_layout(path, options);
    RecordingInfo& info = state_->info;
    info.name = path == "-" ? "standard input" : path.string();
    info.files = std::move(layout.files);
    info.extensions = std::move(layout.extensions);
    info.warnings = std::move(layout.warnings);
    info.start_time = layout.start_time;
    info.log = state_->log = layout.log;
    info.timestamps = std::move(layout.timestamps);
    info.first_index = layout.first_index;
    info.sample_rate = layout.sample_rate.value;
    info.rate_origin = layout.sample_rate.origin;
    if (layout.samples->size() == 0) {
        throw FileError(layout.samples->name() + " is empty: it holds no samples");
    }
    resolve_format(layout, info);
    resolve_captures(layout, info);
    if (const auto bytes = layout.samples->size()) {
        info.samples = *bytes / info.stride();
        if (*bytes % info.stride() != 0) {
            info.warnings.push_back(concat(layout.samples->name(),
                                           " ends inside a sample; its last ",
                                           *bytes % info.stride(), " byte(s) are left out"));
        }
    }
    info.stored_format = layout.stored_component.empty()
                             ? to_string(info.format)
                             : (info.format.is_complex ? "c" : "r") + layout.stored_component;
    state_->corrections = io::resolve_corrections(options, layout, info);
    const std::uint64_t most = resolve_part(options, layout.samples->name(), info);
    if (state_->corrections != Corrections{}) {
        auto stored = std::make_unique<State>();
        stored->info = info;
        stored->log = layout.log;
        stored->select(*layout.samples, most);
        state_->uncorrected = std::make_unique<Recording>(Recording{std::move(stored)});
        layout.samples = io::correct(std::move(layout.samples), state_->corrections, info);
    }
    state_->owned_source = std::move(layout.samples);
    state_->select(*state_->owned_source, most);
}

Recording::Recording(RecordingInfo info, std::span<const std::byte> samples)
    : state_(std::make_unique<State>()) {
    check_layout(info, samples.size());
    info.samples = samples.size() / info.stride();
    state_->owned_source = io::view_of(detail::quote(info.name), samples);
    state_->source = state_->owned_source.get();
    state_->end = samples.size();
    state_->info = std::move(info);
}

Recording::Recording(RecordingInfo info, std::unique_ptr<SampleStream> stream)
    : state_(std::make_unique<State>()) {
    check_layout(info, 0);
    if (!stream) {
        throw ArgumentError("a recording's stream must not be null");
    }
    info.log = state_->log = std::make_shared<detail::StreamLog>(info.log);
    state_->stream = std::move(stream);
    state_->info = std::move(info);
}

Recording::Recording(std::unique_ptr<State> state) : state_(std::move(state)) {}
Recording::Recording(Recording&& other) noexcept = default;
Recording& Recording::operator=(Recording&& other) noexcept = default;
Recording::~Recording() = default;

const RecordingInfo& Recording::info() const {
    return alive(state_).info;
}

std::pair<Recording&, Corrections> Recording::uncorrected() {
    const State& state = alive(state_);
    const bool has_begun = state.position != (state.info.samples ? state.start : 0);
    if (!state.uncorrected || has_begun) {
        return {*this, {}};
    }
    return {*state.uncorrected, state.corrections};
}

std::span<const std::byte> Recording::in_memory() const {
    const State& state = alive(state_);
    if (state.stream) {
        return {};
    }
    const std::span<const std::byte> all = state.source->in_memory();
    return all.size() < state.end ? all.first(0) : all.first(state.end).subspan(state.start);
}

bool Recording::is_seekable() const {
    const State& state = alive(state_);
    return !state.stream && state.source->is_seekable();
}

std::vector<Overflow> Recording::overflows(std::size_t first) const {
    const State& state = alive(state_);
    if (state.stream) {
        return state.stream->overflows(first);
    }
    return state.log ? state.log->between(state.info.skipped_samples,
                                          state.end / state.info.stride(), first)
                     : std::vector<Overflow>{};
}

std::uint64_t Recording::next_overflow(std::uint64_t sample) const {
    const State& state = alive(state_);
    const std::uint64_t skipped = state.info.skipped_samples;
    const auto next = state.log ? state.log->next_after(skipped + sample) : std::nullopt;
    return next ? *next - skipped : UINT64_MAX;
}

std::vector<Overflow> Recording::overflows_in(std::uint64_t samples) const {
    const State& state = alive(state_);
    const std::uint64_t skipped = state.info.skipped_samples;
    return state.log ? state.log->between(skipped, skipped + std::min(samples, ~skipped))
                     : std::vector<Overflow>{};
}

std::vector<std::string> Recording::stream_warnings(std::uint64_t samples) const {
    const State& state = alive(state_);
    std::vector<std::string> texts = state.log ? state.log->warnings() : std::vector<std::string>{};
    if (const std::vector<Overflow> found = overflows_in(samples); !found.empty()) {
        texts.insert(texts.begin(),
                     concat(detail::quote(state.info.name), " had ", found.size(),
                            " overflow(s), which lost ", seconds_lost(found),
                            " s in all; use a lower `sample_rate`, or give the job less work"));
    }
    return texts;
}

void Recording::read(std::uint64_t first_sample, std::span<std::byte> bytes) const {
    const State& state = alive(state_);
    const std::size_t stride = state.info.stride();
    const std::uint64_t samples = state.info.samples.value_or(0);
    if (!is_seekable()) {
        throw StateError(detail::quote(state.info.name) +
                         " can only be read in order; use read_next");
    }
    if (first_sample > samples || bytes.size() > (samples - first_sample) * stride) {
        throw ArgumentError(concat(bytes.size(), " bytes from sample ", first_sample,
                                   " run past the ", samples, " samples of ",
                                   state.source->name()));
    }
    state.source->read_exactly(state.start + first_sample * stride, bytes);
}

std::optional<std::size_t> Recording::read_next(std::span<std::byte> bytes,
                                                std::chrono::milliseconds timeout) {
    const detail::Exclusive state{state_};
    if (state->stream) {
        return state->read_stream(bytes, timeout);
    }
    if (state->position == state->end) {
        return std::nullopt;
    }
    // A stream's samples before the start are read, and dropped.
    const bool is_early = state->position < state->start;
    bytes = bytes.first(
        std::min(bytes.size(), (is_early ? state->start : state->end) - state->position));
    std::size_t count = 0;
    if (state->info.samples) {
        count = bytes.size();
        state->source->read_exactly(state->position, bytes);
    } else if (!bytes.empty() && state->source->wait(timeout)) {
        count = state->source->read_some(state->position, bytes);
        if (count == 0) {
            return std::nullopt;
        }
    }
    state->position += count;
    return is_early ? 0 : count;
}

bool Recording::append_next(std::vector<float>& numbers, std::chrono::milliseconds timeout) {
    return alive(state_).append_next(*this, numbers, timeout);
}

bool Recording::append_next(std::vector<double>& numbers, std::chrono::milliseconds timeout) {
    return alive(state_).append_next(*this, numbers, timeout);
}

}  // namespace twiddle
