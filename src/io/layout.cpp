// Finds what kind of file a recording is, and has its reader fill in the layout.
#include "io/layout.hpp"

#include <regex>

#include "core/text.hpp"
#include "io/containers.hpp"
#include "io/encoding.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

namespace fs = std::filesystem;

/// PortaPack writes X.TXT beside X.C16.
void read_side_file(const fs::path& path, Layout& layout) {
    constexpr std::size_t most_bytes = 4096;
    for (const char* const extension : {".TXT", ".txt"}) {
        const fs::path side = fs::path{path}.replace_extension(extension);
        std::error_code ignored;
        if (!fs::is_regular_file(side, ignored)) {
            continue;
        }
        const std::unique_ptr<Source> file = open_file(side);
        const std::string text = to_utf8(file->read_text(0, most_bytes), file->name());
        const auto value = [&](const std::string& key) {
            std::smatch match;
            const bool found =
                std::regex_search(text, match, std::regex{key + R"( ?= ?([0-9.eE+]{1,24}))"});
            const std::optional<double> number =
                found ? detail::to_number<double>(match.str(1)) : std::nullopt;
            return number > 0 ? number : std::nullopt;
        };
        layout.sample_rate.offer(value("sample_rate"), Origin::metadata);
        layout.center.offer(value("center_frequency"), Origin::metadata);
        layout.files.push_back(side);
    }
}

void read_container(const fs::path& path, const Container& container, Layout& layout) {
    // Standard input has no name by which a library could open it.
    const fs::path name = path == "-" ? "/dev/stdin" : path;
    switch (layout.samples->is_seekable() ? container.reader : Container::Reader::none) {
        case Container::Reader::sound: read_sound_file(name, container.name, layout); break;
        case Container::Reader::npy: read_npy_samples(layout); break;
        case Container::Reader::hdf5: read_hdf5_samples(name, layout); break;
        case Container::Reader::matlab: read_matlab_samples(name, layout); break;
        default: refuse_container(layout.samples->name(), container);
    }
}

void read_file(const fs::path& path, Layout& layout) {
    const std::string extension = detail::lower_case(path.extension().string());
    Source& file = *layout.samples;
    if (file.size() == 0) {
        return;
    }
    if (extension == ".sigmf-collection") {
        throw FileError(file.name() +
                        " is a SigMF collection; name the .sigmf-meta files that it lists");
    }
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt" || extension == ".lvm") {
        read_text_samples(layout);
        return;
    }
    if (extension == ".sdriq") {
        read_sdriq(layout);
        return;
    }
    // A look into a pipe takes its bytes, so it is only made where they could be of no other use.
    constexpr std::size_t wav_start_bytes = 12;
    const bool must_be_wav = extension == ".wav" && layout.format.origin != Origin::option;
    const std::string start = file.is_seekable() ? file.read_text(0, container_start_bytes)
                              : must_be_wav || (path == "-" && !layout.format.value)
                                  ? file.read_text(0, wav_start_bytes)
                                  : "";
    if (read_wav(start.substr(0, wav_start_bytes), layout)) {
        return;
    }
    if (const std::optional<Container> container = identify_container(start, extension)) {
        read_container(path, *container, layout);
        return;
    }
    if (must_be_wav) {
        throw FileError(file.name() + " has no WAV header; if it is raw, give `format`");
    }
    read_side_file(path, layout);
}

}  // namespace

void Layout::refuse_given_format() const {
    if (format.origin == Origin::option) {
        throw FileError(samples->name() + " has a type of its own; leave out `format`");
    }
}

Layout read_layout(const fs::path& path, const RecordingOptions& options) {
    Layout layout{options};
    if (is_radio_name(path)) {
        read_radio(path, options, layout);
        return layout;
    }
    if (options.gain) {
        throw FileError(detail::quote(path.string()) +
                        " is not a radio, such as soapy:driver=rtlsdr; leave out `gain`");
    }
    read_name(path, layout);
    if (const auto metadata = find_sigmf_metadata(path)) {
        read_sigmf_pair(*metadata, layout);
    } else if (is_sigmf_archive(path)) {
        read_sigmf_archive(path, layout);
    } else {
        layout.samples = open_file(path);
        layout.files = {path == "-" ? "/dev/stdin" : path};
        read_file(path, layout);
    }
    if (!layout.dataset.empty()) {
        throw FileError(layout.samples->name() +
                        " is neither HDF5 nor MATLAB; leave out `dataset`");
    }
    return layout;
}

}  // namespace twiddle::io
