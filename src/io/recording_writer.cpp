#include "twiddle/recording_writer.hpp"

#include <algorithm>
#include <cmath>

#include "core/exclusive.hpp"
#include "io/containers.hpp"
#include "twiddle/npy.hpp"

namespace twiddle {
namespace {

namespace fs = std::filesystem;
using detail::concat;
using detail::quote;

enum class Kind : std::uint8_t { raw, sigmf, wav, npy };

Kind kind_of(const fs::path& path) {
    // Raw samples under the name of another format could be opened by no program.
    constexpr std::string_view others =
        " .csv .tsv .txt .json .png .svg .sigmf .sdriq .fits .parquet .pcap .pcapng .tdms .npz "
        ".zip .gz .xz .zst .bz2 .lz4 .7z .tar .ogg .oga .opus .m4a .aif .aiff .aifc .caf .au .snd ";
    const std::string extension = detail::lower_case(path.extension().string());
    if (others.find(" " + extension + " ") != std::string_view::npos ||
        (extension != ".npy" && io::identify_container({}, extension))) {
        throw ArgumentError(
            concat("samples cannot be written as ", quote(extension),
                   "; end the name in .sigmf-data, .wav, .npy or a type such as .cf32"));
    }
    return extension == ".sigmf-data" || extension == ".sigmf-meta" ? Kind::sigmf
           : extension == ".wav"                                    ? Kind::wav
           : extension == ".npy"                                    ? Kind::npy
                                                                    : Kind::raw;
}

bool is_unsigned(const Format& format) {
    return format.component >= Component::u32;
}

bool fits_wav(const Format& format) {
    return !format.big_endian && !is_unsigned(format) && format.component_bytes() > 1;
}

std::string array_header(const RecordingInfo& info, std::uint64_t samples) {
    const Format& format = info.format;
    std::vector<std::size_t> extents{samples};
    if (info.channels > 1) {
        extents.push_back(info.channels);
    }
    NpyType type{format.is_complex ? 'c' : 'f', format.sample_bytes(), format.big_endian};
    if (!format.is_float()) {
        type = {is_unsigned(format) ? 'u' : 'i', format.component_bytes(), format.big_endian};
        extents.insert(extents.end(), format.is_complex ? 1 : 0, 2);
    }
    return npy_header(type, Shape{extents});
}

constexpr std::uint64_t most_in_32_bits = 0xFFFFFFFF;

/// What a WAV file can state of a number of hertz, or zero.
std::uint64_t whole_hertz(double hertz) {
    return hertz > 0 && hertz < most_in_32_bits ? static_cast<std::uint64_t>(std::round(hertz)) : 0;
}

/// Its length is the same whatever the samples. A recording of I and Q has the chunk "auxi", which
/// is where radio programs look for the centre frequency.
std::string wav_header(const RecordingInfo& info, std::optional<std::uint64_t> samples) {
    const auto number = [](std::uint64_t value, std::size_t bytes) {
        value = bytes == 4 ? std::min(value, most_in_32_bits) : value;
        return std::string{reinterpret_cast<const char*>(&value), bytes};
    };
    const auto chunk = [&](const char* name, const std::string& body) {
        return name + number(body.size(), 4) + body;
    };
    const Format& format = info.format;
    const std::uint64_t rate = whole_hertz(info.sample_rate.value_or(0));
    std::string rest =
        chunk("fmt ", number(format.is_float() ? 3 : 1, 2) +
                          number(info.channels * format.components(), 2) + number(rate, 4) +
                          number(rate * info.stride(), 4) + number(info.stride(), 2) +
                          number(8 * format.component_bytes(), 2));
    if (format.is_complex) {
        const double center = info.captures.empty() ? 0 : info.captures[0].center.value_or(0);
        rest += chunk("auxi", std::string(32, '\0') + number(whole_hertz(center), 4) +
                                  number(rate, 4) + std::string(28, '\0'));
    }
    constexpr std::size_t before_and_after = 4 + 36 + 8;
    const std::uint64_t bytes = samples ? *samples * info.stride() : most_in_32_bits;
    const std::uint64_t whole = before_and_after + rest.size() + bytes;
    const bool is_long = samples && whole >= most_in_32_bits;
    const std::string sizes =
        number(whole, 8) + number(bytes, 8) + number(samples.value_or(0), 8) + number(0, 4);
    return (is_long ? "RF64" : "RIFF") + number(whole, 4) + "WAVE" +
           chunk(is_long ? "ds64" : "JUNK", sizes) + rest + "data" +
           number(is_long ? most_in_32_bits : bytes, 4);
}

}  // namespace

Format RecordingWriter::format_for(const fs::path& path, const std::optional<Format>& asked,
                                   const Format& own) {
    const Kind kind = kind_of(path);
    const std::optional<Format> named = format_of_extension(path);
    if (named && asked && *named != *asked) {
        throw ArgumentError(concat(quote(path.string()), " would be read back as ",
                                   to_string(*named), ", not ", to_string(*asked),
                                   "; give it another name"));
    }
    Format usual = own;
    if (kind == Kind::npy) {
        usual = {own.fits_a_float() ? Component::f32 : Component::f64, own.is_complex};
    } else if (kind == Kind::wav && !fits_wav(own)) {
        usual = {own.is_float()               ? own.component
                 : own.component_bytes() == 4 ? Component::i32
                                              : Component::i16,
                 own.is_complex};
    }
    const Format format = asked.value_or(named.value_or(usual));
    if (format.is_complex != own.is_complex) {
        throw ArgumentError(concat("the samples to write are ", own.is_complex ? "complex" : "real",
                                   ", so they cannot be stored as ", to_string(format)));
    }
    if (kind == Kind::wav && !fits_wav(format)) {
        throw ArgumentError("a WAV file holds little-endian i16, i32, f32 or f64, not " +
                            to_string(format));
    }
    return format;
}

std::vector<fs::path> RecordingWriter::files_of(const fs::path& path) {
    if (kind_of(path) != Kind::sigmf) {
        return {path};
    }
    return {fs::path{path}.replace_extension(".sigmf-data"),
            fs::path{path}.replace_extension(".sigmf-meta")};
}

struct RecordingWriter::State {
    static constexpr const char* name = "RecordingWriter";

    Kind kind;
    std::vector<OutputFile> files{};
    std::uint64_t bytes = 0;
};

RecordingWriter::RecordingWriter(const fs::path& path, const RecordingInfo& info,
                                 const PipeOptions& pipe)
    : state_(std::make_unique<State>(State{kind_of(path)})) {
    format_for(path, info.format, info.format);
    if (state_->kind == Kind::wav && whole_hertz(info.sample_rate.value_or(0)) == 0) {
        throw ArgumentError("a WAV file needs a `sample_rate`, from 1 Hz to 4.29 GHz");
    }
    for (const fs::path& file : files_of(path)) {
        state_->files.emplace_back(file, pipe);
    }
    OutputFile& data = state_->files.front();
    data.expect(info.samples.value_or(0) * info.stride());
    if (state_->kind == Kind::npy && data.is_pipe()) {
        throw ArgumentError("an array cannot be written to a pipe; write bare samples there");
    }
    if (state_->kind == Kind::npy || state_->kind == Kind::wav) {
        data.write(state_->kind == Kind::npy ? array_header(info, 0) : wav_header(info, {}));
    }
}

RecordingWriter::RecordingWriter(RecordingWriter&& other) noexcept = default;
RecordingWriter& RecordingWriter::operator=(RecordingWriter&& other) noexcept = default;
RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::write(std::span<const std::byte> samples) {
    State& state = detail::alive(state_);
    state.files.front().write(samples);
    state.bytes += samples.size();
}

std::vector<std::string> RecordingWriter::commit(const RecordingInfo& info,
                                                 std::string_view description) {
    State& state = detail::alive(state_);
    OutputFile& data = state.files.front();
    const std::uint64_t samples = state.bytes / info.stride();
    const std::string name = quote(data.path().string());
    std::vector<std::string> warnings;
    if (state.kind == Kind::sigmf) {
        state.files.back().write(sigmf_metadata(info, description));
    } else if (info.captures.size() > 1) {
        warnings.push_back(concat(name, " joins ", info.captures.size(),
                                  " captures, whose retunes and gaps only SigMF can record"));
    }
    if (state.kind == Kind::npy) {
        data.rewrite_start(array_header(info, samples));
    } else if (state.kind == Kind::wav && !data.is_pipe()) {
        data.rewrite_start(wav_header(info, samples));
    }
    const double rate = info.sample_rate.value_or(0);
    const double center = info.captures.empty() ? 0 : info.captures[0].center.value_or(0);
    if (state.kind == Kind::wav && rate != std::round(rate)) {
        warnings.push_back(concat(name, " states a sample rate of ", whole_hertz(rate),
                                  " Hz, since WAV cannot hold the true ", rate));
    }
    if (state.kind == Kind::wav && center != 0 &&
        (whole_hertz(center) == 0 || !info.format.is_complex)) {
        warnings.push_back(concat(name, " cannot state its centre frequency of ", center, " Hz"));
    }
    if (state.kind == Kind::wav && info.format.is_complex && info.channels > 1) {
        warnings.push_back(name + " has several pairs of I and Q, so read it with `iq=True`");
    }
    std::ranges::for_each(state.files, &OutputFile::flush);
    std::ranges::for_each(state.files, &OutputFile::commit);
    return warnings;
}

}  // namespace twiddle
