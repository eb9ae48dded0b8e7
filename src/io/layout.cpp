// Finds what kind of file a recording is, and has its reader fill in the layout.
#include "io/layout.hpp"

#include <algorithm>
#include <array>
#include <regex>

#include "core/text.hpp"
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
        const std::string text = to_utf8(open_file(side)->read_text(0, most_bytes));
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

/// Given a --format, these would pass for noise.
void refuse_packed(Source& file, const std::string& extension) {
    static constexpr auto kinds =
        std::to_array<std::pair<std::string_view, std::string_view>>({{".gz", "\x1F\x8B"},
                                                                      {".xz",
                                                                       "\xFD"
                                                                       "7zXZ"},
                                                                      {".zst", "\x28\xB5\x2F\xFD"},
                                                                      {".bz2", "BZh"},
                                                                      {".7z", "7z\xBC\xAF"},
                                                                      {".flac", "fLaC"},
                                                                      {".ogg", "OggS"},
                                                                      {".mp3", ""}});
    for (const auto& [ending, magic] : kinds) {
        if (extension == ending && file.read_text(0, magic.size()) == magic) {
            throw FileError(file.name() +
                            " is compressed; unpack it into a pipe, and read that as -");
        }
    }
}

void read_file(const fs::path& path, Layout& layout) {
    const std::string extension = detail::lower_case(path.extension().string());
    Source& file = *layout.samples;
    if (file.size() == 0) {
        return;
    }
    if (extension == ".csv" || extension == ".tsv" || extension == ".txt") {
        read_text_samples(layout);
        return;
    }
    if (file.is_seekable()) {
        refuse_packed(file, extension);
        if (extension == ".npy" || file.read_text(0, 6) == "\x93NUMPY") {
            read_npy_samples(layout);
            return;
        }
    }
    // A look into a pipe takes its bytes, so it is only made where they could be of no other use.
    const bool must_be_wav = extension == ".wav" && layout.format.origin != Origin::option;
    if ((file.is_seekable() || must_be_wav || (path == "-" && !layout.format.value)) &&
        read_wav(layout)) {
        return;
    }
    if (must_be_wav) {
        throw FileError(file.name() + " has no WAV header; if it is raw, give --format");
    }
    read_side_file(path, layout);
}

}  // namespace

Layout read_layout(const fs::path& path, const RecordingOptions& options) {
    Layout layout{options};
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
    return layout;
}

}  // namespace twiddle::io
