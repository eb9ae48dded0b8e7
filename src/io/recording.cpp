#include "twiddle/recording.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/exclusive.hpp"
#include "io/layout.hpp"

namespace twiddle {
namespace {

namespace fs = std::filesystem;
using detail::alive;
using detail::concat;
using io::Layout;

Layout read_layout(const fs::path& path, const RecordingOptions& options) {
    if (options.channels == 0 || options.channels > RecordingOptions::max_channels) {
        throw ArgumentError(
            concat("the number of channels must be from 1 to ", RecordingOptions::max_channels));
    }
    Layout layout{options};
    if (const auto metadata = io::find_sigmf_metadata(path)) {
        io::read_sigmf_pair(*metadata, layout);
    } else {
        layout.samples = io::open_file(path);
        layout.files = {path == "-" ? "/dev/stdin" : path};
    }
    io::read_name(path, layout);
    return layout;
}

/// Sets the format and the channels, with pairs of numbers joined or parted as asked.
void resolve_format(const Layout& layout, RecordingInfo& info) {
    if (!layout.format.value) {
        const bool lost_its_half = detail::lower_case(info.name).ends_with(".sigmf-data");
        throw FileError(concat("the sample type of ", layout.samples->name(), " is unknown",
                               lost_its_half ? ", since its .sigmf-meta file is missing" : "",
                               "; give it with --format, such as --format cu8"));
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
                   " real channel(s), which do not pair up as I and Q; leave out --iq"));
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

}  // namespace

std::string_view to_string(Origin origin) {
    constexpr std::array<std::string_view, 5> names{"option", "metadata", "header", "name",
                                                    "unknown"};
    return names.at(static_cast<std::size_t>(origin));
}

struct Recording::State {
    static constexpr const char* name = "Recording";

    std::atomic_flag busy;
    RecordingInfo info;
    std::unique_ptr<io::Source> source;
    std::uint64_t position = 0;
};

Recording::Recording(const fs::path& path, const RecordingOptions& options)
    : state_(std::make_unique<State>()) {
    Layout layout = read_layout(path, options);
    RecordingInfo& info = state_->info;
    info.name = path == "-" ? "standard input" : path.string();
    info.files = std::move(layout.files);
    info.extensions = std::move(layout.extensions);
    info.warnings = std::move(layout.warnings);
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
    state_->source = std::move(layout.samples);
}

Recording::Recording(Recording&& other) noexcept = default;
Recording& Recording::operator=(Recording&& other) noexcept = default;
Recording::~Recording() = default;

const RecordingInfo& Recording::info() const {
    return alive(state_).info;
}

bool Recording::is_seekable() const {
    return alive(state_).source->is_seekable();
}

void Recording::read(std::uint64_t first_sample, std::span<std::byte> bytes) const {
    const State& state = alive(state_);
    const std::size_t stride = state.info.stride();
    const std::uint64_t samples = state.info.samples.value_or(0);
    if (!is_seekable()) {
        throw StateError(state.source->name() + " can only be read in order; use read_next");
    }
    if (first_sample > samples || bytes.size() > (samples - first_sample) * stride) {
        throw ArgumentError(concat(bytes.size(), " bytes from sample ", first_sample,
                                   " run past the ", samples, " samples of ",
                                   state.source->name()));
    }
    state.source->read_exactly(first_sample * stride, bytes);
}

std::optional<std::size_t> Recording::read_next(std::span<std::byte> bytes,
                                                std::chrono::milliseconds patience) {
    const detail::Exclusive state{state_};
    std::size_t count = 0;
    if (const auto samples = state->info.samples) {
        const std::uint64_t left = *samples * state->info.stride() - state->position;
        if (left == 0) {
            return std::nullopt;
        }
        count = std::min(bytes.size(), left);
        state->source->read_exactly(state->position, bytes.first(count));
    } else if (!bytes.empty() && state->source->wait(patience)) {
        count = state->source->read_some(state->position, bytes);
        if (count == 0) {
            return std::nullopt;
        }
    }
    state->position += count;
    return count;
}

}  // namespace twiddle
