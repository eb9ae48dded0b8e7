// WAV in its RIFF, RIFX, RF64 and BW64 forms, also as recorders leave it when they are cut off.
#include <algorithm>
#include <cmath>
#include <regex>

#include "core/text.hpp"
#include "io/layout.hpp"
#include "io/recoder.hpp"
#include "twiddle/detail/sample_types.hpp"
#include "twiddle/error.hpp"

namespace twiddle::io {
namespace {

using detail::concat;

constexpr std::size_t chunk_header = 8;
constexpr std::uint32_t unknown_size = 0xFFFFFFFF;

bool is_chunk_name(std::string_view text) {
    return text.size() >= 4 && std::ranges::all_of(text.substr(0, 4), [](char mark) {
               return mark >= ' ' && mark <= '~';
           });
}

Recoding signed_bytes() {
    return {1, 1, [](auto in, auto out) {
                std::ranges::transform(in, out.begin(),
                                       [](std::byte byte) { return byte ^ std::byte{0x80}; });
            }};
}

/// To little-endian words, with a lowest byte of zero.
Recoding widened_triples(bool big_endian) {
    return {3, 4, [=](std::span<const std::byte> in, std::span<std::byte> out) {
                for (std::size_t index = 0; index < in.size() / 3; ++index) {
                    detail::copy_number<3>(&out[4 * index + 1], &in[3 * index], big_endian);
                }
            }};
}

class WavReader {
public:
    WavReader(Layout& layout, bool big_endian)
        : layout_(layout), file_(*layout.samples), big_endian_(big_endian) {}

    void read() {
        walk();
        if (format_.size() < 16 || (extents_.empty() && file_.size())) {
            throw FileError(concat(file_.name(), " is a damaged WAV file: it has no ",
                                   format_.size() < 16 ? "fmt" : "data", " chunk"));
        }
        const std::size_t channels = number<std::uint16_t>(format_, 2);
        const std::size_t block = number<std::uint16_t>(format_, 12);
        const auto rate = static_cast<double>(number<std::uint32_t>(format_, 4));
        if (channels == 0 || channels > RecordingOptions::max_channels) {
            throw FileError(concat(file_.name(), " claims ", channels,
                                   " channels; a WAV file may have from 1 to ",
                                   RecordingOptions::max_channels));
        }
        layout_.sample_rate.offer(rate > 0 ? std::optional{rate} : std::nullopt, Origin::header);
        if (file_.size()) {
            layout_.samples = join_extents(std::move(layout_.samples), extents_);
        }
        const std::size_t bits = number<std::uint16_t>(format_, 14);
        // Some writers leave the size of a block wrong, but none puts a sample in too few bytes.
        set_format(block % channels == 0 && 8 * block >= bits * channels ? block / channels
                                                                         : (bits + 7) / 8,
                   bits, channels);
        pair_stereo(channels, rate, is_radio_, layout_);
    }

private:
    template <class T>
    [[nodiscard]] T number(std::string_view bytes, std::size_t offset) const {
        T value = 0;
        if (offset + sizeof(T) <= bytes.size()) {
            detail::copy_number<sizeof(T)>(&value, &bytes[offset], big_endian_);
        }
        return value;
    }

    /// A stream is left at its first sample.
    void walk() {
        constexpr std::size_t most_kept = 1 << 20;
        for (std::uint64_t offset = 12;;) {
            const std::string header = file_.read_text(offset, chunk_header);
            if (header.size() < chunk_header || !is_chunk_name(header)) {
                return;
            }
            const std::string name = header.substr(0, 4);
            offset += chunk_header;
            std::uint64_t size = number<std::uint32_t>(header, 4);
            if (name == "data" && !file_.size()) {
                return;
            }
            if (name == "data") {
                size = data_size(offset, size == unknown_size && long_size_ ? *long_size_ : size);
                extents_.push_back({offset, size});
            } else {
                take(name, file_.read_text(offset, std::min(size + size % 2, most_kept)));
            }
            // Some writers leave out the byte that pads an odd size.
            const bool is_unpadded =
                size % 2 != 0 && file_.size() && is_chunk_name(file_.read_text(offset + size, 4));
            offset += size + (is_unpadded ? 0 : size % 2);
        }
    }

    /// Whether the bytes after a data chunk are more samples, as when a recorder stopped updating
    /// the size. They are not if they are few, or are a chunk, an ID3 tag or another WAV file.
    bool are_samples(std::uint64_t offset, std::uint64_t bytes) {
        constexpr std::uint64_t most_padding = 4096;
        const auto is_chunk_at = [&](std::size_t pad) {
            const std::string header = file_.read_text(offset + pad, chunk_header);
            const bool fits = number<std::uint32_t>(header, 4) <= bytes;
            return header.starts_with("ID3") || header.starts_with("data") ||
                   (is_chunk_name(header) && fits);
        };
        return bytes > most_padding && !is_chunk_at(0) && !is_chunk_at(offset % 2);
    }

    /// The stated size, unless the samples plainly go on to the end of the file.
    std::uint64_t data_size(std::uint64_t offset, std::uint64_t stated) {
        const std::uint64_t rest = file_.size().value_or(0) - offset;
        const bool has_wrapped = stated < rest && rest - stated >= std::uint64_t{1} << 32;
        const bool is_unset =
            (stated == 0 && rest != 0 && extents_.empty()) || stated == unknown_size ||
            (stated < rest && !has_wrapped && are_samples(offset + stated, rest - stated));
        if (!is_unset && !has_wrapped && stated <= rest) {
            return stated;
        }
        layout_.warnings.push_back(
            concat(file_.name(),
                   has_wrapped ? " is too large for its header" : " is unfinished or truncated",
                   ": it states ", stated, " bytes of samples and has ", rest,
                   ", so it is read to its end"));
        // What follows a whole number of wraps, if it is short, is other chunks.
        constexpr std::uint64_t most_trailing = 1 << 16;
        const std::uint64_t trailing = (rest - stated) & unknown_size;
        return has_wrapped && !is_unset && trailing < most_trailing ? rest - trailing : rest;
    }

    void take(const std::string& name, std::string body) {
        if (name == "fmt ") {
            format_ = std::move(body);
        } else if (name == "ds64") {
            long_size_ = number<std::uint64_t>(body, 8);
        } else if (name == "kiwi") {
            is_radio_ = true;
        } else if (name == "auxi") {
            is_radio_ = true;
            const auto stored = static_cast<double>(number<std::uint32_t>(body, 32));
            std::erase(body, '\0');  // which makes UTF-16 digits and Latin letters plain
            static const std::regex attribute{
                R"re(RadioCenterFreq(?: ?= ?["']|>)([0-9.]{1,24}))re"};
            std::smatch match;
            const bool is_xml = body.find("<?xml") < 4 || body.starts_with('<');
            const std::optional<double> center = std::regex_search(body, match, attribute)
                                                     ? detail::to_number<double>(match.str(1))
                                                 : is_xml ? 0
                                                          : stored;
            layout_.center.offer(center > 0 ? center : std::nullopt, Origin::header);
        }
    }

    void set_format(std::size_t bytes, std::size_t bits, std::size_t channels) {
        constexpr unsigned integers = 1;
        constexpr unsigned floats = 3;
        constexpr unsigned extensible = 0xFFFE;
        const bool is_given = layout_.format.origin == Origin::option;
        const bool joins_pairs = is_given && layout_.format.value->is_complex && channels % 2 == 0;
        layout_.channels.offer(joins_pairs ? channels / 2 : channels, Origin::header);
        if (is_given) {
            return;
        }
        unsigned tag = number<std::uint16_t>(format_, 0);
        if (tag == extensible) {
            tag = number<std::uint32_t>(format_, 24) & 0xFFFF;
            bits = number<std::uint16_t>(format_, 18);
        }
        if (tag == floats && (bytes == 4 || bytes == 8)) {
            layout_.format.offer(
                Format{bytes == 4 ? Component::f32 : Component::f64, false, big_endian_},
                Origin::header);
            return;
        }
        if (tag != integers || bytes == 0 || bytes > 4) {
            const bool is_coded = tag != integers && tag != floats;
            throw FileError(concat(layout_.samples->name(), " is a WAV file of encoding ", tag,
                                   is_coded ? "" : concat(" in ", 8 * bytes, " bits"),
                                   "; convert it to PCM of up to 32 bits, or to floats"));
        }
        const Component component = bytes == 1   ? Component::i8
                                    : bytes == 2 ? Component::i16
                                                 : Component::i32;
        layout_.format.offer(Format{component, false, big_endian_ && bytes % 2 == 0},
                             Origin::header);
        layout_.bits = bits > 1 && bits <= 8 * bytes ? bits : 8 * bytes;
        if (bytes % 2 != 0) {
            layout_.samples = recode(std::move(layout_.samples),
                                     bytes == 1 ? signed_bytes() : widened_triples(big_endian_));
            layout_.stored_component = bytes == 1 ? "u8" : big_endian_ ? "i24_be" : "i24_le";
            layout_.padding_bits = bytes == 1 ? 0 : 8;
        }
    }

    Layout& layout_;
    Source& file_;
    bool big_endian_;
    std::string format_;
    std::vector<Extent> extents_;
    std::optional<std::uint64_t> long_size_;
    bool is_radio_ = false;
};

}  // namespace

bool read_wav(std::string_view start, Layout& layout) {
    const std::string_view kind = start.substr(0, 4);
    if (!start.ends_with("WAVE") ||
        (kind != "RIFF" && kind != "RIFX" && kind != "RF64" && kind != "BW64")) {
        return false;
    }
    WavReader{layout, kind == "RIFX"}.read();
    return true;
}

}  // namespace twiddle::io
