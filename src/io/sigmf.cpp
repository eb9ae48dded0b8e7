#include "io/sigmf.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <iomanip>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/encoding.hpp"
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

json parse(Source& file) {
    if (file.size() > SigmfMetadata::max_bytes || !file.size()) {
        reject(file.name(), concat("it must be a file of at most ",
                                   detail::describe_bytes(SigmfMetadata::max_bytes)));
    }
    const std::string text = to_utf8(file.read_text(0, file.size().value_or(0)));
    // Only these two parts are kept, to a depth that holds their fields.
    const auto keep = [&](int depth, json::parse_event_t event, const json& value) {
        constexpr int deepest = 64;
        if (depth > deepest) {
            reject(file.name(), "it is nested too deeply");
        }
        return depth != 1 || event != json::parse_event_t::key || value == "global" ||
               value == "captures";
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

/// From such as "2024-05-01T12:00:00.5Z". Little depends on it, so anything else counts as none.
std::optional<double> parse_time(const json* value) {
    std::tm parts{};
    std::string rest;
    std::istringstream text{value != nullptr && value->is_string() ? value->get<std::string>()
                                                                   : ""};
    text >> std::get_time(&parts, "%Y-%m-%dT%H:%M:%S") >> rest;
    if (!text || !rest.ends_with('Z')) {
        return std::nullopt;
    }
    rest.pop_back();
    return static_cast<double>(timegm(&parts)) + detail::to_number<double>("0" + rest).value_or(0);
}

std::vector<SigmfMetadata::Segment> read_segments(const json* captures, std::uint64_t offset,
                                                  const std::string& file) {
    std::vector<SigmfMetadata::Segment> segments;
    if (captures != nullptr) {
        if (!captures->is_array()) {
            reject(file, "captures must be a list");
        }
        for (const json& capture : *captures) {
            const Fields fields{capture, file, "each capture"};
            const std::uint64_t start = fields.count("core:sample_start").value_or(0);
            segments.push_back({start, fields.count("core:global_index").value_or(start),
                                fields.count("core:header_bytes").value_or(0),
                                fields.number("core:frequency"),
                                parse_time(fields.find("core:datetime"))});
        }
    }
    std::ranges::stable_sort(segments, {}, &SigmfMetadata::Segment::sample_start);
    // Indices should count from core:offset, but some writers count from the file's start.
    if (!segments.empty() && segments.front().sample_start >= offset) {
        for (auto& segment : segments) {
            segment.sample_start -= offset;
        }
    }
    if (segments.empty() || segments.front().sample_start != 0) {
        segments.insert(segments.begin(), SigmfMetadata::Segment{});
    }
    return segments;
}

std::optional<std::string> find_needed_extension(const json* list) {
    for (std::size_t index = 0; list != nullptr && list->is_array() && index < list->size();
         ++index) {
        const json& entry = (*list)[index];
        if (entry.contains("optional") && entry["optional"] == false && entry.contains("name") &&
            entry["name"].is_string() && entry["name"] != "twiddle") {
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
    const json document = parse(file);
    const Fields top{document, name, "the file"};
    top.require(top.find("global") != nullptr, "global", "there");
    const Fields global{*top.find("global"), name, "global"};
    const json* const only = global.find("core:metadata_only");
    is_metadata_only = only != nullptr && *only == true;
    needed_extension = find_needed_extension(global.find("core:extensions"));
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
    segments = read_segments(top.find("captures"), global.count("core:offset").value_or(0), name);
}

void SigmfMetadata::check_that_it_has_samples() const {
    if (is_metadata_only) {
        throw FileError(name + " is marked metadata_only, so it has no samples");
    }
}

void SigmfMetadata::apply(std::unique_ptr<Source> data, Layout& layout) const {
    if (needed_extension) {
        layout.warnings.push_back(
            concat(name, " needs the extension ", detail::quote(*needed_extension),
                   ", which Twiddle does not know; the samples are read without it"));
    }
    if (layout.format.origin != Origin::option) {
        try {
            layout.format.offer(parse_format(datatype.value_or("")), Origin::metadata);
        } catch (const ArgumentError& error) {
            reject(name,
                   datatype ? error.what() : "it has no core:datatype; give one with --format");
        }
    }
    layout.extensions = extensions;
    layout.start_time = segments.front().time;
    layout.sample_rate.offer(sample_rate, Origin::metadata);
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
        std::uint64_t bytes = end - position;
        if (index + 1 < segments.size()) {
            const std::uint64_t samples = segments[index + 1].sample_start - segment.sample_start;
            bytes = samples <= bytes / stride ? samples * stride : bytes;
        }
        extents.push_back({position, bytes});
        position += bytes;

        const Segment& before = segments[index == 0 ? 0 : index - 1];
        if (index == 0 || segment.frequency != before.frequency ||
            segment.global_index - before.global_index !=
                segment.sample_start - before.sample_start) {
            layout.captures.push_back({segment.sample_start, segment.frequency});
        }
        layout.center.offer(segment.frequency, Origin::metadata);
    }
    layout.samples = join_extents(std::move(data), std::move(extents));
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
