// The options that mean the same in every subcommand.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "command.hpp"
#include "console.hpp"
#include "twiddle/device.hpp"
#include "twiddle/recording.hpp"

namespace twiddle::cli {

struct DeviceOptions {
    void declare(Command& command);
    /// Those asked for, or else this process's part of its cores.
    [[nodiscard]] unsigned thread_count() const;
    /// The device for a job that would take one CPU thread about this long. The ranks on a node
    /// take its cards in turn, unless one is named. Another thread runs `meanwhile` until a card
    /// has started.
    [[nodiscard]] Device open(double single_thread_seconds,
                              const std::function<void(std::stop_token)>& meanwhile = {}) const;
    /// The same for a job that Twiddle's own kernels cannot do alone.
    [[nodiscard]] Device open_with_cufft(double single_thread_seconds) const;

    std::string name = "auto";
    std::size_t threads = 0;
};

struct InputOptions {
    /// Those that say what the file is, and which part of it to read.
    void declare(Command& command);
    /// Opens a recording, and prints its warnings.
    [[nodiscard]] Recording open(const std::string& path) const;

    RecordingOptions recording;
    bool iq = false;
    bool real = false;
};

void declare_json(Command& command, bool& json);

/// Adds the number of a radio's overflows, and the time that they lost.
void add_overflows(Json& json, std::span<const Overflow> overflows);

/// For example "gpu:0 (NVIDIA H100)" or "cpu (8 threads, AVX2)".
std::string describe(const DeviceInfo& device);

}  // namespace twiddle::cli
