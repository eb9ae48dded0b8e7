// Sound files other than WAV, through libsndfile, and the rule for when stereo is I and Q.
#include <sndfile.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/layout.hpp"
#include "io/recoder.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

/// Whether both channels start with the same sound, as a receiver's mono output does. I and Q of a
/// radio signal never do.
bool has_twin_channels(const Layout& layout) {
    if (!layout.samples->is_seekable() || layout.format.origin != Origin::header) {
        return false;
    }
    constexpr std::size_t frames = 8192;
    const std::size_t bytes = layout.format.value->sample_bytes();
    const std::string start = layout.samples->read_text(0, 2 * bytes * frames);
    bool has_sound = false;
    for (std::size_t at = 0; at + 2 * bytes <= start.size(); at += 2 * bytes) {
        if (start.compare(at, bytes, start, at + bytes, bytes) != 0) {
            return false;
        }
        has_sound |= start.compare(at, bytes, start, 0, bytes) != 0;
    }
    return has_sound;
}

/// Integers keep their width, but for 24 bits, which come in the top of 32. Codecs give floats.
Component component_of(int encoding) {
    switch (encoding) {
        case SF_FORMAT_PCM_S8:
        case SF_FORMAT_PCM_U8:
        case SF_FORMAT_PCM_16: return Component::i16;
        case SF_FORMAT_PCM_24:
        case SF_FORMAT_PCM_32: return Component::i32;
        case SF_FORMAT_DOUBLE: return Component::f64;
        default: return Component::f32;
    }
}

sf_count_t read_frames(SNDFILE* file, Component component, void* numbers, sf_count_t frames) {
    switch (component) {
        case Component::i16: return sf_readf_short(file, static_cast<short*>(numbers), frames);
        case Component::i32: return sf_readf_int(file, static_cast<int*>(numbers), frames);
        case Component::f64: return sf_readf_double(file, static_cast<double*>(numbers), frames);
        default: return sf_readf_float(file, static_cast<float*>(numbers), frames);
    }
}

/// A FLAC file that was written to a pipe, or was cut off, does not state its length.
sf_count_t count_frames(SNDFILE* file, int channels) {
    constexpr sf_count_t each = 4096;
    std::vector<float> numbers(static_cast<std::size_t>(each * channels));
    sf_count_t frames = 0;
    while (const sf_count_t more = sf_readf_float(file, numbers.data(), each)) {
        frames += more;
    }
    return frames;
}

}  // namespace

void pair_stereo(std::size_t channels, double rate, bool is_marked_iq, Layout& layout) {
    if (channels == 2 && layout.stereo_is_iq) {
        layout.iq.offer(true, Origin::option);
    }
    const bool has_frequency = layout.named_center && layout.named_center != rate;
    const bool may_be_iq =
        channels == 2 &&
        (layout.named_signal == NamedSignal::iq ||
         (layout.named_signal != NamedSignal::audio && (is_marked_iq || has_frequency)));
    const bool is_twin = may_be_iq && !layout.iq.value && has_twin_channels(layout);
    if (may_be_iq && !is_twin) {
        layout.iq.offer(true, is_marked_iq ? Origin::header : Origin::name);
    } else if (channels == 2 && !layout.iq.value && layout.format.origin == Origin::header &&
               layout.named_signal != NamedSignal::audio) {
        layout.warnings.push_back(concat(layout.samples->name(), " is read as two real channels",
                                         is_twin ? ", since they are the same" : "",
                                         "; if they are I and Q, give `iq=True`"));
    }
    // The frequency to which a receiver was tuned is not the centre of the sound that it made.
    const bool is_iq = layout.iq.value.value_or(layout.format.value->is_complex);
    const bool is_sound = !is_iq && (is_twin || layout.named_signal == NamedSignal::audio);
    if ((layout.center.origin == Origin::name && (!has_frequency || channels != 2)) ||
        (layout.center.origin != Origin::option && is_sound)) {
        layout.center = {};
    }
}

void read_sound_file(const std::filesystem::path& path, std::string_view kind, Layout& layout) {
    const std::string name = layout.samples->name();
    layout.refuse_given_format();
    SF_INFO info{};
    const auto open = [&] {
        info = {};
        std::shared_ptr<SNDFILE> opened{sf_open(path.c_str(), SFM_READ, &info), sf_close};
        if (!opened) {
            throw FileError(
                concat("cannot read the ", kind, " file ", name, ": ", sf_strerror(nullptr)));
        }
        return opened;
    };
    const std::shared_ptr<SNDFILE> file = open();
    const auto channels = static_cast<std::size_t>(info.channels);
    if (channels > RecordingOptions::max_channels) {
        throw FileError(concat(name, " has ", channels, " channels, and the most is ",
                               RecordingOptions::max_channels));
    }
    const int encoding = info.format & SF_FORMAT_SUBMASK;
    const Format format{component_of(encoding), false};
    const std::size_t stride = channels * format.sample_bytes();
    constexpr sf_count_t longest = sf_count_t{1} << 50;
    const sf_count_t frames =
        info.frames < longest ? info.frames : count_frames(open().get(), info.channels);
    layout.samples =
        decoded(name, static_cast<std::uint64_t>(frames), stride,
                [=, next = sf_count_t{0}](std::uint64_t start, std::span<std::byte> bytes) mutable {
                    const auto first = static_cast<sf_count_t>(start);
                    const auto count = static_cast<sf_count_t>(bytes.size() / stride);
                    if ((std::exchange(next, first + count) != first &&
                         sf_seek(file.get(), first, SEEK_SET) < 0) ||
                        read_frames(file.get(), format.component, bytes.data(), count) != count ||
                        sf_error(file.get()) != SF_ERR_NO_ERROR) {
                        throw FileError(concat(name, " is damaged or cut short between samples ",
                                               first, " and ", first + count,
                                               "; a shorter `duration` reads what comes before"));
                    }
                });
    layout.format.offer(format, Origin::header);
    if (encoding == SF_FORMAT_PCM_S8 || encoding == SF_FORMAT_PCM_U8) {
        layout.bits = 8;
        layout.stored_component = encoding == SF_FORMAT_PCM_S8 ? "i8" : "u8";
    } else if (encoding == SF_FORMAT_PCM_24) {
        layout.bits = 24;
        layout.stored_component = "i24_le";
    }
    layout.padding_bits =
        8 * format.component_bytes() - layout.bits.value_or(8 * format.component_bytes());
    layout.channels.offer(channels, Origin::header);
    layout.sample_rate.offer(info.samplerate, Origin::header);
    pair_stereo(channels, info.samplerate, false, layout);
}

}  // namespace twiddle::io
