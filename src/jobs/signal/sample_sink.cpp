#include "jobs/signal/sample_sink.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"
#include "jobs/outputs.hpp"

namespace twiddle::jobs {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::quote;

}  // namespace

bool names_a_folder(const fs::path& path) {
    std::error_code ignored;
    return fs::exists(path, ignored) ? fs::is_directory(path, ignored) : !path.has_extension();
}

bool names_a_stream(const fs::path& path) {
    std::error_code ignored;
    return path.empty() || fs::is_other(path, ignored);
}

OutputFolder::~OutputFolder() {
    std::error_code ignored;
    fs::remove(made_, ignored);
}

void OutputFolder::make(const fs::path& path) {
    std::error_code error;
    if (names_a_folder(path) && fs::create_directories(path, error)) {
        made_ = path;
    } else if (error) {
        throw FileError(
            concat("cannot make the folder ", quote(path.string()), ": ", error.message()));
    }
}

fs::path Destination::numbered(std::size_t number, std::size_t last) const {
    if (names_a_stream(output.path)) {
        throw ArgumentError("several recordings cannot share one stream; give the name of a file");
    }
    std::string digits = std::to_string(number);
    digits.insert(0, std::max<std::size_t>(std::to_string(last).size(), 4) - digits.size(), '0');
    if (names_a_folder(output.path)) {
        const fs::path name = is_radio_name(input.name)        ? "radio"
                              : input.name == "standard input" ? "stdin"
                                                               : fs::path{input.name}.stem();
        return output.path / concat(name.string(), '-', digits, ".sigmf-data");
    }
    return fs::path{output.path}.replace_filename(
        concat(output.path.stem().string(), '-', digits, output.path.extension().string()));
}

void Destination::conclude() const {
    if (result.outputs.empty() && !result.interrupted) {
        throw FileError(concat(quote(input.name), " ended after ", result.samples,
                               " samples, before any that were wanted"));
    }
    if (result.outputs.empty()) {
        result.warnings.emplace_back("no wanted samples came, so nothing was written");
    }
    std::uint64_t clipped = 0;
    for (const WrittenRecording& each : result.outputs) {
        clipped += each.clipped;
    }
    if (clipped != 0) {
        result.warnings.push_back(concat(clipped,
                                         " values were clipped at full scale; write floats, "
                                         "or lower the level with `full_scale`"));
    }
}

SampleSink::SampleSink(const Destination& destination, fs::path path, std::size_t number,
                       RecordingInfo info)
    : destination_(destination), path_(std::move(path)), written_{std::move(info), number} {
    RecordingInfo& own = written_.info;
    own.format = RecordingWriter::format_for(path_, destination.output.format, own.format);
    own.stored_format = to_string(own.format);
    if (path_.empty() && !destination.output.on_samples) {
        throw ArgumentError("the output needs a path, or a function to give its samples to");
    }
    own.files = path_.empty() ? own.files : RecordingWriter::files_of(path_);
    own.name = own.files.empty() ? "" : own.files.front().string();
    for (const fs::path& file : own.files) {
        protect_inputs(file, destination.input.files);
        protect_inputs(file, destination.output.keep);
    }
}

void SampleSink::open() {
    if (!path_.empty() && !writer_) {
        const auto keep_waiting = [&reading = destination_.reading, &result = destination_.result] {
            return !reading.progress || reading.progress(result.samples);
        };
        writer_.emplace(path_, written_.info, PipeOptions{keep_waiting});
    }
}

void SampleSink::begin_capture(std::uint64_t input_sample, std::optional<double> center) {
    open();
    const RecordingInfo& input = destination_.input;
    RecordingInfo& own = written_.info;
    const double time = input.elapsed(input_sample);
    // An overflow can end a capture before it has a sample.
    if (!own.captures.empty() && own.captures.back().first_sample == samples_) {
        own.captures.pop_back();
        own.timestamps.resize(std::min(own.timestamps.size(), own.captures.size()));
    }
    if (own.captures.empty()) {
        written_.time = time;
        if (input.datetime(input_sample)) {
            own.start_time = input.started_at().value_or(0) + time;
        }
    }
    own.captures.push_back({samples_, center});
    if (own.sample_rate) {
        own.timestamps.push_back({samples_, time - written_.time});
    }
}

void SampleSink::write(std::span<const std::byte> samples, const Format& format) {
    const Format& wanted = written_.info.format;
    samples_ += samples.size() / format.sample_bytes() / written_.info.channels;
    std::vector<std::byte> encoded;
    if (format != wanted) {
        std::array<double, 2048> block{};
        const std::size_t numbers = samples.size() / format.component_bytes();
        encoded.resize(numbers * wanted.component_bytes());
        for (std::size_t first = 0; first < numbers; first += block.size()) {
            const std::span values =
                std::span{block}.first(std::min(block.size(), numbers - first));
            const auto part_of = [&](auto bytes, const Format& its) {
                return bytes.subspan(first * its.component_bytes(),
                                     values.size() * its.component_bytes());
            };
            decode_samples(format, part_of(samples, format), values);
            written_.clipped += encode_samples(wanted, values, part_of(std::span{encoded}, wanted));
        }
        samples = encoded;
    }
    if (!samples.empty()) {
        writer_ ? writer_->write(samples) : destination_.output.on_samples(samples);
    }
}

void SampleSink::close(const std::string& description) {
    written_.info.samples = samples_;
    if (writer_) {
        const RecordingInfo& input = destination_.input;
        const std::string source = concat(
            description, " of ", fs::path{input.name}.filename().string(), ", from ",
            input.sample_rate ? "" : "sample ", written_.time, input.sample_rate ? " s" : "");
        std::vector<std::string>& warnings = destination_.result.warnings;
        std::ranges::move(writer_->commit(written_.info, source), std::back_inserter(warnings));
        writer_.reset();
    }
    destination_.result.outputs.push_back(std::move(written_));
}

}  // namespace twiddle::jobs
