#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "io/sigmf.hpp"
#include "twiddle/error.hpp"

namespace twiddle {
namespace {

using Json = nlohmann::ordered_json;

Json describe(const RecordingInfo& info, std::string_view description) {
    Json document;
    auto& global = document["global"];
    global["core:version"] = "1.2.0";
    global["core:datatype"] = to_string(info.format);
    global["core:num_channels"] = info.channels;
    if (info.sample_rate) {
        global["core:sample_rate"] = *info.sample_rate;
    }
    global["core:recorder"] = "Twiddle";
    global["core:description"] = description;
    for (const auto& [key, text] : info.extensions) {
        if (!nlohmann::json::accept(text)) {
            throw ArgumentError(
                detail::concat("the extension ", detail::quote(key), " is not JSON"));
        }
        global["core:extensions"] = {
            {{"name", "twiddle"}, {"version", "1.0.0"}, {"optional", true}}};
        global[detail::concat(io::own_prefix, key)] = Json::parse(text);
    }
    if (info.first_index != 0) {
        global["core:offset"] = info.first_index;
    }
    document["captures"] = Json::array();
    for (const Capture& capture : info.captures) {
        auto& entry = document["captures"].emplace_back();
        entry["core:sample_start"] = info.first_index + info.skipped_samples + capture.first_sample;
        if (capture.center) {
            entry["core:frequency"] = *capture.center;
        }
        if (const std::optional<std::string> datetime = info.datetime(capture.first_sample)) {
            entry["core:datetime"] = *datetime;
        } else if (info.sample_rate && info.timestamps.size() > 1) {
            entry["core:global_index"] =
                std::llround(std::max(info.elapsed(capture.first_sample), 0.0) * *info.sample_rate);
        }
    }
    document["annotations"] = Json::array();
    return document;
}

std::string to_text(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string sigmf_metadata(const RecordingInfo& info, std::string_view description) {
    return to_text(describe(info, description));
}

std::string sigmf_annotations(const RecordingInfo& info, std::vector<Annotation> annotations) {
    Json document =
        describe(info, "Annotations of " + std::filesystem::path{info.name}.filename().string());
    document["global"]["core:metadata_only"] = true;
    try {
        document["global"]["core:datatype"] = to_string(parse_format(info.stored_format));
    } catch (const ArgumentError&) {
        document["global"]["core:datatype"] = to_string(info.format);  // SigMF has no name for it.
    }
    std::ranges::stable_sort(annotations, {}, &Annotation::first_sample);
    for (const Annotation& annotation : annotations) {
        Json& entry = document["annotations"].emplace_back();
        entry["core:sample_start"] =
            info.first_index + info.skipped_samples + annotation.first_sample;
        entry["core:sample_count"] = annotation.samples;
        if (annotation.frequencies) {
            entry["core:freq_lower_edge"] = annotation.frequencies->first;
            entry["core:freq_upper_edge"] = annotation.frequencies->second;
        }
        entry["core:label"] = annotation.label;
        entry["core:comment"] = annotation.comment;
        entry["core:generator"] = "Twiddle";
    }
    return to_text(document);
}

}  // namespace twiddle
