// What each kind of file can tell about its samples, before the user's options are applied.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/source.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::io {

/// A value and its origin. Of several candidates, it keeps the one whose origin takes precedence.
template <class T>
struct Sourced {
    std::optional<T> value;
    Origin origin = Origin::unknown;

    void offer(const std::optional<T>& candidate, Origin from) {
        if (candidate && from < origin) {
            value = candidate;
            origin = from;
        }
    }
};

/// What a file's name says that it holds.
enum class NamedSignal : std::uint8_t { unknown, iq, audio };

/// SDRangel keeps samples of 24 bits in the low end of 32.
inline constexpr double sdrangel_full_scale = 0x1p23;

struct Layout {
    /// The options are applied first, so that a reader sees the values that will be used.
    explicit Layout(const RecordingOptions& options)
        : dataset(options.dataset), stereo_is_iq(options.stereo_is_iq) {
        format.offer(options.format, Origin::option);
        sample_rate.offer(options.sample_rate, Origin::option);
        center.offer(options.center, Origin::option);
        channels.offer(options.channels, Origin::option);
        iq.offer(options.iq, Origin::option);
    }

    /// For files that state their own type: throws FileError if the user has given one.
    void refuse_given_format() const;

    std::string dataset;  ///< that the user has named, until a reader has found it
    bool stereo_is_iq;
    std::unique_ptr<Source> samples;
    std::vector<std::filesystem::path> files;

    Sourced<Format> format;
    Sourced<double> sample_rate;
    Sourced<double> center;  ///< of the first capture that has one
    Sourced<std::size_t> channels;
    Sourced<bool> iq;
    NamedSignal named_signal = NamedSignal::unknown;
    std::optional<double> named_center;
    std::optional<std::size_t> bits;   ///< of an integer that are in use, if not all
    std::string stored_component;      ///< such as "i24_le", where the samples have been recoded
    std::size_t padding_bits = 0;      ///< that the recoding has put under each integer
    std::optional<double> full_scale;  ///< that the file states, if it is not that of its type
    std::optional<double> start_time;
    std::vector<Timestamp> timestamps;
    std::uint64_t first_index = 0;
    std::vector<Capture> captures;  ///< empty if the file knows of none
    std::map<std::string, std::string> extensions;
    std::vector<std::string> warnings;
    std::shared_ptr<detail::StreamLog> log;  ///< of a radio
};

Layout read_layout(const std::filesystem::path& path, const RecordingOptions& options);

/// Offers what the file's name says, in the styles of the common recorders.
void read_name(const std::filesystem::path& path, Layout& layout);

/// The metadata file of the SigMF pair that a path names, if it names one.
std::optional<std::filesystem::path> find_sigmf_metadata(const std::filesystem::path& path);
void read_sigmf_pair(const std::filesystem::path& metadata, Layout& layout);
bool is_sigmf_archive(const std::filesystem::path& path);
void read_sigmf_archive(const std::filesystem::path& path, Layout& layout);

void read_radio(const std::filesystem::path& path, const RecordingOptions& options, Layout& layout);

// These take the file from the layout's `samples`, and leave its samples there.

/// A pipe has lost its first 12 bytes, so they are passed in. Returns false if it is no WAV file.
bool read_wav(std::string_view start, Layout& layout);
/// FLAC, Wave64 and the like. The kind is for messages.
void read_sound_file(const std::filesystem::path& path, std::string_view kind, Layout& layout);
void read_sdriq(Layout& layout);
void read_npy_samples(Layout& layout);
void read_hdf5_samples(const std::filesystem::path& path, Layout& layout);
void read_matlab_samples(const std::filesystem::path& path, Layout& layout);
void read_text_samples(Layout& layout);

/// Decides whether the channels of a sound file are I and Q, once its format is known.
void pair_stereo(std::size_t channels, double rate, bool is_marked_iq, Layout& layout);

}  // namespace twiddle::io
