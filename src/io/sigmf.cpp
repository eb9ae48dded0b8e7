#include "io/sigmf.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/encoding.hpp"
#include "io/times.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using nlohmann::json;

constexpr std::string_view meta_extension = ".sigmf-meta";
constexpr std::string_view data_extension = ".sigmf-data";

[[noreturn]] void reject(const std::string& name, const std::string& problem) {
    throw FileError(concat("the SigMF metadata in ", name, " is broken: ", problem));
}

/// One object's fields. A null counts as missing.
class Fields {
public:
    Fields(const json& object, const std::string& file, const char* what)
        : object_(object), file_(file) {
        if (!object.is_object()) {
            reject(file, concat(what, " must be a JSON object"));
        }
    }

    [[nodiscard]] const json* find(const char* key) const {
        const auto found = object_.find(key);
        return found == object_.end() || found->is_null() ? nullptr : &*found;
    }

    [[nodiscard]] std::optional<std::string> text(const char* key) const {
        const json* const value = find(key);
        require(value == nullptr || value->is_string(), key, "a string");
        return value != nullptr ? std::optional{value->get<std::string>()} : std::nullopt;
    }

    /// Some writers put their numbers in quotes.
    [[nodiscard]] std::optional<double> number(const char* key) const {
        const json* const value = find(key);
        if (value == nullptr) {
            return std::nullopt;
        }
        const std::optional<double> result =
            value->is_number()   ? value->get<double>()
            : value->is_string() ? detail::to_number<double>(value->get<std::string>())
                                 : std::nullopt;
        require(result && std::isfinite(*result), key, "a number");
        return result;
    }

    [[nodiscard]] std::optional<std::uint64_t> count(const char* key) const {
        constexpr double largest = 0x1p63;
        const std::optional<double> value = number(key);
        if (!value) {
            return std::nullopt;
        }
        require(*value >= 0 && *value < largest && *value == std::floor(*value), key,
                "a whole number from 0 to 2^63");
        const json& exact = *find(key);
        return exact.is_number_unsigned() ? exact.get<std::uint64_t>()
                                          : static_cast<std::uint64_t>(*value);
    }

    void require(bool holds, const char* key, const std::string& what) const {
        if (!holds) {
            reject(file_, concat(key, " must be ", what));
        }
    }

private:
    const json& object_;
    const std::string& file_;
};

/// Each entry of one `list` goes to `take` as it ends, and is not kept. The parser looks through a
/// list each time that it ends one of its objects, so a long list of them would take quadratic
/// time.
json parse(Source& file, const char* list, const std::function<void(const json&)>& take) {
    if (file.size() > SigmfMetadata::max_bytes || !file.size()) {
        reject(file.name(), concat("it must be a file of at most ",
                                   detail::describe_bytes(SigmfMetadata::max_bytes)));
    }
    const std::string text = to_utf8(file.read_text(0, file.size().value_or(0)), file.name());
    bool is_in_list = false;
    const auto keep = [&](int depth, json::parse_event_t event, const json& value) {
        using Event = json::parse_event_t;
        constexpr int deepest = 64;
        if (depth > deepest) {
            reject(file.name(), "it is nested too deeply");
        }
        if (depth == 1 && event == Event::key) {
            is_in_list = value == list;
            return is_in_list || value == "global";
        }
        if (depth == 2 && is_in_list && event == Event::key) {
            reject(file.name(), concat(list, " must be a list"));
        }
        if (depth == 2 && is_in_list && event != Event::object_start) {
            take(value);
            return false;
        }
        return true;
    };
    try {
        return json::parse(text, keep, true, true);
    } catch (const json::parse_error& error) {
        const auto before = std::string_view{text}.substr(0, error.byte);
        reject(file.name(),
               concat("it is not valid JSON at line ", std::ranges::count(before, '\n') + 1));
    } catch (const json::out_of_range&) {
        reject(file.name(), "a number in it is too large");
    }
}

using Segment = SigmfMetadata::Segment;

Segment read_segment(const json& capture, SigmfMetadata& metadata, bool& has_bad_date) {
    const Fields fields{capture, metadata.name, "each capture"};
    const std::uint64_t start = fields.count("core:sample_start").value_or(0);
    const std::optional<std::uint64_t> global_index = fields.count("core:global_index");
    const json* const date = fields.find("core:datetime");
    const auto time = date != nullptr && date->is_string()
                          ? parse_datetime(date->get<std::string>())
                          : std::nullopt;
    if (date != nullptr && !time && !std::exchange(has_bad_date, true)) {
        metadata.warnings.push_back(concat(
            "the core:datetime ",
            detail::quote(date->is_string() ? date->get<std::string>() : date->dump()), " in ",
            metadata.name, " is not of the form 2024-05-01T12:00:00Z, and is not used"));
    }
    return {start,
            global_index.value_or(start),
            fields.count("core:header_bytes").value_or(0),
            fields.number("core:frequency"),
            time,
            fields.number("sdrangel:sample_rate"),
            global_index.has_value()};
}

/// Puts the segments in order, and counts them from the file's first sample.
void settle_segments(SigmfMetadata& metadata, std::uint64_t offset) {
    std::vector<Segment>& segments = metadata.segments;
    std::ranges::stable_sort(segments, {}, &Segment::sample_start);
    // Indices should count from core:offset, but some writers count from the file's start.
    metadata.first_index = segments.empty() || segments.front().sample_start >= offset ? offset : 0;
    for (Segment& segment : segments) {
        segment.sample_start -= metadata.first_index;
    }
    if (segments.empty()) {
        segments.emplace_back();
    } else if (const Segment first = segments.front(); first.sample_start != 0) {
        metadata.warnings.push_back(
            concat("the first capture of ", metadata.name, " starts at sample ", first.sample_start,
                   "; the samples before it are taken to be of that capture too"));
        segments.insert(segments.begin(), {.global_index = first.global_index - first.sample_start,
                                           .frequency = first.frequency,
                                           .time = {},
                                           .rate = first.rate});
    }
}

/// The samples that were not recorded between two segments. It is negative if the index went back.
double samples_lost(const Segment& before, const Segment& segment) {
    return static_cast<double>(static_cast<std::int64_t>(
        segment.global_index - before.global_index - (segment.sample_start - before.sample_start)));
}

/// Times each segment by its own date or else by its global index, and the file by its first date.
void time_segments(std::span<const Segment> segments, Layout& layout) {
    if (!layout.sample_rate.value) {
        layout.start_time = segments.front().time;
        return;
    }
    double elapsed = 0;
    for (std::size_t index = 0; index < segments.size(); ++index) {
        const Segment& segment = segments[index];
        const Segment& before = segments[index == 0 ? 0 : index - 1];
        const double lost =
            segment.has_global_index ? std::max(samples_lost(before, segment), 0.0) : 0;
        elapsed += (static_cast<double>(segment.sample_start - before.sample_start) + lost) /
                   *layout.sample_rate.value;
        if (segment.time && layout.start_time) {
            elapsed = *segment.time - *layout.start_time;
        } else if (segment.time) {
            layout.start_time = *segment.time - elapsed;
        }
        layout.timestamps.push_back({segment.sample_start, elapsed});
    }
}

/// Dates may be rounded to a second, or be a computer's guess, so a smaller jump is no proof.
bool follows_a_gap(std::span<const Segment> segments, std::size_t index, const Layout& layout) {
    const Segment& segment = segments[index];
    const Segment& before = segments[index - 1];
    if (segment.has_global_index || before.has_global_index || layout.timestamps.empty()) {
        return samples_lost(before, segment) != 0;
    }
    const double length =
        static_cast<double>(segment.sample_start - before.sample_start) / *layout.sample_rate.value;
    return std::abs(layout.timestamps[index].elapsed - layout.timestamps[index - 1].elapsed -
                    length) >= 1;
}

std::optional<std::string> find_needed_extension(const json* list) {
    for (std::size_t index = 0; list != nullptr && list->is_array() && index < list->size();
         ++index) {
        const json& entry = (*list)[index];
        if (entry.contains("optional") && entry["optional"] == false && entry.contains("name") &&
            entry["name"].is_string() && entry["name"] != "twiddle" &&
            entry["name"] != "sdrangel") {
            return entry["name"].get<std::string>();
        }
    }
    return std::nullopt;
}

/// Whether a file is SigMF metadata whose core:dataset is this file. One that is broken is not.
bool describes(const fs::path& metadata, const fs::path& data) {
    try {
        return SigmfMetadata{*open_file(metadata)}.dataset == data.filename().string();
    } catch (const FileError&) {
        return false;
    }
}

/// The file beside `path` with another extension, in the letter case of its own if there is one.
fs::path sibling(const fs::path& path, std::string_view extension) {
    std::string upper{extension};
    std::ranges::transform(upper, upper.begin(), [](char letter) {
        return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    });
    std::error_code ignored;
    const fs::path usual = fs::path{path}.replace_extension(extension);
    const fs::path shouted = fs::path{path}.replace_extension(upper);
    return !fs::exists(usual, ignored) && fs::exists(shouted, ignored) ? shouted : usual;
}

}  // namespace

SigmfMetadata::SigmfMetadata(Source& file) : name(file.name()) {
    bool has_bad_date = false;
    const json document = parse(file, "captures", [&](const json& capture) {
        segments.push_back(read_segment(capture, *this, has_bad_date));
    });
    const Fields top{document, name, "the file"};
    top.require(top.find("global") != nullptr, "global", "there");
    const Fields global{*top.find("global"), name, "global"};
    const json* const only = global.find("core:metadata_only");
    is_metadata_only = only != nullptr && *only == true;
    if (const auto needed = find_needed_extension(global.find("core:extensions"))) {
        warnings.push_back(
            concat(name, " needs the extension ", detail::quote(*needed),
                   ", which Twiddle does not know; the samples are read without it"));
    }
    is_sdrangel =
        global.find("sdrangel:version") != nullptr || global.find("sdrangel:rx_bits") != nullptr;
    datatype = global.text("core:datatype");
    dataset = global.text("core:dataset");
    sample_rate = global.number("core:sample_rate");
    global.require(sample_rate.value_or(1) > 0, "core:sample_rate", "positive");
    channels = global.count("core:num_channels");
    global.require(channels.value_or(1) >= 1 && channels <= RecordingOptions::max_channels,
                   "core:num_channels", concat("from 1 to ", RecordingOptions::max_channels));
    trailing_bytes = global.count("core:trailing_bytes").value_or(0);
    for (const auto& [key, value] : top.find("global")->items()) {
        if (key.starts_with(own_prefix)) {
            extensions[key.substr(own_prefix.size())] = value.dump();
        }
    }
    top.require(top.find("captures") == nullptr || top.find("captures")->is_array(), "captures",
                "a list");
    settle_segments(*this, global.count("core:offset").value_or(0));
}

void SigmfMetadata::check_that_it_has_samples() const {
    if (is_metadata_only) {
        throw FileError(name + " is marked metadata_only, so it has no samples");
    }
}

void SigmfMetadata::apply(std::unique_ptr<Source> data, Layout& layout) const {
    layout.warnings.insert(layout.warnings.end(), warnings.begin(), warnings.end());
    if (layout.format.origin != Origin::option) {
        try {
            layout.format.offer(parse_format(datatype.value_or("")), Origin::metadata);
        } catch (const ArgumentError& error) {
            reject(name,
                   datatype ? error.what() : "it has no core:datatype; give one with `format`");
        }
    }
    layout.extensions = extensions;
    layout.first_index = first_index;
    // Its rx_bits is that of the program's build, which scales the samples to the file's type.
    if (is_sdrangel && layout.format.value.value_or(Format{}).component == Component::i32) {
        layout.full_scale = sdrangel_full_scale;
    }
    layout.sample_rate.offer(segments.front().rate > 0 ? segments.front().rate : sample_rate,
                             Origin::metadata);
    time_segments(segments, layout);
    layout.channels.offer(channels.value_or(1), Origin::metadata);
    if (!data->size()) {
        throw FileError(data->name() + " is a pipe; the samples of a SigMF pair must be in a file");
    }
    const std::uint64_t size = data->size().value_or(0);
    const std::uint64_t end = size - std::min(size, trailing_bytes);
    const std::uint64_t stride =
        layout.format.value.value_or(Format{}).sample_bytes() * layout.channels.value.value_or(1);

    std::vector<Extent> extents;
    std::uint64_t position = 0;
    for (std::size_t index = 0; index < segments.size(); ++index) {
        const Segment& segment = segments[index];
        position += std::min(segment.header_bytes, end - position);
        if (index != 0 && position == end) {
            layout.warnings.push_back(concat(data->name(), " ends before its capture at sample ",
                                             segment.sample_start, "; it may be cut short"));
            break;
        }
        if (segment.rate > 0 && segment.rate != layout.sample_rate.value &&
            layout.sample_rate.origin != Origin::option) {
            layout.warnings.push_back(concat(
                "the sample rate of ", name, " changes at sample ", segment.sample_start,
                ", and the rest is left out; read that with its own `sample_rate`, and `start`"));
            break;
        }
        std::uint64_t bytes = end - position;
        if (index + 1 < segments.size()) {
            const std::uint64_t samples = segments[index + 1].sample_start - segment.sample_start;
            bytes = samples <= bytes / stride ? samples * stride : bytes;
        }
        extents.push_back({position, bytes});
        position += bytes;

        if (index == 0 || segment.frequency != segments[index - 1].frequency ||
            segment.rate != segments[index - 1].rate || follows_a_gap(segments, index, layout)) {
            layout.captures.push_back({segment.sample_start, segment.frequency});
        }
        layout.center.offer(segment.frequency, Origin::metadata);
    }
    layout.samples = join_extents(std::move(data), std::move(extents));
}

std::vector<Annotation> read_annotations(const fs::path& path, RecordingInfo& info) {
    const bool names_data = detail::lower_case(path.extension().string()) == data_extension;
    const std::unique_ptr<Source> file =
        open_file(names_data ? sibling(path, meta_extension) : path);
    const SigmfMetadata metadata{*file};
    if (metadata.sample_rate && info.sample_rate &&
        std::abs(*metadata.sample_rate / *info.sample_rate - 1) > 1e-9) {
        throw FileError(concat(metadata.name, " describes a recording at ", *metadata.sample_rate,
                               " Hz, but ", detail::quote(info.name), " is read at ",
                               *info.sample_rate, " Hz"));
    }
    info.sample_rate = info.sample_rate ? info.sample_rate : metadata.sample_rate;
    if (info.captures.size() == 1 && !info.captures[0].center) {
        info.captures[0].center = metadata.segments.front().frequency;
    }
    const std::uint64_t origin = metadata.first_index + info.skipped_samples;
    const auto within = [=](std::uint64_t index) { return index - std::min(index, origin); };
    std::vector<Annotation> annotations;
    parse(*file, "annotations", [&](const json& entry) {
        const Fields fields{entry, metadata.name, "each annotation"};
        const std::optional<std::uint64_t> start = fields.count("core:sample_start");
        fields.require(start.has_value(), "core:sample_start", "in each annotation");
        const std::uint64_t first = within(start.value_or(0));
        // One with no count lasts to the end of its capture.
        const auto next =
            std::ranges::upper_bound(info.captures, first, {}, &Capture::first_sample);
        const std::optional<std::uint64_t> count = fields.count("core:sample_count");
        const std::uint64_t end = count                         ? within(start.value_or(0) + *count)
                                  : next != info.captures.end() ? next->first_sample
                                                                : UINT64_MAX;
        const std::optional<double> low = fields.number("core:freq_lower_edge");
        const std::optional<double> high = fields.number("core:freq_upper_edge");
        Annotation& annotation = annotations.emplace_back();
        annotation.first_sample = first;
        annotation.samples = end - first;
        if (low && high) {
            annotation.frequencies = std::minmax(*low, *high);
        }
    });
    return annotations;
}

std::optional<fs::path> find_sigmf_metadata(const fs::path& path) {
    std::error_code ignored;
    const std::string extension = detail::lower_case(path.extension().string());
    if (extension == meta_extension) {
        return path;
    }
    const bool is_bare_name = !fs::exists(path, ignored);
    if (extension == data_extension || is_bare_name) {
        const fs::path metadata =
            sibling(extension == data_extension ? path : fs::path{path} += ".", meta_extension);
        return fs::exists(metadata, ignored) ? std::optional{metadata} : std::nullopt;
    }
    const fs::path metadata = sibling(path, meta_extension);
    return fs::is_regular_file(metadata, ignored) && describes(metadata, path)
               ? std::optional{metadata}
               : std::nullopt;
}

void read_sigmf_pair(const fs::path& metadata_path, Layout& layout) {
    const SigmfMetadata metadata{*open_file(metadata_path)};
    fs::path data_path = sibling(metadata_path, data_extension);
    if (metadata.dataset) {
        const fs::path dataset = fs::path{*metadata.dataset}.lexically_normal();
        if (dataset.has_parent_path() || dataset.empty() || dataset == ".." ||
            metadata.dataset->find('\0') != std::string::npos) {
            reject(metadata.name, concat("core:dataset must name a file in the same folder, not ",
                                         detail::quote(*metadata.dataset)));
        }
        data_path = (metadata_path.has_parent_path() ? metadata_path.parent_path() : ".") / dataset;
    }
    if (std::error_code ignored; !fs::exists(data_path, ignored)) {
        metadata.check_that_it_has_samples();
    }
    layout.files = {metadata_path, data_path};
    metadata.apply(open_file(data_path), layout);
}

}  // namespace twiddle::io
