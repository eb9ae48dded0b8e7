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

/// A value from the best origin that has offered one.
template <class T>
struct Fact {
    std::optional<T> value;
    Origin origin = Origin::unknown;

    void offer(const std::optional<T>& candidate, Origin from) {
        if (candidate && from < origin) {
            value = candidate;
            origin = from;
        }
    }
};

struct Layout {
    /// It starts with the options as its facts, so that a reader sees the values that will hold.
    explicit Layout(const RecordingOptions& options) {
        format.offer(options.format, Origin::option);
        sample_rate.offer(options.sample_rate, Origin::option);
        center.offer(options.center, Origin::option);
        channels.offer(options.channels, Origin::option);
        iq.offer(options.iq, Origin::option);
    }

    std::unique_ptr<Source> samples;
    std::vector<std::filesystem::path> files;

    Fact<Format> format;
    Fact<double> sample_rate;
    Fact<double> center;  ///< of the first capture that has one
    Fact<std::size_t> channels;
    Fact<bool> iq;
    bool is_named_iq = false;
    std::optional<std::size_t> bits;  ///< of an integer that are in use, if not all
    std::string stored_component;     ///< such as "i24_le", where the samples have been recoded
    std::optional<double> start_time;
    std::vector<Capture> captures;  ///< empty if the file knows of none
    std::map<std::string, std::string> extensions;
    std::vector<std::string> warnings;
};

Layout read_layout(const std::filesystem::path& path, const RecordingOptions& options);
/// Sets the rails and, if the options ask for it, recodes the samples and changes the format.
void apply_corrections(const RecordingOptions& options, Layout& layout, RecordingInfo& info);

/// Offers what the file's name says, in the styles of the common recorders.
void read_name(const std::filesystem::path& path, Layout& layout);

/// The metadata file of the SigMF pair that a path names, if it names one.
std::optional<std::filesystem::path> find_sigmf_metadata(const std::filesystem::path& path);
void read_sigmf_pair(const std::filesystem::path& metadata, Layout& layout);
bool is_sigmf_archive(const std::filesystem::path& path);
void read_sigmf_archive(const std::filesystem::path& path, Layout& layout);

// These take the file from the layout's `samples`, and leave its samples there.

/// Returns false if it has no WAV header.
bool read_wav(Layout& layout);
void read_npy_samples(Layout& layout);
void read_text_samples(Layout& layout);

}  // namespace twiddle::io
