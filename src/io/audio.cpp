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

/// The width of the integers that a lossless encoding holds, and otherwise zero.
std::size_t bits_of(int encoding) {
    switch (encoding) {
        case SF_FORMAT_PCM_S8:
        case SF_FORMAT_PCM_U8: return 8;
        case SF_FORMAT_PCM_16:
        case SF_FORMAT_ALAC_16: return 16;
        case SF_FORMAT_ALAC_20: return 20;
        case SF_FORMAT_PCM_24:
        case SF_FORMAT_ALAC_24: return 24;
        case SF_FORMAT_PCM_32:
        case SF_FORMAT_ALAC_32: return 32;
        default: return 0;
    }
}

/// Integers come in the top of 16 or 32 bits. Lossy codecs give floats.
Component component_of(int encoding) {
    if (const std::size_t bits = bits_of(encoding); bits != 0) {
        return bits <= 16 ? Component::i16 : Component::i32;
    }
    return encoding == SF_FORMAT_DOUBLE ? Component::f64 : Component::f32;
}

sf_count_t read_frames(SNDFILE* file, Component component, void* numbers, sf_count_t frames) {
    switch (component) {
        case Component::i16: return sf_readf_short(file, static_cast<short*>(numbers), frames);
        case Component::i32: return sf_readf_int(file, static_cast<int*>(numbers), frames);
        case Component::f64: return sf_readf_double(file, static_cast<double*>(numbers), frames);
        default: return sf_readf_float(file, static_cast<float*>(numbers), frames);
    }
}

/// libsndfile reads only the first of the streams that an Ogg file holds one after another. Each
/// page has its stream's serial number.
bool is_chained_ogg(Source& file) {
    constexpr std::size_t longest_page = 65307;
    constexpr std::size_t serial_at = 14;
    constexpr std::string_view magic{"OggS\0", 5};
    const std::uint64_t size = file.size().value_or(0);
    const std::string tail =
        file.read_text(size - std::min<std::uint64_t>(size, longest_page), longest_page);
    const std::size_t last = tail.rfind(magic);
    return last != std::string::npos && last + serial_at + 4 <= tail.size() &&
           tail.compare(last + serial_at, 4, file.read_text(serial_at, 4)) != 0;
}

class SoundReader {
public:
    SoundReader(std::filesystem::path path, std::string_view kind, std::string name)
        : path_(std::move(path)), kind_(kind), name_(std::move(name)) {
        open();
    }

    [[nodiscard]] const SF_INFO& info() const { return info_; }
    [[nodiscard]] int encoding() const { return info_.format & SF_FORMAT_SUBMASK; }
    [[nodiscard]] bool is_ogg() const {
        return (info_.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_OGG;
    }
    [[nodiscard]] Format format() const { return {component_of(encoding()), false}; }
    [[nodiscard]] std::size_t stride() const {
        return static_cast<std::size_t>(info_.channels) * format().sample_bytes();
    }

    /// A file that was written to a pipe, or was cut off, may not state its length.
    std::uint64_t frames() {
        constexpr sf_count_t longest = sf_count_t{1} << 50;
        if (info_.frames < longest) {
            return static_cast<std::uint64_t>(info_.frames);
        }
        const sf_count_t counted = skip(longest);
        open();
        return static_cast<std::uint64_t>(counted);
    }

    void operator()(std::uint64_t start, std::span<std::byte> bytes) {
        const auto first = static_cast<sf_count_t>(start);
        const auto count = static_cast<sf_count_t>(bytes.size() / stride());
        if (seek(first) &&
            read_frames(file_.get(), format().component, bytes.data(), count) == count &&
            sf_error(file_.get()) == SF_ERR_NO_ERROR) {
            next_ = first + count;
            return;
        }
        next_ = -1;
        // libsndfile skips a bad page of an Ogg file in silence, so the loss shows only at the end.
        throw FileError(is_ogg()
                            ? name_ +
                                  " is damaged: it holds fewer samples than it states, and those "
                                  "after the damage would come early; decode what is left to WAV"
                            : concat(name_, " is damaged or cut short between samples ", first,
                                     " and ", first + count, "; a `duration` that ends by sample ",
                                     first, " reads what comes before"));
    }

private:
    void open() {
        info_ = {};
        file_ = {sf_open(path_.c_str(), SFM_READ, &info_), sf_close};
        if (!file_) {
            throw FileError(
                concat("cannot read the ", kind_, " file ", name_, ": ", sf_strerror(nullptr)));
        }
        next_ = 0;
    }

    /// Reads and discards up to so many frames, and returns how many there were.
    sf_count_t skip(sf_count_t wanted) {
        constexpr sf_count_t each = 4096;
        std::vector<float> numbers(static_cast<std::size_t>(each * info_.channels));
        sf_count_t frames = 0;
        while (const sf_count_t more =
                   sf_readf_float(file_.get(), numbers.data(), std::min(each, wanted - frames))) {
            frames += more;
        }
        return frames;
    }

    /// Some codecs, such as GSM and G.721, can only be read from the start.
    bool seek(sf_count_t frame) {
        if (frame == next_ || sf_seek(file_.get(), frame, SEEK_SET) == frame) {
            return true;
        }
        open();
        return skip(frame) == frame;
    }

    std::filesystem::path path_;
    std::string kind_;
    std::string name_;
    SF_INFO info_{};
    std::shared_ptr<SNDFILE> file_;
    sf_count_t next_ = 0;  // the frame that the next read gives
};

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
    SoundReader reader{path, kind, name};
    const SF_INFO info = reader.info();
    const auto channels = static_cast<std::size_t>(info.channels);
    if (channels > RecordingOptions::max_channels) {
        throw FileError(concat(name, " has ", channels, " channels, and the most is ",
                               RecordingOptions::max_channels));
    }
    if (reader.is_ogg() && is_chained_ogg(*layout.samples)) {
        layout.warnings.push_back(name +
                                  " holds several streams in a row, and only the first is read; "
                                  "decode it to WAV to read them all");
    }
    const Format format = reader.format();
    const std::uint64_t frames = reader.frames();
    layout.samples = decoded(name, frames, reader.stride(), reader);
    layout.format.offer(format, Origin::header);
    if (const std::size_t bits = bits_of(reader.encoding()); bits % 16 != 0) {
        layout.bits = bits;
        const bool is_signed = reader.encoding() == SF_FORMAT_PCM_S8;
        layout.stored_component = bits > 8 ? "i24_le" : is_signed ? "i8" : "u8";
    }
    layout.padding_bits =
        8 * format.component_bytes() - layout.bits.value_or(8 * format.component_bytes());
    layout.channels.offer(channels, Origin::header);
    layout.sample_rate.offer(info.samplerate, Origin::header);
    pair_stereo(channels, info.samplerate, false, layout);
}

}  // namespace twiddle::io
